"""Writing profiles and incidents to the `triage` index. Only those that changed are built and sent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

import msgspec
import pandas as pd

from core.records.base import digest
from core.records.evidence import Evidence
from core.records.triage import INCIDENT_PREFIX, Burst, Incident, Profile, State
from indexer.alerts.reasons import reasons, title
from indexer.alerts.standing import Judgement
from store.bulk import BulkWriter
from store.client import Store
from store.triage import verdicts_near

# What an incident's page depends on, apart from its evidence.
TELLING = [*Burst.__struct_fields__, "shape", "rare", "weight", "earlier_here", "other_here", "hours_before"]


def stored_fingerprints(store: Store) -> dict[str, str]:
    hits = store.scan("triage", batch=10_000, _source=False, docvalue_fields=["fingerprint"])
    return {hit["_id"]: hit["fields"]["fingerprint"][0] for hit in hits}


def publish(
    store: Store,
    stored: Mapping[str, str],
    profiles: pd.DataFrame,
    bursts: pd.DataFrame,
    evidence: Sequence[Evidence],
) -> None:
    """Make the index, whose fingerprints are `stored`, hold just these. One refresh shows it all at once."""
    profiles = profiles.assign(
        fingerprint=_hashes(profiles[["count", "cluster", "label", "priority"]]).map(hex)
    )
    stale = set(stored) - set(profiles.index)
    with BulkWriter(store, "triage") as writer:
        for row in _changed(profiles, stored)[list(Profile.__struct_fields__)].itertuples(index=False):
            writer.index(row.id, msgspec.to_builtins(Profile(*row)))
        if len(bursts):
            bursts = _fingerprinted(bursts, evidence)
            stale -= set(bursts["id"].unique())
            _write_incidents(store, writer, list(_incidents(_changed(bursts, stored), evidence)))
        for id in stale:
            writer.delete(id)
    store.refresh("triage")


def _hashes(table: pd.DataFrame) -> pd.Series:
    return pd.util.hash_pandas_object(table, index=False)


def _changed(table: pd.DataFrame, stored: Mapping[str, str]) -> pd.DataFrame:
    return table[table["fingerprint"] != table["id"].map(stored)]


def _fingerprinted(bursts: pd.DataFrame, evidence: Sequence[Evidence]) -> pd.DataFrame:
    bursts = bursts.assign(id=INCIDENT_PREFIX + bursts["anchor"], priority=bursts["priority"].round(1))
    sums = _hashes(bursts[TELLING]).groupby(bursts["id"]).sum().map(hex)
    # Evidence is rare, so any change to it rewrites all the incidents that have some.
    stamp = digest(*sorted({item.reason for item in evidence}))
    has_evidence = bursts.groupby("id")["evidence"].max() > 0
    return bursts.assign(fingerprint=bursts["id"].map(sums.where(~has_evidence, sums + stamp)))


def _incidents(bursts: pd.DataFrame, evidence: Sequence[Evidence]) -> Iterator[Incident]:
    by_cell = defaultdict(list)
    for item in evidence:
        by_cell[item.cell].append(item)
    stored_fields = attrgetter(*Burst.__struct_fields__)
    for id, group in groupby(bursts.itertuples(index=False), attrgetter("id")):
        rows = list(group)
        members = [Burst(*stored_fields(row)) for row in rows]
        matched = (burst for burst, row in zip(members, rows, strict=True) if row.evidence)
        found = [item for burst in matched for cell in burst.cells for item in by_cell.get(cell, ())]
        found.sort(key=attrgetter("weight", "reason"), reverse=True)
        yield Incident(
            id=id,
            title=title(rows),
            shape=rows[0].shape,
            priority=max(burst.priority for burst in members),
            count=sum(burst.count for burst in members),
            first=min(burst.first for burst in members),
            last=max(burst.last for burst in members),
            reasons=reasons(rows, found),
            indicators=list(dict.fromkeys(item.indicator for item in found)),
            bursts=members,
            state=State(),
            fingerprint=rows[0].fingerprint,
        )


def _write_incidents(store: Store, writer: BulkWriter, incidents: list[Incident]) -> None:
    judgement = Judgement(verdicts_near(store, incidents))
    for incident in incidents:
        incident.state = judgement.state(incident.bursts)
        keys = {
            "cells": [cell for burst in incident.bursts for cell in burst.cells],
            "series": list({burst.series for burst in incident.bursts}),
        }
        writer.index(incident.id, msgspec.to_builtins(incident) | keys)
