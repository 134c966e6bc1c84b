"""Expiring locks, so that one process at a time does a job, on whichever machine."""

import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from core.errors import Conflict, ThreatsiftError
from store.client import Revision, Store
from store.connection import Json

LIFETIME_SECONDS = 90

log = logging.getLogger("threatsift.leases")


class Lease:
    def __init__(self, store: Store, name: str, revision: Revision) -> None:
        self._store = store
        self._name = name
        self._revision = revision
        self._lock = threading.Lock()

    def renew(self) -> None:
        """Raises Conflict if the lease expired and someone else took it."""
        with self._lock:
            try:
                self._revision = self._store.put(
                    "leases", self._name, _holder(), over=self._revision, refresh=False
                )
            except Conflict as error:
                raise Conflict(
                    f"Another process took over the work on {self._name}. Run this again."
                ) from error

    def release(self) -> None:
        with self._lock, contextlib.suppress(ThreatsiftError):
            self._store.delete("leases", self._name, over=self._revision)


@contextlib.contextmanager
def lease(store: Store, name: str, wait_seconds: float = 3600) -> Iterator[Lease]:
    """Holds `name`, waiting for whoever has it; raises Conflict after `wait_seconds`. Not re-entrant."""
    held = Lease(store, name, _acquire(store, name, wait_seconds))
    done = threading.Event()

    def keep_alive() -> None:
        while not done.wait(LIFETIME_SECONDS / 6):
            with contextlib.suppress(ThreatsiftError):
                held.renew()

    threading.Thread(target=keep_alive, daemon=True).start()
    try:
        yield held
    finally:
        done.set()
        held.release()


def _acquire(store: Store, name: str, wait_seconds: float) -> Revision:
    deadline, announced = time.monotonic() + wait_seconds, False
    while True:
        current = store.get_revisions("leases", [name]).get(name)
        with contextlib.suppress(Conflict):
            if current is None:
                return store.put("leases", name, _holder(), new=True, refresh=False)
            if _is_abandoned(current[0]):
                return store.put("leases", name, _holder(), over=current[1], refresh=False)
        if time.monotonic() >= deadline:
            raise Conflict(f"Another process is working on {name}. Try again when it is done.")
        if not announced:
            log.info("Waiting for another process that is working on %s.", name)
            announced = True
        time.sleep(0.2)


def _holder() -> Json:
    return {"host": _pid_space(), "pid": os.getpid(), "expires": time.time() + LIFETIME_SECONDS}


def _is_abandoned(holder: Json) -> bool:
    died_here = holder["host"] == _pid_space() and not psutil.pid_exists(holder["pid"])
    return died_here or holder["expires"] < time.time()


def _pid_space() -> str:
    """Containers can share a host name without sharing process IDs."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.readlink() if namespace.exists() else ''}"
