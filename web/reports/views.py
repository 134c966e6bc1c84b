"""Shapes reports and the map for their templates."""

import re
from collections.abc import Sequence
from typing import Any

from search.reports.clusters import collection_map
from search.reports.details import ReportDetails
from search.results import Passage
from store.client import Store
from web.filters import cluster_colour, link

MOST_MARKS = 500


def text_with_marks(report: ReportDetails, query: str) -> Passage:
    """The text, marking the words that were searched for, or else the report's subjects."""
    words = [
        word for word in re.findall(r"(?<![\w-])\w{3,}\b(?!:)", query[:500]) if word not in ("AND", "NOT")
    ]
    words = words or [label.name for label in report.labels if label.about]
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"
    found = re.finditer(rf"\b(?:{pattern})\b", report.text, re.IGNORECASE)
    return Passage(report.text, [match.span() for match, _ in zip(found, range(MOST_MARKS), strict=False)])


def map_view(store: Store, clusters: Sequence[Any], query: str) -> dict[str, Any]:
    """The points and captions that `ui.scatter` draws."""
    sample = collection_map(store, query).points
    points = [
        {
            "x": point.x,
            "y": point.y,
            "colour": cluster_colour(point.cluster),
            "title": point.title[:100],
            "href": f"/reports/{point.id}",
            "dim": not point.matches,
            "radius": 3 if len(sample) > 300 else 6,
        }
        for point in sample
    ]
    captions = [
        {"x": c.centre[0], "y": c.centre[1], "text": c.name.partition(",")[0], "href": link("/", q=c.within)}
        for c in clusters
    ]
    return {"points": points, "captions": captions}
