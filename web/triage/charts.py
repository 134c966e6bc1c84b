"""Where things go in the incident's timeline and on the dashboard's map."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from core.records.triage import OUTLIERS
from core.wording import shortened
from search.triage.dashboard import Dashboard
from search.triage.results import BurstView, IncidentView
from web.filters import link

LANES = 14
CAPTIONS = 8
GREY = 10


@dataclass
class Mark:
    burst: BurstView
    start: float  # in percent of the incident's span
    width: float


@dataclass
class Point:
    x: float
    y: float
    href: str
    text: str
    title: str
    colour: int
    radius: float
    dim: bool


def lanes(incident: IncidentView) -> dict[str, list[Mark]]:
    """The most telling rules' bursts, by rule, in the order in which they began."""
    rules = list(dict.fromkeys(burst.description for burst in incident.bursts))[:LANES]
    span = max((incident.last_seen - incident.first_seen).total_seconds(), 1)
    marks: dict[str, list[Mark]] = {}
    for burst in sorted(incident.bursts, key=lambda burst: burst.first_seen):
        if burst.description in rules:
            start = 99 * (burst.first_seen - incident.first_seen).total_seconds() / span
            width = 1 + 99 * (burst.last_seen - burst.first_seen).total_seconds() / span
            marks.setdefault(burst.description, []).append(Mark(burst, round(start, 2), round(width, 2)))
    return marks


def colour(cluster: str) -> int:
    """One of the twelve, the same on every visit. Grey is kept for outliers."""
    return GREY if cluster == OUTLIERS else (GREY + 1 + zlib.crc32(cluster.encode()) % 11) % 12


def map_points(board: Dashboard) -> list[Point]:
    most = max((kind.count for kind in board.map), default=0)
    return [
        Point(
            x=kind.x,
            y=kind.y,
            href=link("/dashboard", q=f"cluster:{kind.cluster}"),
            text=shortened(kind.description, 36),
            title=f"{kind.description} ({kind.count:,})",
            colour=colour(kind.cluster),
            radius=round(4 + 16 * math.sqrt(kind.count / max(most, 1)), 1),
            dim=not kind.count,
        )
        for kind in board.map
    ]


def captions(points: Sequence[Point]) -> list[Point]:
    """The largest points whose words would not run into each other."""
    chosen: list[Point] = []
    for point in points:
        if not point.dim and all(abs(point.y - other.y) > 0.06 for other in chosen):
            chosen.append(point)
    return chosen[:CAPTIONS]
