"""The queue: incidents that need attention first, each part by priority."""

from collections.abc import Sequence
from typing import Literal

import msgspec

from core import limits
from core.errors import BadRequest
from core.records.triage import STATUSES, Incident, Status
from search.searchable import searchable
from search.triage.filters import has_status
from search.triage.results import (
    Day,
    IncidentView,
    Queue,
    Verdicts,
    VerdictView,
    incident_view,
    moment,
    verdict_view,
)
from store.buckets import among, count_by
from store.client import Store
from store.connection import Json
from store.triage import (
    QUEUED,
    WITHOUT_KEYS,
    of_type,
    profiles_named,
    read_incident,
    read_verdict,
    read_verdicts,
    verdicts_near,
)

Order = Literal["priority", "recent"]
NEEDS_ATTENTION: tuple[Status, ...] = ("open", "escalated")
LISTED_BURSTS = 100
MAX_INCIDENTS = 10_000  # how deep OpenSearch pages by offset
DAYS = 21
HOUR = 3_600_000
_BY_DAY = {"day": {"histogram": {"field": "first", "interval": 86_400_000, "order": "desc"}}}
_OVERVIEW = {
    "size": 0,
    "query": of_type("incident"),
    "aggs": {
        "alerts": {"sum": {"field": "count"}},
        "days": {
            "composite": {"size": DAYS, "sources": [_BY_DAY]},
            "aggs": {"priority": {"max": {"field": "priority"}}},
        },
    },
}


def queue(
    store: Store,
    query: str = "",
    size: int = 20,
    offset: int = 0,
    statuses: Sequence[Status] = (),
    sort: Order = "priority",
) -> Queue:
    """Incidents with an alert that fits `query`."""
    if size < 0 or offset < 0 or size + offset > MAX_INCIDENTS:
        raise BadRequest(f"The queue lists the first {MAX_INCIDENTS:,} incidents. Narrow it with a query.")
    attention = {"constant_score": {"filter": has_status(*NEEDS_ATTENTION)}}
    order = [{"priority": "desc"}, {"last": "desc"}]
    body = {
        "query": {"bool": {"filter": of_type("incident", *holding(store, query)), "should": attention}},
        "post_filter": has_status(*(statuses or STATUSES)),
        "sort": ["_score", *(order if sort == "priority" else reversed(order)), "id"],
        "from": offset,
        "size": size,
        "track_total_hits": True,
        "_source": WITHOUT_KEYS,
        "aggs": {
            "statuses": {"filters": {"filters": {status: has_status(status) for status in STATUSES}}},
            "alerts": {"sum": {"field": "count"}},
        },
    }
    stored = {"size": 0, "query": QUEUED, "track_total_hits": True}
    found, ranked, alerts = store.msearch([("triage", body), ("triage", _OVERVIEW), ("alerts", stored)])
    incidents = [msgspec.convert(hit["_source"], Incident) for hit in found["hits"]["hits"]]
    by_status = found["aggregations"]["statuses"]["buckets"]
    return Queue(
        incidents=_views(store, incidents, slice(LISTED_BURSTS)),
        total=found["hits"]["total"]["value"],
        statuses={status: by_status[status]["doc_count"] for status in STATUSES},
        alerts=round(found["aggregations"]["alerts"]["value"]),
        unranked=max(alerts["hits"]["total"]["value"] - round(ranked["aggregations"]["alerts"]["value"]), 0),
        days=[
            Day(moment(bucket["key"]["day"]).date(), bucket["doc_count"], bucket["priority"]["value"])
            for bucket in reversed(ranked["aggregations"]["days"]["buckets"])
        ],
    )


def get_incident(store: Store, id: str, bursts: slice = slice(None)) -> IncidentView:
    return _views(store, [read_incident(store, id)], bursts)[0]


def around(store: Store, incident: IncidentView, size: int = 6) -> list[IncidentView]:
    """The highest other incidents within an hour of this one."""
    first, last = (round(time.timestamp() * 1000) for time in (incident.first_seen, incident.last_seen))
    near = [{"range": {"first": {"gte": first - HOUR, "lte": last + HOUR}}}]
    others = {"bool": {"must_not": [{"term": {"id": incident.id}}, {"term": {"shape": "routine"}}]}}
    body = {"query": of_type("incident", *near, others), "sort": {"priority": "desc"}, "size": size}
    hits = store.search("triage", body | {"_source": WITHOUT_KEYS})["hits"]["hits"]
    return _views(store, [msgspec.convert(hit["_source"], Incident) for hit in hits], slice(0))


def get_verdict(store: Store, id: str) -> VerdictView:
    return verdict_view(read_verdict(store, id))


def list_verdicts(store: Store, mutes_only: bool = False) -> Verdicts:
    verdicts = read_verdicts(store, *([{"term": {"action": "muted"}}] if mutes_only else []))
    return Verdicts([verdict_view(verdict) for verdict in verdicts[::-1][: limits.PAGE_SIZE]])


def holding(store: Store, query: str) -> list[Json]:
    if not query.strip():
        return []
    return [among("cells", count_by(store, "alerts", "cell", searchable(store, "alerts").query(query)))]


def _views(store: Store, incidents: list[Incident], bursts: slice) -> list[IncidentView]:
    profiles = profiles_named(store, (burst.profile for incident in incidents for burst in incident.bursts))
    verdicts = verdicts_near(store, incidents)
    return [incident_view(incident, profiles, verdicts, bursts) for incident in incidents]
