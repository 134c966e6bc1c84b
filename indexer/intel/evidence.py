"""The matches that are trusted enough to raise an incident."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from core.records.cells import cell_start
from core.records.evidence import Evidence
from core.records.indicators import Indicator
from extract.indicators.alerts import UNDER
from extract.indicators.values import defang, split_key
from indexer.intel.matching import match_alerts, matched_pairs
from store.buckets import all_buckets
from store.client import Store
from store.indicators import batches, load
from store.trust import Belief, Trust, last_vouched

LEAST_WEIGHT = 0.15
KEYS_PER_CELL = 3
CELLS_PER_PAGE = 15_000


def evidence(store: Store) -> Iterator[Evidence]:
    """All that holds now. What an earlier call gave and this one doesn't has been taken back."""
    match_alerts(store)
    pairs = list(matched_pairs(store))
    indicators = load(store, {key for key, _ in pairs})
    trust = Trust(store, indicators.values())
    matching: dict[str, list[Indicator]] = defaultdict(list)
    # Keys are asked for in tiers of trust, so that a cell's weak matches can't crowd out its strong one.
    tiers: dict[float, set[str]] = defaultdict(set)
    for key, seen in pairs:
        belief = trust.belief(indicators[key]) if key in indicators else None
        if belief and belief.weight >= LEAST_WEIGHT:
            matching[seen].append(indicators[key])
            tiers[round(belief.weight, 1)].add(seen)
    for cell, seen in (
        found for tier in tiers.values() for keys in batches(tier) for found in _cells(store, keys)
    ):
        at = datetime.fromtimestamp(cell_start(cell) / 1000, UTC)
        for indicator in matching[seen]:
            belief = trust.belief(indicator, at, exact=not seen.startswith(UNDER))
            if belief and belief.weight >= LEAST_WEIGHT:
                yield Evidence(cell, round(belief.weight, 2), _reason(indicator, seen, belief), indicator.id)


def _cells(store: Store, keys: list[str]) -> Iterator[tuple[str, str]]:
    held = {"keys": {"terms": {"field": "iocs", "include": keys, "size": KEYS_PER_CELL}}}
    by_cell = {"cell": {"terms": {"field": "cell"}}}
    for cell in all_buckets(store, "alerts", by_cell, {"terms": {"iocs": keys}}, held, CELLS_PER_PAGE):
        yield from ((cell["key"]["cell"], bucket["key"]) for bucket in cell["keys"]["buckets"])


def _reason(indicator: Indicator, seen: str, belief: Belief) -> str:
    value = defang(indicator.value[:200])
    if seen.startswith(UNDER):
        value = f"A name under {value}"
    elif indicator.type == "network":
        value = f"{defang(split_key(seen)[1])}, in {value},"
    if not (claim := belief.claim):
        return f"{value} was marked hostile by {belief.source}"
    verb = "hosts a URL named" if claim.derived else "is named" if claim.origin else "is listed"
    when = last_vouched(claim)
    notes = [*claim.labels[:2], *([f"{when:%Y-%m-%d}"] if when else [])]
    return f"{value} {verb} by {belief.source} ({', '.join(notes)})"
