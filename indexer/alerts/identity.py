"""Which alerts are the same event.

Identical lines are separate events, so an ID is made of the line, how often it has occurred, and the
*stream* it belongs to. A file, its grown self and its rotated copy are one stream; the parts of a split file
are not. Streams are told apart by how they open, and remembered in an index.
"""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from core.errors import Conflict
from core.records.alerts import Alert
from core.records.base import ID_PREFIXES, digest
from indexer.readers.source import Source
from store.client import Store

INDEX = "alert_streams"
OPENING_LINES = 10  # distinct ones
OPENING_ALERTS = 100_000
CONVINCING_LINES = 8
# Occurrences are counted afresh after this many distinct lines, which bounds memory.
COUNTED_LINES = 1_000_000

_PREFIX = ID_PREFIXES["alerts"]
# IDs that start alike are indexed faster. Within a quarter of an hour, no zone or year changes the time.
_QUARTER_HOUR = 900_000
_ROTATED = re.compile(r"(\.1|[-.]\d{8,10})?(\.gz)?")


class Line(NamedTuple):
    time: int | None
    occurrences: int


Lines = dict[str, Line]  # by digest, in order of first appearance


@dataclass
class Opening:
    stream: str
    name: str
    lines: Lines

    def stored(self) -> dict[str, Any]:
        lines = [[key, *line] for key, line in self.lines.items()]
        return {"stream": self.stream, "name": self.name, "lines": lines}

    @classmethod
    def loaded(cls, stored: dict[str, Any]) -> "Opening":
        return cls(stored["stream"], stored["name"], {key: Line(*rest) for key, *rest in stored["lines"]})


def stream_name(source: Source) -> str:
    return f"{source.options.source or ''}|{source.path.resolve() if source.path else source.name}"


class Stream:
    """Gives IDs to the alerts of one file. `is_new` says that its name proves nothing."""

    def __init__(self, store: Store, name: str, is_new: bool = False) -> None:
        self.id: str | None = None
        self.known_by_name = False
        self._store = store
        self._name = name
        self._is_new = is_new
        self._lines: Lines = {}
        self._opening_size = self._registered_size = 0
        self._waiting: list[Alert] = []
        self._seen: dict[str, int] = {}
        self._restarts = 0

    def identify(self, alerts: list[Alert], at_end: bool = False) -> list[tuple[str, Alert]]:
        """The alerts with their IDs. They are held back until the opening is complete, or `at_end`."""
        self._waiting += alerts
        self._extend_opening(alert for alert in alerts if alert.key is None)
        if self._opening_size > self._registered_size:
            if not (at_end or self._is_open()):
                return []
            self._register()
        ready, self._waiting = self._waiting, []
        return [(self._next_id(alert), alert) for alert in ready]

    def _is_open(self) -> bool:
        return len(self._lines) == OPENING_LINES or self._opening_size == OPENING_ALERTS

    def _extend_opening(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            if self._is_open():
                return
            key = digest(alert.original)
            earlier = self._lines[key].occurrences if key in self._lines else 0
            self._lines[key] = Line(alert.timestamp, earlier + 1)
            self._opening_size += 1

    def _register(self) -> None:
        """Openings are filed under their first line, and the write fails if someone else came between."""
        first = next(iter(self._lines))
        while True:
            with contextlib.suppress(Conflict):
                found = self._store.get_revisions(INDEX, self._lines)
                known = [Opening.loaded(one) for filed, _ in found.values() for one in filed["openings"]]
                stream = (
                    self.id or self._recognise(known) or digest(*self._lines, self._name, str(len(known)))
                )
                opening = Opening(stream, self._name, self._lines)
                if opening not in known:
                    filed, revision = found.get(first, ({"openings": []}, None))
                    openings = {"openings": [*filed["openings"], opening.stored()]}
                    self._store.put(INDEX, first, openings, new=not revision, over=revision, refresh=False)
                self.id, self._registered_size = stream, self._opening_size
                return

    def _recognise(self, known: list[Opening]) -> str | None:
        # An exact repeat comes first, so that nothing added since can change its answer.
        ranked = sorted(known, key=lambda one: (one.lines == self._lines, one.name == self._name))
        for one in reversed(ranked):
            if is_copy(self._lines, one.lines):
                return one.stream
            if (
                self._trusts_name()
                and _is_named_after(self._name, one.name)
                and _has_grown(self._lines, one.lines)
            ):
                self.known_by_name = True
                return one.stream
        return None

    def _trusts_name(self) -> bool:
        """Without a name to go by, only lines that could be part of a flood are in doubt."""
        return not self._is_new or 1 < len(self._lines) == self._opening_size

    def _next_id(self, alert: Alert) -> str:
        time = (alert.timestamp or 0) % _QUARTER_HOUR
        if alert.key is not None:
            return f"{_PREFIX}{time:06x}{sha256((alert.key + alert.original).encode()).hexdigest()[:20]}"
        line = sha256(f"{self.id}{self._restarts}{alert.original}".encode()).hexdigest()[:16]
        occurrence = self._seen[line] = self._seen.get(line, 0) + 1
        if len(self._seen) == COUNTED_LINES:
            self._seen.clear()
            self._restarts += 1
        return f"{_PREFIX}{time:06x}{line}{occurrence:04x}"


def is_copy(new: Lines, old: Lines) -> bool:
    """Whether two openings agree in a way that two parts of one flood could not."""
    shared = [key for key in new if key in old]
    if shared != [key for key in old if key in new]:
        return False
    # Only the last shared line may be cut short by the end of an opening.
    if len(shared) >= CONVINCING_LINES and all(new[key] == old[key] for key in shared[:-1]):
        return True
    if len(shared) < 2 or not (_holds(new, old) or _holds(old, new)):
        return False
    times = {new[key].time for key in shared}
    is_precise = all(time and time % 1000 for time in times)
    return len(times) > 1 or (is_precise and all(new[key].occurrences == 1 for key in shared))


def _holds(larger: Lines, smaller: Lines) -> bool:
    return all(key in larger and larger[key].occurrences >= line.occurrences for key, line in smaller.items())


def _has_grown(new: Lines, old: Lines) -> bool:
    return next(iter(new)) == next(iter(old)) and _holds(new, old)


def _is_named_after(name: str, earlier: str) -> bool:
    return name.startswith(earlier) and bool(_ROTATED.fullmatch(name, len(earlier)))
