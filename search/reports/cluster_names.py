"""What the analysis wrote about each cluster."""

from store.client import Store
from store.connection import Json

CLUSTER_SEARCH = ("report_clusters", {"size": 2000, "_source": ["details.name"]})


def cluster_details(reply: Json) -> dict[str, Json]:
    return {hit["_id"]: hit["_source"]["details"] for hit in reply["hits"]["hits"]}


def cluster_name(store: Store, id: str | None) -> str | None:
    return cluster_details(store.search(*CLUSTER_SEARCH)).get(id or "", {}).get("name")
