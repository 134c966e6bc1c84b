from search.facets import TermsFacet
from search.results import FacetValue
from store.connection import Json


class DescriptionFacet(TermsFacet):
    """Counts by profile, and names each after one of its alerts."""

    def aggregation(self) -> Json:
        example = {"top_hits": {"size": 1, "sort": ["_doc"], "_source": ["description"]}}
        return super().aggregation() | {"aggs": {"example": example}}

    def values(self, result: Json, query: str) -> list[FacetValue]:
        values = super().values(result, query)
        for value, bucket in zip(values, result["buckets"], strict=True):
            value.name = bucket["example"]["hits"]["hits"][0]["_source"]["description"]
        return values


class LevelFacet(TermsFacet):
    """Highest first."""

    def values(self, result: Json, query: str) -> list[FacetValue]:
        return sorted(super().values(result, query), key=lambda value: -int(value.value))
