"""The cells of an Excel workbook, as the text that a CSV file would hold."""

import io
import re
import zipfile
from functools import reduce
from typing import IO

from core import limits
from core.errors import BadInput, TooLarge
from indexer.readers.source import Source

# The address of a cell that holds something. An empty one, which is only formatted, closes itself.
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br\s*=\s*["']([A-Za-z]+)(\d{1,12})[^<>]*+(?<!/)>""")


def is_spreadsheet(source: Source) -> bool:
    return source.head.startswith(b"PK") and (
        source.suffix in (".xlsx", ".xlsm") or b"xl/" in source.head[:4096]
    )


def sheet_rows(source: Source) -> list[tuple[int, list[str]]]:
    """The numbered rows of the one sheet that is filled."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = source.read_bytes()
    _check_size(zipfile.ZipFile(io.BytesIO(content)))
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names
        }
    except CalamineError as error:
        raise BadInput(f"The spreadsheet can't be read: {error}") from error
    filled = {name: sheet for name, sheet in sheets.items() if sheet.height}
    if len(filled) > 1:
        raise BadInput(
            f"The workbook has several sheets ({', '.join(filled)}). Save each as a file of its own."
        )
    rows = [row for sheet in filled.values() for row in sheet.to_python(skip_empty_area=False)]
    return [(line, [_cell_text(cell) for cell in row]) for line, row in enumerate(rows, 1)]


def _check_size(workbook: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could ask for all memory."""
    cells = 0
    for part in workbook.infolist():
        with workbook.open(part) as stream:
            cells += _rectangle(stream)
    if cells > limits.SHEET_CELLS:
        raise TooLarge(f"A workbook may span {limits.SHEET_CELLS:,} cells. Save it as CSV.")


def _rectangle(xml: IO[bytes]) -> int:
    width = height = 0
    tail = b""
    while chunk := xml.read(limits.MIB):
        if addresses := _FILLED_CELL.findall(tail + chunk):
            columns, rows = zip(*addresses, strict=True)
            width = max(width, *map(_column_number, set(columns)))
            height = max(height, *map(int, set(rows)))
        tail = chunk[-1000:]
    return width * height


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters[:8].upper(), 0)


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
