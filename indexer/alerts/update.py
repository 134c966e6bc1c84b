"""What follows a change to the stored alerts."""

from store.client import Store


def update_analysis(store: Store, flows: bool) -> list[str]:
    """Brings clusters and the queue up to date, and returns messages for the user."""
    return []
