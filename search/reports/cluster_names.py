"""What the analysis called each cluster."""

from collections.abc import Iterable

from store.client import Store


def cluster_names(store: Store, ids: Iterable[str]) -> dict[str, str]:
    found = store.get_many("report_clusters", ids, _source="details.name")
    return {id: source["details"]["name"] for id, source in found.items()}


def cluster_name(store: Store, id: str | None) -> str | None:
    return cluster_names(store, [id]).get(id) if id else None
