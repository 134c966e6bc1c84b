"""Mining 1.7 million flows, against pyfim. Both get the distinct rows with their counts.

python -m benchmarks.flows_mining DATA_FOLDER
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import fim
import numpy as np

from benchmarks.flows_data import (
    MAIN_FILE,
    SETTINGS,
    accuracy,
    as_patterns,
    as_transactions,
    enlarged,
    flow_folder,
    load,
    product_clusters,
    qcut_bins,
)
from core.records.flows import FEATURES
from indexer.flows.bins import binned, distinct_rows, fit_bins
from indexer.flows.model import support_for
from indexer.flows.patterns import WILDCARD, mine

REPEATS = 3


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the least CPU time of several runs."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def compare(name: str, bins: np.ndarray) -> None:
    rows, counts, _ = distinct_rows(bins, np.ones(len(bins), int))
    support, wildcards = support_for(len(bins), SETTINGS), SETTINGS.flow_wildcards
    transactions = as_transactions(rows, counts)
    (patterns, supports), ours = timed(lambda: mine(rows, counts, support, wildcards))
    itemsets, theirs = timed(
        lambda: fim.fpgrowth(transactions, target="c", supp=-support, zmin=len(FEATURES) - wildcards)
    )
    expected = zip(map(bytes, as_patterns(itemsets, WILDCARD)), (flows for _, flows in itemsets), strict=True)
    is_identical = sorted(zip(map(bytes, patterns), supports.tolist(), strict=True)) == sorted(expected)
    print(
        f"{name}: {len(rows):,} distinct rows, {len(patterns):,} patterns, identical: {is_identical}; "
        f"threatsift {ours:.2f} s, pyfim {theirs:.2f} s, {theirs / ours:.1f}x"
    )


def main(data: str) -> None:
    flows = enlarged(load(flow_folder(data) / MAIN_FILE))
    compare("qcut bins", qcut_bins(flows))
    table = fit_bins(flows.levels, np.ones(len(flows.levels)), SETTINGS.flow_bins)
    compare("threatsift's bins", binned(table, flows.levels))
    print(
        f"Accuracy per flow at this size: {accuracy(product_clusters(flows, flows, 7)[1], flows.labels):.4f}"
    )


if __name__ == "__main__":
    main(sys.argv[1])
