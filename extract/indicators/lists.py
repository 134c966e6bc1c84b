"""The MISP warning lists, read one at a time: all of them together take seconds and 600 MB."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson


def warning_list(name: str) -> list[str]:
    # Importing the package would bring in jsonschema and requests, for nothing.
    spec = find_spec("pymispwarninglists")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "data" / "misp-warninglists" / "lists" / name / "list.json"
    return orjson.loads(path.read_bytes())["list"]


@cache
def top_level_domains() -> frozenset[str]:
    return frozenset(name.lower() for name in warning_list("tlds")) | {
        "onion",
        "bit",
        "bazar",
        "i2p",
        "example",
    }


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
