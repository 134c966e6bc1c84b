"""Typed reads of the `triage` and `verdicts` indices, for those who write them and those who show them."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from core.errors import NotFound
from core.records.triage import BURST_PREFIX, INCIDENT_PREFIX, Incident, Profile, Verdict
from store.buckets import among
from store.client import Store
from store.connection import Json

QUEUE_LEASE = "the alert queue"
QUEUED: Json = {"exists": {"field": "cell"}}  # the alerts that the queue ranks
WITHOUT_KEYS = {"excludes": ["cells", "series"]}


def of_type(name: str, *filters: Json) -> Json:
    return {"bool": {"filter": [{"term": {"type": name}}, *filters]}}


def read_incidents(store: Store, *filters: Json, **body: Any) -> Iterator[Incident]:
    hits = store.scan("triage", of_type("incident", *filters), _source=WITHOUT_KEYS, **body)
    return (msgspec.convert(hit["_source"], Incident) for hit in hits)


def cell_named(id: str) -> str:
    return id.removeprefix(INCIDENT_PREFIX).removeprefix(BURST_PREFIX)


def read_incident(store: Store, id: str) -> Incident:
    """The incident that now holds what `id`, an incident's or a burst's, stood for."""
    for incident in list(read_incidents(store, {"term": {"cells": cell_named(id)}})):
        return incident
    raise NotFound(f"There is no incident {id}. `threatsift triage` lists them.")


def read_profiles(store: Store, *filters: Json) -> dict[str, Profile]:
    hits = store.scan("triage", of_type("profile", *filters), batch=5_000)
    return {hit["_id"]: msgspec.convert(hit["_source"], Profile) for hit in hits}


def profiles_named(store: Store, ids: Iterable[str]) -> dict[str, Profile]:
    return read_profiles(store, among("id", set(ids)))


def read_verdict(store: Store, id: str) -> Verdict:
    source = store.get("verdicts", id)
    if source is None:
        raise NotFound(f"There is no verdict {id}. `threatsift verdicts` lists them.")
    return msgspec.convert(source, Verdict)


def read_verdicts(store: Store, *filters: Json) -> list[Verdict]:
    """Oldest first."""
    hits = store.scan("verdicts", {"bool": {"filter": list(filters)}})
    return sorted((msgspec.convert(hit["_source"], Verdict) for hit in hits), key=lambda verdict: verdict.at)


def verdicts_near(store: Store, incidents: Iterable[Incident]) -> list[Verdict]:
    """Those about the same rules on the same hosts, at any time."""
    series = {burst.series for incident in incidents for burst in incident.bursts}
    return read_verdicts(store, among("series", series))
