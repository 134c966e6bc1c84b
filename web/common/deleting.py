from typing import Literal

from indexer.reports.deleting import Deleted
from web.routing import StoreDep, api_router, needs
from workspace.deleting import delete_matching, withdraw_source

router = api_router("deleting")


@router.delete("/records")
@needs("admin")
def delete_records(store: StoreDep, q: str, kind: Literal["reports", "iocs", "posts"] = "reports") -> Deleted:
    """Deletes every match of `q`, with what it claimed."""
    return delete_matching(store, kind, q)


@router.delete("/claims")
@needs("admin")
def delete_claims(store: StoreDep, source: str) -> Deleted:
    """Takes back every indicator claim of one list or feed."""
    return withdraw_source(store, source)
