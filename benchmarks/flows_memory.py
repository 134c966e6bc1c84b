"""Peak memory and time of `threatsift add` on 1.7 million flows, and of reading the result.

It writes a 1.1 GB file to the temporary folder, and uses a collection of its own, which it deletes.

python -m benchmarks.flows_memory DATA_FOLDER [FLOWS]
"""

import csv
import gzip
import random
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.flows_data import LARGE, MAIN_FILE, flow_folder
from benchmarks.harness import print_table, run_command, scratch_store
from search.find import find
from search.flows.clusters import get_cluster, list_clusters
from search.results import SearchRequest

NOISY = ("Flow Duration", "Flow IAT Mean", "Fwd Packets/s", "Bwd Packets/s")


def write_flows(sample: Path, path: Path, size: int) -> None:
    """Resampled, with 10% noise on the timing columns."""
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


def main(data: str, size: int = LARGE) -> None:
    with scratch_store() as store, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "flows.csv"
        write_flows(flow_folder(data) / MAIN_FILE, path, size)
        rows = []
        for arguments in ("add", path), ("analyze", "flows"):
            run = run_command(store, *arguments)
            rows.append((arguments[0], f"{run.seconds:.0f} s", f"{run.peak_bytes / 1e6:,.0f} MB"))
        found = list_clusters(store)
        largest = found.clusters[0]
        for name, work in {
            "list of clusters": lambda: list_clusters(store),
            "largest cluster": lambda: get_cluster(store, largest.id),
            "search in it": lambda: find(store, SearchRequest(largest.query, "alerts")),
            "search for rare flows": lambda: find(store, SearchRequest("pattern:none", "alerts")),
        }.items():
            start = time.perf_counter()
            work()
            rows.append((name, f"{1000 * (time.perf_counter() - start):.0f} ms", ""))
    print(found.reduction)
    print_table(("", "Time", "Peak memory"), *rows)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
