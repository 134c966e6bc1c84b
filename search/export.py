"""Every match of a query, streamed in bounded memory."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain, islice
from typing import Any

from core.errors import BadRequest
from core.records.base import Kind
from search.searchable import Searchable, searchable
from store.client import Store
from store.connection import to_json

BATCH = 500


@dataclass(frozen=True)
class ExportRequest:
    q: str = ""
    kind: Kind = "reports"
    format: str = "jsonl"


@dataclass
class Export:
    chunks: Iterator[bytes]
    media_type: str
    extension: str
    notes: list[str] = field(default_factory=list)  # such as what was left out


def export(store: Store, request: ExportRequest) -> Export:
    if request.format not in FORMATS:
        raise BadRequest(f'"{request.format[:40]}" is not an export format. Use {", ".join(FORMATS)}.')
    result = FORMATS[request.format](searchable(store, request.kind), request)
    # Starting now turns a bad query into an error, not into a reply that breaks off.
    result.chunks = chain([next(result.chunks, b"")], result.chunks)
    return result


def record_batches(kind: Searchable, query: str) -> Iterator[list[Any]]:
    hits = kind.store.scan(kind.index, kind.query(query), BATCH)
    while batch := list(islice(hits, BATCH)):
        yield kind.records(batch, full=True)


def _json_lines(kind: Searchable, request: ExportRequest) -> Export:
    chunks = (
        b"".join(to_json(record) + b"\n" for record in batch) for batch in record_batches(kind, request.q)
    )
    return Export(chunks, "application/x-ndjson", "jsonl")


def _csv(kind: Searchable, request: ExportRequest) -> Export:
    def chunks() -> Iterator[bytes]:
        header = _csv_rows([list(kind.csv_columns)])
        for batch in record_batches(kind, request.q):
            yield header + _csv_rows(
                [[_cell(getattr(r, column)) for column in kind.csv_columns] for r in batch]
            )
            header = b""
        yield header

    return Export(chunks(), "text/csv; charset=utf-8", "csv")


def _csv_rows(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    # Quoting every cell keeps it whole in a spreadsheet that splits on semicolons too.
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()


def _cell(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value)
    text = _plain(value)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) or text.startswith(
        ("\t", "\r")
    )
    return f"'{text}" if is_formula else text


def _plain(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list | tuple):
        return "; ".join(_plain(getattr(item, "name", item)) for item in value)
    return to_json(value).decode().strip('"' if isinstance(value, datetime) else "")


FORMATS: dict[str, Callable[[Searchable, ExportRequest], Export]] = {"jsonl": _json_lines, "csv": _csv}
