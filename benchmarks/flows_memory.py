"""Peak memory and time of `threatsift add` on 1.7 million flows, and of reading the result.

It writes a 1.1 GB file to the temporary folder, and uses a collection of its own, which it deletes.

python -m benchmarks.flows_memory DATA_FOLDER [FLOWS]
"""

import csv
import gzip
import os
import random
import secrets
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from core.settings import load_settings
from search.find import find
from search.flows.clusters import get_cluster, list_clusters
from search.results import SearchRequest
from store.client import open_store

NOISY = ("Flow Duration", "Flow IAT Mean", "Fwd Packets/s", "Bwd Packets/s")


def write_flows(sample: Path, path: Path, size: int) -> None:
    """Without pandas: a child's peak memory starts from its parent's."""
    with gzip.open(sample, "rt") as text:
        header, *lines = text.read().splitlines()
    noisy, dice = [header.split(",").index(name) for name in NOISY], random.Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header.split(","))
        for line in dice.choices(lines, k=size):
            cells = line.split(",")
            for place in noisy:
                cells[place] = f"{float(cells[place]) * dice.gauss(1, 0.1):.6f}"
            writer.writerow(cells)


def main(data: str, size: str = "1700000") -> None:
    prefix = f"benchmark-{secrets.token_hex(4)}"
    store = open_store(load_settings(index_prefix=prefix))
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "flows.csv"
            write_flows(Path(data) / "alerts/flows/cic2017_improved.csv.gz", path, int(size))
            start = time.perf_counter()
            command = [sys.executable, "-m", "cli", "add", str(path)]
            adding = subprocess.Popen(command, env=os.environ | {"THREATSIFT_INDEX_PREFIX": prefix})
            _, status, usage = os.wait4(adding.pid, 0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"add: status {status}, {time.perf_counter() - start:.0f} s "
            f"({usage.ru_utime + usage.ru_stime:.0f} s of Python CPU), peak memory {peak / 1e6:,.0f} MB"
        )
        found = list_clusters(store)
        print(found.reduction)
        largest = found.clusters[0]
        for name, work in {
            "list of clusters": lambda: list_clusters(store),
            "largest cluster": lambda: get_cluster(store, largest.id),
            "search in it": lambda: find(store, SearchRequest(largest.query, "alerts")),
            "search for rare flows": lambda: find(store, SearchRequest("pattern:none", "alerts")),
        }.items():
            start = time.perf_counter()
            work()
            print(f"{name}: {1000 * (time.perf_counter() - start):.0f} ms")
    finally:
        store.indices.delete_all()


if __name__ == "__main__":
    main(*sys.argv[1:])
