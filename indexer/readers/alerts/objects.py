"""Alerts from objects whose fields differ from one to the next."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from core.errors import BadInput
from core.records.alerts import Alert
from core.records.base import Problem, Skipped
from indexer.readers.alerts.layout import Layout
from indexer.readers.alerts.values import Clock, as_json
from indexer.readers.formats import Item
from indexer.readers.source import ReadOptions, Source

T = TypeVar("T")

_LAYOUTS = 2_000


class ObjectReader:
    def __init__(self, options: ReadOptions, times: Callable[[], Iterable[object]] = tuple) -> None:
        self.clock = Clock(options, times)
        self._options = options
        self._layouts: dict[tuple[Any, ...], Layout] = {}

    def layout(self, record: dict[str, Any]) -> tuple[Layout, list[Any]]:
        """The record's values at every depth, and the layout that explains them."""
        shape: list[Any] = []
        values: list[Any] = []
        _flatten(record, shape, values)
        layout = self._layouts.get(key := tuple(shape))
        if layout is None:
            if len(self._layouts) >= _LAYOUTS:
                self._layouts.clear()
            layout = self._layouts[key] = Layout(list(_names(record, "")), self._options)
        return layout, values

    def alert(self, record: dict[str, Any], original: dict[str, Any] | None = None) -> Alert | Skipped:
        """`original` is what to keep, when `record` was derived from it."""
        layout, values = self.layout(record)
        return layout.alert(values, as_json(original or record), self.clock)


def each_alert(
    source: Source, records: Iterable[tuple[int, T] | Problem], read: Callable[[T], Alert | Skipped]
) -> Iterator[Item]:
    """A bad record becomes a Problem at its line, and the rest loads."""
    for record in records:
        if isinstance(record, Problem):
            yield record
            continue
        try:
            yield read(record[1])
        except BadInput as error:
            yield source.problem(record[0], error.message)


def _flatten(record: dict[str, Any], shape: list[Any], values: list[Any]) -> None:
    """Builds no names, which would take longer than all the rest."""
    shape.append(tuple(record))
    for value in record.values():
        if type(value) is dict:
            shape.append(len(values))
            _flatten(value, shape, values)
        else:
            values.append(value)


def _names(record: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, value in record.items():
        if type(value) is dict:
            yield from _names(value, f"{prefix}{name[:100]}.")
        else:
            yield prefix + name[:100]
