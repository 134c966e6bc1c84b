"""Work that the server repeats while it runs. An area lists its own as `TASKS` in any of its modules."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from core.errors import ThreatsiftError
from store.client import Store

log = logging.getLogger("threatsift.schedule")


@dataclass(frozen=True)
class Task:
    """Every web process runs it, so `run` takes a lease if only one should."""

    name: str
    every_seconds: float
    run: Callable[[Store], object]


@contextlib.contextmanager
def scheduled(store: Store, tasks: Iterable[Task]) -> Iterator[None]:
    stopping = threading.Event()

    def repeat(task: Task) -> None:
        while not stopping.wait(task.every_seconds):
            try:
                task.run(store)
            except ThreatsiftError as error:
                log.warning("%s: %s", task.name, error.message)
            except Exception:
                log.exception("%s failed", task.name)

    for task in tasks:
        threading.Thread(target=repeat, args=[task], name=task.name, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
