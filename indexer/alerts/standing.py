"""From analysts' verdicts and mutes to each incident's status."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from core.records.triage import Burst, Incident, Span, State, Verdict, now
from core.wording import counted
from store.buckets import among
from store.bulk import BulkWriter
from store.client import Store
from store.triage import read_incidents, verdicts_near

CLOSING = ("acknowledged", "false_positive")


class Judgement:
    """The verdicts in force, given oldest first, arranged for look-up by burst."""

    def __init__(self, verdicts: Iterable[Verdict]) -> None:
        self._spans: dict[str, list[tuple[Span, Verdict]]] = defaultdict(list)
        self._mutes: dict[str, list[Verdict]] = defaultdict(list)
        for verdict in verdicts:
            if verdict.undone_by is not None or verdict.action == "note":
                continue
            for span in verdict.spans:
                self._spans[span.series].append((span, verdict))
            if verdict.until is not None and verdict.until > now():
                for series in verdict.series:
                    self._mutes[series].append(verdict)

    def state(self, bursts: Sequence[Burst]) -> State:
        if not (self._spans or self._mutes):
            return State()
        judged = [(burst, *self._last_word(burst)) for burst in bursts]
        verdicts = sorted((verdict for _, verdict, _ in judged if verdict), key=lambda verdict: verdict.at)
        if any(verdict.action == "escalated" for verdict in verdicts):
            return State("escalated")
        # Regrouping can bring in routine bursts that were already there at the verdict. They are no news.
        seen_until = max((burst.last for burst, verdict, new in judged if not new), default=0)
        unseen = [
            (burst, verdict, new)
            for burst, verdict, new in judged
            if new and (verdict or not burst.routine or burst.last > seen_until)
        ]
        if not unseen:
            return State("acknowledged" if verdicts[-1].action == "acknowledged" else "false_positive")

        mutes = {burst.cell: self._mute_end(burst, verdict) for burst, verdict, _ in unseen}
        # Routine bursts that merely fell within an episode don't hold it open.
        telling = [burst for burst, _, _ in unseen if not burst.routine] or [burst for burst, _, _ in unseen]
        ends = [0 if burst.insistent else mutes[burst.cell] for burst in telling]
        if all(ends):
            return State("muted", min(ends))
        if verdicts and verdicts[-1].action in CLOSING:
            arrived = counted(sum(new for _, _, new in unseen), "new alert")
            return State(remark=f"Reopened by {arrived} since it was marked {_said(verdicts[-1])}.")
        if any(mutes.values()) and not all(burst.routine for burst in bursts):
            return State(remark="A mute gave way, because of the other unusual activity here.")
        return State()

    def _last_word(self, burst: Burst) -> tuple[Verdict | None, int]:
        """The latest verdict on a burst, and how many of its alerts no verdict has closed."""
        spans = self._spans.get(burst.series, ())
        about = [(span, verdict) for span, verdict in spans if span.overlaps(burst)]
        if not about:
            return None, burst.count
        verdict = about[-1][1]
        if verdict.action not in CLOSING:
            return verdict, burst.count
        seen = [span for span, other in about if other is verdict]
        later = burst.last > max(span.last for span in seen)  # expiry may have lowered the count meanwhile
        return verdict, max(burst.count - sum(span.count for span in seen), int(later))

    def _mute_end(self, burst: Burst, verdict: Verdict | None) -> int:
        reopened = verdict.at if verdict and verdict.action == "open" else 0
        mutes = self._mutes.get(burst.series, ())
        return max((mute.until or 0 for mute in mutes if mute.at > reopened), default=0)


def _said(verdict: Verdict) -> str:
    return verdict.action.replace("_", " ")


def incidents_touched(store: Store, verdicts: Sequence[Verdict]) -> list[Incident]:
    filters = [among("series", {series for verdict in verdicts for series in verdict.series})]
    if all(verdict.spans for verdict in verdicts):
        spans = [span for verdict in verdicts for span in verdict.spans]
        filters.append({"range": {"last": {"gte": min(span.first for span in spans)}}})
        filters.append({"range": {"first": {"lte": max(span.last for span in spans)}}})
    return list(read_incidents(store, *filters))


def restate(store: Store, verdicts: Sequence[Verdict]) -> None:
    """Bring the queue in line with verdicts that were given or undone. The caller holds the queue's lease."""
    incidents = incidents_touched(store, verdicts)
    judgement = Judgement(verdicts_near(store, incidents))
    with BulkWriter(store, "triage") as writer:
        for incident in incidents:
            if (state := judgement.state(incident.bursts)) != incident.state:
                writer.update(incident.id, {"doc": {"state": msgspec.to_builtins(state)}})
    store.refresh("triage")
