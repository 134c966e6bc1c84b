"""A list that is safe to deploy: one type, one value a line, and an account of what was left out."""

from collections import Counter
from collections.abc import Iterable, Iterator

from core.errors import BadRequest
from core.records.indicators import Indicator
from core.settings import Settings
from extract.indicators import benign, values
from store.client import Store
from store.connection import Json
from store.trust import Trust, is_current, is_stale, stale_days

LEAST_SOURCE_TRUST = 0.35
EXAMPLES = 10


class Account:
    """What an export left out, by reason."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, list[Indicator]] = {}

    def leave_out(self, indicator: Indicator, reason: str) -> None:
        self.counts[reason] += 1
        if self.counts[reason] <= EXAMPLES:
            self.examples.setdefault(reason, []).append(indicator)

    def lines(self, with_examples: bool) -> Iterator[str]:
        for reason, count in self.counts.most_common():
            shown = [values.defang(one.value[:100]) for one in self.examples[reason]] + ["…"] * (
                count > EXAMPLES
            )
            yield f"Left out {count:,}: {reason}" + (f" ({', '.join(shown)})" if with_examples else "")


def blockable_types(store: Store, query: Json) -> dict[str, int]:
    listed = {"bool": {"filter": [query, {"term": {"status": "listed"}}]}}
    body = {"size": 0, "query": listed, "aggs": {"types": {"terms": {"field": "type", "size": 20}}}}
    buckets = store.search("iocs", body)["aggregations"]["types"]["buckets"]
    return {bucket["key"]: bucket["doc_count"] for bucket in buckets}


def require_one_type(store: Store, query: Json) -> None:
    if len(types := blockable_types(store, query)) > 1:
        choices = ", ".join(f"type:{type} ({count:,})" for type, count in types.items())
        raise BadRequest(
            f"A blocklist holds one type. Add one of these to the search of indicators: {choices}."
        )


def blocked(store: Store, batches: Iterable[list[Indicator]], account: Account) -> Iterator[list[Indicator]]:
    for batch in batches:
        trust = Trust(store, batch)
        kept = []
        for indicator in batch:
            if reason := reason_not_to_block(indicator, trust, store.settings):
                account.leave_out(indicator, reason)
            else:
                kept.append(indicator)
        yield kept


def line(indicator: Indicator) -> str:
    return (
        values.ascii_host(indicator.value)
        if indicator.type == "domain"
        else indicator.value.replace(" ", "%20")
    )


def reason_not_to_block(indicator: Indicator, trust: Trust, settings: Settings) -> str | None:
    if indicator.override:
        return "filtered, marked benign by an analyst" if indicator.override.benign else None
    if indicator.filtered:
        return f"filtered, {indicator.filtered}"
    if trust.is_own(indicator):
        return "one of your own assets"
    if indicator.status == "revoked":
        return "revoked by its source"
    claims = [claim for claim in indicator.claims if claim.accuses]
    if not claims:
        return "only mentioned, or not meant for detection"
    if not (claims := [claim for claim in claims if not claim.derived]):
        return "only the host of a URL"
    if not (claims := [claim for claim in claims if is_current(claim)]):
        return "expired"
    if is_stale(indicator, settings, claims):
        return f"stale, not reported for {stale_days(indicator.type, settings)} days"
    if indicator.type != "url" and all(claim.compromised for claim in claims):
        return "a legitimate host that was compromised"
    if indicator.conflict:
        return f"needs review, {indicator.conflict}"
    # Reports also list, undefanged, the banks that a trojan targets.
    if all(claim.plain for claim in claims) and benign.is_in_top_million(indicator.value):
        return "needs review, a well-visited site that no source defanged"
    if max(trust.of_source(claim.source) for claim in claims) < LEAST_SOURCE_TRUST:
        return "named only by sources that have yet to earn trust"
    return None
