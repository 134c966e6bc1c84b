"""Follow-up labels: those that are distinctive for the results at hand."""

from collections.abc import Collection
from dataclasses import dataclass

from extract.entities.names import name_key
from search.query.writing import clause, narrow
from search.results import Suggestion
from store.connection import Json

SUGGESTIONS = 20
SAMPLE = 200
_SIZES = {"entities": 24, "phrases": 8}


@dataclass(frozen=True)
class Candidate:
    type: str
    label: str


def candidate_aggregations() -> Json:
    """For the first round trip, which has the query and no hits."""
    significant = {
        field: {"significant_terms": {"field": field, "size": size, "min_doc_count": 1}}
        for field, size in _SIZES.items()
    }
    return {"sample": {"sampler": {"shard_size": SAMPLE}, "aggs": significant}}


def choose_candidates(reply: Json, asked: Collection[str]) -> list[Candidate]:
    """Best first. `asked` has the name keys of what the query already says."""
    sample = reply["aggregations"]["sample"]
    found = [Candidate(*bucket["key"].split(":", 1)) for bucket in sample["entities"]["buckets"]]
    found += [Candidate("phrase", bucket["key"]) for bucket in sample["phrases"]["buckets"]]
    by_key = {name_key(candidate.label): candidate for candidate in reversed(found)}
    return [c for c in found if by_key[name_key(c.label)] is c and name_key(c.label) not in asked]


def count_aggregations(candidates: list[Candidate]) -> Json:
    """For the second round trip: how many results each candidate's own query finds."""
    keys = [name_key(candidate.label) for candidate in candidates]
    return (
        {"narrowed": {"terms": {"field": "label_keys", "include": keys, "size": len(keys)}}} if keys else {}
    )


def suggestions(candidates: list[Candidate], reply: Json, query: str) -> list[Suggestion]:
    buckets = reply["aggregations"].get("narrowed", {}).get("buckets", ())
    counts = {bucket["key"]: bucket["doc_count"] for bucket in buckets}
    found = []
    for candidate in candidates:
        if count := counts.get(name_key(candidate.label)):
            alone = clause("label", candidate.label)
            queries = narrow(query, alone), narrow(query, f"-{alone}"), alone
            found.append(Suggestion(candidate.label, candidate.type, count, *queries))
    return found[:SUGGESTIONS]
