"""Deletes reports, and takes back what they said about indicators."""

from collections.abc import Iterable
from dataclasses import dataclass

from indexer.intel.claims import withdraw
from indexer.reports.analysis import LEASE
from store.bulk import BulkWriter
from store.client import Store
from store.leases import lease


@dataclass
class Deleted:
    deleted: int


def delete_reports(store: Store, ids: Iterable[str]) -> Deleted:
    with lease(store, LEASE):
        found = list(store.get_many("reports", ids, _source="false"))
        withdraw(store, found)  # first, so that running it again after a crash still finds the reports
        for index in ("reports", "label_edits"):
            with BulkWriter(store, index) as bulk:
                for id in found:
                    bulk.delete(id)
            store.refresh(index)
    return Deleted(len(found))
