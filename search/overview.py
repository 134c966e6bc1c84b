"""What a collection holds."""

from core.records.base import KINDS, Kind
from store.client import Store


def record_counts(store: Store) -> dict[Kind, int]:
    used = {build.index for build in store.indices.builds() if build.live}
    return {kind: store.count(kind) if kind in used else 0 for kind in KINDS}
