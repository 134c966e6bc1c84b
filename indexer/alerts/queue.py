"""From stored alerts to the ranked queue."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import pandas as pd

from core.records.cells import FLOW_PREFIX, PROFILE_LENGTH
from core.records.evidence import Evidence
from core.records.triage import INCIDENT_PREFIX
from indexer.alerts.bursts import fold_bursts
from indexer.alerts.history import with_history
from indexer.alerts.incidents import fold_incidents
from indexer.alerts.model import AlertModel
from indexer.alerts.profiles import score_profiles
from indexer.alerts.publish import publish, stored_fingerprints
from indexer.alerts.ranking import rank_bursts
from indexer.alerts.saved import Checkpoint, load_checkpoint, save_alert_model, save_checkpoint
from indexer.alerts.standing import restate
from indexer.alerts.tally import tally_cells
from indexer.intel.evidence import evidence as find_evidence
from store.buckets import count_by
from store.client import Store
from store.flows import NO_PATTERN, flows_where
from store.leases import lease
from store.rebuild import rebuild
from store.triage import QUEUE_LEASE, read_verdicts


@dataclass
class Queue:
    profiles: pd.DataFrame
    bursts: pd.DataFrame
    model: AlertModel | None  # if one was just fitted
    notes: list[str]


def update_queue(store: Store) -> list[str]:
    """Score what is new, and return any messages for the user."""
    return build_queue(store, refit=False).notes


def build_queue(store: Store, refit: bool) -> Queue:
    with lease(store, QUEUE_LEASE) as held:
        store.refresh("alerts", "triage", "verdicts")
        checkpoint = _with_verdicts_applied(store, load_checkpoint(store))
        cells = tally_cells(store, Checkpoint().cells if refit else checkpoint.cells)
        profiles, model, checkpoint = score_profiles(store, replace(checkpoint, cells=cells), refit)
        evidence = list(find_evidence(store))
        stored = stored_fingerprints(store)
        anchors = [id.removeprefix(INCIDENT_PREFIX) for id in stored]
        bursts = rank_cells(cells, profiles, evidence, _rare_flows(store, profiles), anchors)

        with rebuild(store, held, "triage", "models-alerts") if model else nullcontext(store) as target:
            publish(target, {} if model else stored, profiles, bursts, evidence)
            save_checkpoint(target, checkpoint)
            if model:
                save_alert_model(target, model)
    return Queue(profiles, bursts, model, [checkpoint.problem] if checkpoint.problem else [])


def rank_cells(
    cells: pd.DataFrame,
    profiles: pd.DataFrame,
    evidence: Sequence[Evidence],
    rare_flows: Mapping[str, int],
    anchors: Collection[str],
) -> pd.DataFrame:
    """The bursts, ranked and grouped by incident."""
    cells = cells[cells["cell"].str[:PROFILE_LENGTH].isin(profiles.index)]  # some may just have expired
    if cells.empty:
        return cells
    trust = {item.cell: item.weight for item in sorted(evidence, key=lambda item: item.weight)}
    cells = cells.assign(
        evidence=cells["cell"].map(trust).fillna(0).clip(0, 1),
        rare=cells["cell"].map(rare_flows).fillna(0).astype(int),
    )
    scores = profiles[["description", "level", "weight"]].assign(base_priority=profiles["priority"])
    bursts = fold_bursts(cells).join(scores, on="profile")
    return fold_incidents(rank_bursts(with_history(bursts)), anchors)


def _rare_flows(store: Store, profiles: pd.DataFrame) -> dict[str, int]:
    """How many flows in each cell no pattern covers."""
    rare = profiles.index.str.startswith(FLOW_PREFIX).any() and flows_where(store, pattern=NO_PATTERN)
    return count_by(store, "alerts", "cell", rare) if rare else {}


def _with_verdicts_applied(store: Store, checkpoint: Checkpoint) -> Checkpoint:
    """A verdict is applied when it is given. This covers a process that died between the two."""
    verdicts = read_verdicts(store, {"range": {"changed": {"gt": checkpoint.verdicts_seen}}})
    if verdicts:
        restate(store, verdicts)
    return replace(checkpoint, verdicts_seen=max([checkpoint.verdicts_seen, *(v.changed for v in verdicts)]))
