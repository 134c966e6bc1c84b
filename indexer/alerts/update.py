"""What follows a change to the stored alerts."""

from store.client import Store


def update_analysis(store: Store, flows: bool) -> list[str]:
    """Brings clusters and the queue up to date, and returns messages for the user."""
    # Imported late, since they bring in the numeric stack.
    from indexer.alerts.queue import update_queue

    if not flows:
        return update_queue(store)
    from indexer.flows.analysis import update_flows

    return [*update_flows(store), *update_queue(store)]
