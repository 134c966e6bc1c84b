"""Alerts in a table: a dashboard's or Splunk's export, or any CSV with a time and a description."""

from collections.abc import Iterator

from core.errors import BadInput
from core.records.alerts import Alert
from core.records.base import Problem, Skipped
from indexer.readers.alerts.events import EventReader
from indexer.readers.alerts.layout import Layout
from indexer.readers.alerts.objects import each_alert
from indexer.readers.alerts.values import Clock, as_json
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.source import Source
from indexer.readers.tables import Table, find_table

_SPLUNK_KEYS = {"raw", "time"}


def match(source: Source) -> Match:
    try:
        table = _find(source)
    except BadInput:  # the columns that the user named are those of another kind
        return Match.POSSIBLE if source.options.kind == "alerts" else Match.NO
    if table is None:
        return Match.NO
    return Match.STRONG if "_raw" in table.header else Layout(table.header, source.options.columns).match()


def read(source: Source) -> Iterator[Item]:
    table = _find(source)
    if table is None:
        raise BadInput("No header names a time and a description. Use --column time=NAME, and so on.")
    if "_raw" in table.header:
        return each_alert(source, table.records(), EventReader(source).alert)
    header, layout = table.header, Layout(table.header, source.options.columns)
    if layout.missing:
        raise BadInput(f'There is no column "{layout.missing[0]}".', table.header_line)
    places = layout.at["time"] + layout.at["date"]
    clock = Clock(
        source.options,
        lambda: (row[1][place] for row in table.rows() if not isinstance(row, Problem) for place in places),
    )
    names = _distinct(header)

    def alert(cells: list[str]) -> Alert | Skipped:
        return layout.alert(cells, as_json(dict(zip(names, map(str.strip, cells), strict=True))), clock)

    return each_alert(source, table.rows(), alert)


def _find(source: Source) -> Table | None:
    def is_header(keys: set[str]) -> bool:
        layout = Layout(sorted(keys), source.options.columns)
        return keys >= _SPLUNK_KEYS or bool(layout.at["time"] and layout.match())

    return find_table(source, is_header)


def _distinct(header: list[str]) -> list[str]:
    """Names under which every cell is kept, though a column's name is repeated."""
    seen: set[str] = set()
    names = []
    for place, name in enumerate(header, 1):
        names.append(f"{name} ({place})" if name in seen else name)
        seen.add(name)
    return names


READER = Reader("alerts-csv", ("alerts",), match, read)
