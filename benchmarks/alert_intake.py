"""How fast alerts are added and ranked, against opensearch-py's `parallel_bulk` with dynamic mappings.

    python -m benchmarks.alert_intake DATA_FOLDER [--large]

Every run is a new process, timed from outside until its alerts can be searched, so imports count. The
alerts are the real ones in the data folder, repeated on later days. `--large` adds two million instead.
"""

import argparse
import gzip
import json
import resource
import secrets
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from core.settings import Settings, load_settings
from store.client import open_store
from store.connection import client_options

ALERTS = 200_000
LARGE = 2_000_000
MORE = 100
ROUNDS = 3
SOURCES = {"Suricata": "suricata/cptc*.eve.json.gz", "Wazuh": "wazuh/*.alerts.json.gz"}


def repeated(files: list[Path]) -> Iterator[str]:
    """The files' alerts in order of time, again and again, each time a day later."""
    events = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    timed = [
        (datetime.fromisoformat(event.get("timestamp") or event["@timestamp"]), event) for event in events
    ]
    timed.sort(key=lambda pair: pair[0])
    for day in count():
        for moment, event in timed:
            later = event | {"timestamp": (moment + timedelta(days=day)).isoformat(timespec="microseconds")}
            yield json.dumps(later, separators=(",", ":")) + "\n"


def product(settings: Settings, path: Path) -> int:
    from indexer.add import add
    from indexer.readers.source import ReadOptions, sources_at

    return add(open_store(settings), sources_at(path, ReadOptions())).added


def peer(settings: Settings, path: Path) -> int:
    from opensearchpy import OpenSearch, helpers

    client = OpenSearch(**client_options(str(settings.opensearch_url), settings), timeout=120)
    index = f"{settings.index_prefix}.dynamic.v1.0"
    client.indices.create(index=index)
    with path.open() as lines:
        actions = ({"_index": index, "_source": json.loads(line)} for line in lines)
        stored = sum(ok for ok, _ in helpers.parallel_bulk(client, actions, raise_on_error=False))
    client.indices.refresh(index=index)
    return stored


def with_memory(load: Callable[[Settings, Path], int], settings: Settings, path: Path) -> tuple[int, float]:
    stored = load(settings, path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return stored, peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(load: Callable[[Settings, Path], int], settings: Settings, path: Path) -> float:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        start = time.perf_counter()
        stored, megabytes = pool.submit(with_memory, load, settings, path).result()
        seconds = time.perf_counter() - start
    print(f"  {load.__name__:8} {stored:>9,} alerts {seconds:6.1f} s {megabytes:6.0f} MB", flush=True)
    return seconds


def write(path: Path, lines: Iterator[str], size: int) -> Path:
    with path.open("w") as file:
        file.writelines(islice(lines, size))
    return path


def compare(settings: Settings, lines: Iterator[str], size: int, folder: Path) -> None:
    path = write(folder / "alerts.json", lines, size)
    times: dict[object, list[float]] = {peer: [], product: []}
    for _ in range(ROUNDS):
        for load in peer, product:
            times[load].append(run(load, settings, path))
            open_store(settings).indices.delete_all()
    print(f"  {median(times[peer]) / median(times[product]):.2f} times as fast, by the medians")


def main() -> None:
    from store.node.lifecycle import ensure_node

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    settings = load_settings(index_prefix=f"benchmark-{secrets.token_hex(4)}")
    settings = replace(settings, opensearch_url=settings.opensearch_url or ensure_node(settings).url)
    lines = {
        name: repeated(sorted((arguments.data / "alerts").glob(files))) for name, files in SOURCES.items()
    }
    try:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            if arguments.large:
                for size in LARGE, MORE:
                    run(product, settings, write(folder / f"{size}.json", lines["Suricata"], size))
            else:
                for name, size in ("Suricata", ALERTS), ("Wazuh", ALERTS // 2):
                    print(name)
                    compare(settings, lines[name], size, folder)
    finally:
        open_store(settings).indices.delete_all()


if __name__ == "__main__":
    main()
