"""One indicator, or one report's indicators, with all that they link to."""

from dataclasses import dataclass, field
from typing import Any

from core.errors import NotFound
from core.records.indicators import IOC_TYPES, Indicator, IocType, Status
from extract.indicators import values
from search.facets import TimeFacet
from search.iocs.mentions import Mention, mentions, report_ids
from search.iocs.sightings import Sighting, Sightings, alert_query, of_keys
from search.query.writing import clause
from search.results import FacetValue
from store.client import Store
from store.connection import Json
from store.indicators import from_source, read_as
from store.posted import assessments
from store.trust import Trust, is_stale

SHOWN_REPORTS = 100
SHOWN_RELATED = 30
SHOWN_OF_REPORT = 2_000

_BRIEF = ["key", "type", "value", "status", "filtered", "conflict"]


@dataclass(slots=True)
class Brief:
    """An indicator in a list that belongs to something else."""

    id: str
    type: IocType
    value: str
    status: Status
    reason: str | None  # why it is filtered or needs review
    sightings: int = 0


@dataclass(slots=True, kw_only=True)
class IndicatorDetails(Indicator):
    trust: float = 0  # what a sighting today would weigh, from 0 to 1
    stale: bool = False
    reports: list[Mention] = field(default_factory=list)
    report_count: int = 0
    sightings: list[Sighting] = field(default_factory=list)  # one, or none
    searched: Any = None
    timeline: list[FacetValue] = field(default_factory=list)
    related: list[Brief] = field(default_factory=list)  # named by the same reports, or on the same host


@dataclass
class ReportIndicators:
    id: str
    iocs: list[Brief]
    filtered: list[Brief]
    total: int  # kept and filtered; the lists hold the first 2,000
    sightings: Sightings


def indicator_details(store: Store, id: str) -> IndicatorDetails:
    source = store.get("iocs", id)
    if source is None or "key" not in source:
        raise NotFound(f"No indicator has the ID {id}.")
    indicator = read_as(IndicatorDetails, id, source)
    indicator.trust = Trust(store, [indicator]).today(indicator)
    indicator.assessments = assessments(indicator, store.settings)
    indicator.stale = is_stale(indicator, store.settings)
    indicator.reports = mentions(store, [indicator], SHOWN_REPORTS)
    indicator.report_count = len(report_ids(indicator))
    seen = of_keys(store, [source["key"]])
    indicator.sightings, indicator.searched = seen.sightings, seen.searched
    if seen.sightings:
        indicator.timeline = _timeline(store, indicator)
    indicator.related = _related(store, indicator)
    return indicator


def report_indicators(store: Store, id: str) -> ReportIndicators:
    """Also those of a post."""
    hits = list(store.scan("iocs", {"term": {"origins": id}}, 5_000, _source=[*_BRIEF, "kept_by"]))
    kept = [hit for hit in hits if id in hit["_source"].get("kept_by", ())]
    sightings = of_keys(store, (hit["_source"]["key"] for hit in kept))
    left_out = [hit["_id"] for hit in hits if id not in hit["_source"].get("kept_by", ())]
    filtered = [
        _filtered_by(id, from_source(*one))
        for one in store.get_many("iocs", left_out[:SHOWN_OF_REPORT]).items()
    ]
    return ReportIndicators(id, _briefs(kept, sightings)[:SHOWN_OF_REPORT], filtered, len(hits), sightings)


def _filtered_by(origin: str, indicator: Indicator) -> Brief:
    reasons = (claim.filtered for claim in indicator.claims if claim.origin == origin)
    reason = indicator.filtered if indicator.override else next(reasons, None) or indicator.filtered
    return Brief(indicator.id, indicator.type, indicator.value, "filtered", reason)


def _briefs(hits: list[Json], sightings: Sightings) -> list[Brief]:
    """What the alerts hold comes first."""
    counts = {sighting.id: sighting.count for sighting in sightings.sightings}
    briefs = [
        Brief(
            hit["_id"],
            one["type"],
            one["value"],
            one["status"],
            one.get("conflict"),
            counts.get(hit["_id"], 0),
        )
        for hit in hits
        for one in [hit["_source"]]
    ]
    return sorted(briefs, key=lambda one: (-one.sightings, IOC_TYPES.index(one.type), one.value))


def _timeline(store: Store, indicator: Indicator) -> list[FacetValue]:
    facet = TimeFacet("timestamp", "time")
    body = {
        "size": 0,
        "query": alert_query(indicator.type, indicator.value),
        "aggs": {"t": facet.aggregation()},
    }
    return facet.values(store.search("alerts", body)["aggregations"]["t"], clause("ioc", indicator.value))


def _related(store: Store, indicator: Indicator) -> list[Brief]:
    if indicator.type == "cve":
        return []  # hundreds of unrelated campaigns share a flaw
    origins = [claim.origin for claim in indicator.claims if claim.origin and not claim.filtered]
    near: list[Json] = [{"term": {"kept_by": origin}} for origin in origins[-SHOWN_REPORTS:]]
    type, host = (
        values.url_parts(indicator.value)[0] if indicator.type == "url" else (indicator.type, indicator.value)
    )
    if indicator.type == "url":
        near.append({"term": {"key": values.key(type, host)}})
    elif type == "domain":
        near.append({"term": {"hosts": values.ascii_host(host)}})
    elif type in (*values.ADDRESS_TYPES, "network"):
        near.append({"term": {"address": host}})
    if not near:
        return []
    unwanted = [{"ids": {"values": [indicator.id]}}, {"terms": {"status": ["filtered", "revoked"]}}]
    query = {"bool": {"should": near, "minimum_should_match": 1, "must_not": unwanted}}
    hits = store.search("iocs", {"query": query, "size": 500, "_source": _BRIEF})["hits"]["hits"]
    return _briefs(hits, of_keys(store, (hit["_source"]["key"] for hit in hits)))[:SHOWN_RELATED]
