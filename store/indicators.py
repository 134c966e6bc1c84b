"""Indicators as they are stored, and the queries that both matching and searching join them with."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import islice
from operator import attrgetter
from typing import TypeVar

import msgspec

from core.records.indicators import Claim, Indicator
from extract.indicators import values
from store.client import Store
from store.connection import Json

T = TypeVar("T")

TERMS_PER_QUERY = 20_000
BUCKETS_PER_PAGE = 60_000  # OpenSearch allows 65,535

_CLAIM_FIELDS = tuple(field.name for field in fields(Claim) if field.name not in ("type", "value"))
_SUMMARY_FIELDS = tuple(
    field.name for field in fields(Indicator) if field.name not in ("id", "kind", "claims")
)
_read_claim, _read_summary = attrgetter(*_CLAIM_FIELDS), attrgetter(*_SUMMARY_FIELDS)


def batches(items: Iterable[T], size: int = TERMS_PER_QUERY) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


def to_source(indicator: Indicator) -> Json:
    source = {
        name: value for name, value in zip(_SUMMARY_FIELDS, _read_summary(indicator), strict=True) if value
    }
    source["claims"] = [_claim_source(claim) for claim in indicator.claims]
    if not indicator.claims:
        return source  # only an analyst's override is left, and without a key no search finds it
    source["key"] = values.key(indicator.type, indicator.value)
    type, host = (
        values.url_parts(indicator.value)[0] if indicator.type == "url" else (indicator.type, indicator.value)
    )
    if type in values.ADDRESS_TYPES:
        source["address"] = host
    elif type == "domain":
        host = values.ascii_host(host)
        source["hosts"] = [host, *values.parent_domains(host)]
    if origins := [claim.origin for claim in indicator.claims if claim.origin]:
        source["origins"] = origins
        if indicator.status != "filtered":
            cleared = indicator.override is not None
            source["kept_by"] = [
                c.origin for c in indicator.claims if c.origin and (cleared or not c.filtered)
            ]
    if indicator.labels:
        source["words"] = indicator.labels
    return source


def _claim_source(claim: Claim) -> Json:
    source = {name: value for name, value in zip(_CLAIM_FIELDS, _read_claim(claim), strict=True) if value}
    if claim.to_ids is False:
        source["to_ids"] = False
    if claim.confidence == 0:
        source["confidence"] = 0
    return source


def from_source(id: str, source: Json) -> Indicator:
    named = {"type": source["type"], "value": source["value"]}
    claims = [claim | named for claim in source.get("claims", ())]
    return msgspec.convert(source | {"id": id, "claims": claims}, Indicator)


def load(store: Store, keys: Iterable[str]) -> dict[str, Indicator]:
    """The stored indicators among `keys`."""
    found = store.get_many("iocs", map(values.indicator_id, keys))
    return {source["key"]: from_source(id, source) for id, source in found.items() if "key" in source}


def distinct(store: Store, index: str, field: str, query: Json) -> Iterator[str]:
    """Every value of a keyword field in the matching documents."""
    page: Json = {"size": BUCKETS_PER_PAGE, "sources": [{"value": {"terms": {"field": field}}}]}
    while True:
        body = {"size": 0, "query": query, "aggs": {"page": {"composite": page}}}
        found = store.search(index, body, request_cache=False)["aggregations"]["page"]
        yield from (bucket["key"]["value"] for bucket in found["buckets"])
        if len(found["buckets"]) < BUCKETS_PER_PAGE:
            return
        page["after"] = found["after_key"]


def present(store: Store, index: str, field: str, candidates: Iterable[str]) -> Iterator[str]:
    """The candidates that some document holds in a keyword field."""
    for batch in batches(candidates):
        query = {"terms": {field: batch}}
        # Without `include`, the other values of the same documents would come back too.
        terms = {"field": field, "include": batch, "size": len(batch), "execution_hint": "map"}
        reply = store.search(index, {"size": 0, "query": query, "aggs": {"held": {"terms": terms}}})
        yield from (bucket["key"] for bucket in reply["aggregations"]["held"]["buckets"])
