"""Work that goes on after its request has been answered. Any web process can report on it."""

import contextlib
import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import msgspec

from core.errors import ErrorDetails, NotFound, ThreatsiftError
from indexer.add import Progress
from store.client import Store

REPORT_EVERY_SECONDS = 1
PRESUMED_DEAD_AFTER = timedelta(minutes=2)

log = logging.getLogger("threatsift.jobs")


@dataclass
class Job:
    id: str
    status: Literal["running", "done", "failed"] = "running"
    updated: datetime = field(default_factory=lambda: datetime.now(UTC))
    stage: str = "Starting"
    count: int | None = None
    result: Any = None  # what the route returns when it waits
    error: ErrorDetails | None = None


def start_job(store: Store, work: Callable[[Progress], Any]) -> Job:
    job = Job(f"j-{secrets.token_hex(10)}")
    store.delete_matching("jobs", {"range": {"updated": {"lt": "now-30d"}}})
    store.put("jobs", job.id, job, refresh=False)

    def progress(stage: str, count: int | None) -> None:
        job.stage, job.count = stage, count

    def run() -> None:
        try:
            job.result = work(progress)
        except ThreatsiftError as error:
            job.error = error.details()
        except Exception:
            log.exception("Job %s failed", job.id)
            job.error = ThreatsiftError("The job failed. The server's log says why.").details()

    def report() -> None:
        worker = threading.Thread(target=run, daemon=True)
        worker.start()
        while job.status == "running":
            worker.join(REPORT_EVERY_SECONDS)
            if not worker.is_alive():
                job.status = "failed" if job.error else "done"
            job.updated = datetime.now(UTC)
            with contextlib.suppress(ThreatsiftError):
                store.put("jobs", job.id, job, refresh=False)

    threading.Thread(target=report, daemon=True).start()
    return Job(job.id)


def get_job(store: Store, id: str) -> Job:
    source = store.get("jobs", id)
    if source is None:
        raise NotFound(f"There is no job {id}.")
    job = msgspec.convert(source, Job)
    if job.status == "running" and datetime.now(UTC) - job.updated > PRESUMED_DEAD_AFTER:
        job.status = "failed"
        job.error = ThreatsiftError(
            "The server or OpenSearch stopped during this job. Running it again is safe."
        ).details()
    return job
