"""Times each feature through the page, the API and the command line, at a tenth of full size and at all.

python -m benchmarks DATA_FOLDER [--share 1] [--keep PREFIX]
"""

import argparse
import contextlib
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import quote

import psutil

from benchmarks.collection import FULL, fill
from benchmarks.harness import print_table, run_command, run_process, scratch_store, served
from core.settings import load_settings
from store.client import Store, open_store

STOCK, PYTHON = "stock search", "Python with opensearch-py"
COMMAND_RUNS = 7


@dataclass
class Timing:
    median: float  # seconds
    p95: float | None = None
    baseline: str = ""
    note: str = ""


def stock_request(query: str) -> dict:
    """What one would send without threatsift: 20 highlighted hits, a facet and 20 significant words."""
    words = {
        "sampler": {"shard_size": 100},
        "aggs": {"words": {"significant_text": {"field": "text", "size": 20}}},
    }
    return {
        "query": {"multi_match": {"query": query, "fields": ["title^3", "text"]}},
        "size": 20,
        "_source": ["title", "published", "source"],
        "highlight": {"fields": {"text": {}}},
        "aggs": {"sources": {"terms": {"field": "publisher"}}, "sample": words},
    }


def timed(
    store: Store, call: Callable[[str], object], inputs: Sequence[str], baseline: str = STOCK
) -> Timing:
    """After a pass that warms the JVM. OpenSearch's query and request caches are emptied before each call."""
    inputs = (list(inputs) * 20)[: max(len(inputs), 20)]
    seconds = []
    for value in inputs * 2:
        store.connection.request(
            "POST", f"/{store.indices.alias('*')}/_cache/clear", params={"query": True, "request": True}
        )
        start = time.perf_counter()
        call(value)
        seconds.append(time.perf_counter() - start)
    measured = seconds[len(inputs) :]
    return Timing(median(measured), quantiles(measured, n=20, method="inclusive")[-1], baseline)


def requests_of(store: Store, names: list[str]) -> Iterator[tuple[str, Timing]]:
    yield STOCK, timed(store, lambda query: store.search("reports", stock_request(query)), names, "")
    with served(store) as (address, session):

        def get(path: str) -> object:
            reply = session.get(address + path)
            reply.raise_for_status()
            return reply

        def ids(path: str, key: str = "hits") -> list[str]:
            return [item["id"] for item in get(f"/api/v1/{path}").json()[key]][:20]

        quoted, reports = list(map(quote, names)), ids("search?q=emotet")
        labels = [quote(label["name"]) for label in get("/api/v1/labels?type=actor").json()["labels"]]
        incidents, iocs = ids("triage", "incidents"), ids("search?kind=iocs&q=emotet")
        features = {
            "search": ("/?q={}", "search?q={}", quoted),
            "report": ("/reports/{}", "reports/{}", reports),
            "label": ("/labels/{}", "labels/{}", labels),
            "clusters": ("/clusters", "clusters", [""]),
            "cluster": ("/clusters/{}", "clusters/{}", ids("clusters", "clusters")),
            "queue": ("/triage", "triage", [""]),
            "incident": ("/triage/{}", "triage/{}", incidents),
            "dashboard": ("/dashboard", "dashboard", [""]),
            "alert search": (
                "/alerts?q={}",
                "search?kind=alerts&q={}",
                ["", "nmap", "sql", "priority:>=80", "ip:10.0.0.0/24"],
            ),
            "indicator search": (
                "/iocs?q={}",
                "search?kind=iocs&q={}",
                ["", "emotet", "type:domain", "host1000.com"],
            ),
            "indicator": ("/iocs/{}", "iocs/{}", iocs),
        }
        (server,) = psutil.Process().children()
        for name, (page, route, values) in features.items():
            yield f"{name}, page", timed(store, get, [page.format(value) for value in values])
            paths = [f"/api/v1/{route.format(value)}" for value in values]
            cpu, waited = sum(server.cpu_times()[:2]), []
            timing = timed(
                store, lambda path, waited=waited: waited.append(get(path).elapsed.total_seconds()), paths
            )
            timing.note = f"app {(sum(server.cpu_times()[:2]) - cpu) / sum(waited):.0%}"
            yield f"{name}, API", timing


def commands_of(store: Store, names: list[str]) -> Iterator[tuple[str, Timing]]:
    importing = [sys.executable, "-c", "import opensearchpy"]
    yield PYTHON, Timing(median(run_process(importing).seconds for _ in range(COMMAND_RUNS)))
    commands = {
        "search": ["search", "{}"],
        "clusters": ["clusters"],
        "queue": ["triage"],
        "indicator": ["lookup", "host1000.com"],
    }
    for name, words in commands.items():
        runs = (run_command(store, *(word.format(query) for word in words)) for query in names[:COMMAND_RUNS])
        yield f"{name}, command", Timing(median(run.seconds for run in runs), baseline=PYTHON)


def measure(data: Path, share: float, keep: str | None) -> dict[str, Timing]:
    names = (data / "reports/pivot-queries.txt").read_text().splitlines()
    kept = keep and contextlib.nullcontext(open_store(replace(load_settings(), index_prefix=keep)))
    with kept or scratch_store() as store:
        loads = [] if store.count("reports") else fill(store, data, share)
        timings = {
            load.name: Timing(load.run.seconds, note=f"{load.run.peak_bytes / 1e9:.2f} GB") for load in loads
        }
        return timings | dict(requests_of(store, names)) | dict(commands_of(store, names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--share", type=float, default=1, help=f"of {FULL}")
    parser.add_argument(
        "--keep", metavar="PREFIX", help="keep the collections, and use them again if they exist"
    )
    given = parser.parse_args()
    small = measure(given.data, given.share / 10, given.keep and f"{given.keep}-small")
    large = measure(given.data, given.share, given.keep)

    def milliseconds(seconds: float | None) -> str:
        return f"{seconds * 1000:,.0f}" if seconds else ""

    rows = [("Milliseconds", "A tenth", "Full", "Full, p95", "Growth", "Of the baseline's time", "")]
    for name, timing in large.items():
        base = large.get(timing.baseline)
        ratios = (
            [
                f"{ours / theirs:.2f}"
                for ours, theirs in ((timing.median, base.median), (timing.p95, base.p95))
                if ours
            ]
            if base
            else []
        )
        tenth = small[name].median if name in small else None
        growth = f"{timing.median / tenth:.1f}x" if tenth else ""
        rows.append(
            (
                name,
                *map(milliseconds, (tenth, timing.median, timing.p95)),
                growth,
                ", p95 ".join(ratios),
                timing.note,
            )
        )
    print_table(*rows)


if __name__ == "__main__":
    main()
