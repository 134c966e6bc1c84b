"""How a document of an older format becomes one of the current format."""

from collections.abc import Callable
from typing import Any

import mappings

Document = dict[str, Any]

# By the format that a step leads to, then by index. An index with no step keeps its documents as they are.
STEPS: dict[int, dict[str, Callable[[Document], Document]]] = {}


def upgraded(index: str, version: int, document: Document) -> Document:
    for later in range(version + 1, mappings.FORMAT_VERSION + 1):
        if step := STEPS.get(later, {}).get(index):
            document = step(document)
    return document
