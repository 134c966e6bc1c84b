"""A plain text file as one report."""

from collections.abc import Iterator

from core.records.reports import Report
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import is_json
from indexer.readers.source import Source

LONGEST_TITLE = 160
_PROSE_SUFFIXES = (".txt", ".text", "")


def _match(source: Source) -> Match:
    is_binary = source.head_text.count("\0") * 100 > len(source.head_text) or source.head.startswith(
        b"PK\x03"
    )
    is_named = source.suffix in _PROSE_SUFFIXES or (
        source.options.kind and source.suffix not in (".csv", ".tsv")
    )
    return Match.POSSIBLE if is_named and not is_binary and not is_json(source) else Match.NO


def _read(source: Source) -> Iterator[Item]:
    text = source.read_text().strip()
    first_line = text.partition("\n")[0].strip()
    has_name = source.stem not in ("-", "upload")
    yield Report(text, title=source.stem if len(first_line) > LONGEST_TITLE and has_name else "")


READER = Reader("text", ("reports",), _match, _read)
