import json

import pytest

from indexer.readers import formats
from indexer.readers.source import ReadOptions, Source


@pytest.fixture(scope="session")
def read():
    """`read("a.html", content, **options)` gives all that the readers find. A dict or list is JSON."""

    def read_content(name, content, **options):
        text = json.dumps(content, indent=1) if isinstance(content, dict | list) else content
        data = text.encode() if isinstance(text, str) else text
        return list(formats.read(Source.from_bytes(name, data, ReadOptions(**options))))

    return read_content
