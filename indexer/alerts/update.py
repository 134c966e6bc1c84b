"""What follows any change to the stored alerts."""

from store.client import Store


def update_analysis(store: Store, flows: bool) -> list[str]:
    """Returns messages for the user."""
    from indexer.alerts.queue import update_queue  # brings in the numeric stack

    return update_queue(store)
