"""The paper's comparison of miners and clusterers, scored its way and per flow. Needs pyfim.

Its way: patterns with no label over 75% are dropped, and the rest are scored as items.
Per flow: a flow goes with its narrowest pattern, and the uncovered flows are one more cluster.

python -m benchmarks.flows_paper DATA_FOLDER
"""

import math
import sys
from dataclasses import dataclass

import fim
import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN, KMeans
from sklearn.metrics import f1_score, silhouette_score

from benchmarks.flows_data import (
    MAIN_FILE,
    SETTINGS,
    Flows,
    accuracy,
    as_patterns,
    as_transactions,
    flow_folder,
    load,
    majority,
    product_clusters,
    qcut_bins,
)
from core.records.flows import FEATURES
from indexer.flows.bins import distinct_rows
from indexer.flows.patterns import UNCOVERED, WILDCARD, first_covering, narrowest_first

SEED = 7
PURE = 0.75
SUPPORTS = (0.1, 0.01, 0.001, 0.0001)
MINERS = {"closed (as CHARM)": "c", "maximal (as FPMax)": "m"}
CLUSTERERS = {
    **{f"KMeans, k={k}": KMeans(k, n_init=1, random_state=SEED) for k in (15, 30, 45)},
    **{f"DBSCAN, eps={eps}": DBSCAN(eps, algorithm="brute") for eps in (0.25, 0.5, 0.75, 1.0)},
}


@dataclass
class Mined:
    patterns: np.ndarray
    of_flow: np.ndarray
    labels: np.ndarray  # each pattern's commonest
    is_pure: np.ndarray


def mined(flows: Flows, target: str, support: float) -> Mined:
    rows, counts, row_of = distinct_rows(qcut_bins(flows), np.ones(len(flows.labels), int))
    itemsets = fim.fpgrowth(
        as_transactions(rows, counts),
        target=target,
        supp=-math.ceil(support * len(row_of)),
        zmin=len(FEATURES) - SETTINGS.flow_wildcards,
    )
    patterns = narrowest_first(as_patterns(itemsets, WILDCARD), np.array([count for _, count in itemsets]))
    by_label = pd.crosstab(row_of, flows.labels)
    row_labels, columns = by_label.to_numpy(), np.ascontiguousarray(rows.T)
    covers = (((columns == p[:, None]) | (p[:, None] == WILDCARD)).all(axis=0) for p in patterns)
    totals = np.array([row_labels[covered].sum(axis=0) for covered in covers]).reshape(-1, by_label.shape[1])
    return Mined(
        patterns,
        first_covering(patterns, rows)[row_of],
        by_label.columns.to_numpy()[totals.argmax(axis=1)],
        totals.max(axis=1) > PURE * totals.sum(axis=1),
    )


def compare_miners(flows: Flows) -> pd.DataFrame:
    rows = {}
    for name, target in MINERS.items():
        for support in SUPPORTS:
            found = mined(flows, target, support)
            rows[name, f"{support:.2%}"] = {
                "patterns": len(found.patterns),
                "pure": int(found.is_pure.sum()),
                "classes with a pattern": len(set(found.labels[found.is_pure])),
                "flows covered": (found.of_flow != UNCOVERED).mean(),
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def compare_clusterers(flows: Flows) -> pd.DataFrame:
    rows = {}
    for miner, target in MINERS.items():
        found = mined(flows, target, SETTINGS.flow_support)
        points = np.where(found.patterns == WILDCARD, -1, found.patterns.astype(np.float32)) / 10
        pure, labels = points[found.is_pure], found.labels[found.is_pure]
        for name, clusterer in CLUSTERERS.items():
            kept, every = clusterer.fit_predict(pure), clusterer.fit_predict(points)
            rows[miner, name] = {
                "clusters": len(set(every)),
                "silhouette": _silhouette(pure, kept),
                "accuracy, paper's way": accuracy(kept, labels),
                "F1, paper's way": f1_score(labels, majority(kept, labels), average="weighted"),
                "accuracy per flow": accuracy(np.r_[every, -2][found.of_flow], flows.labels),
            }
    rows["threatsift", ""] = _product_scores(flows)
    return pd.DataFrame.from_dict(rows, orient="index")


def _product_scores(flows: Flows) -> dict[str, float]:
    patterns, clusters = product_clusters(flows, flows, SEED)
    covered = patterns != UNCOVERED
    shares = pd.crosstab(patterns[covered], flows.labels[covered], normalize="index")
    labels = shares[shares.max(axis=1) > PURE].idxmax(axis=1)
    kept = pd.Series(clusters).groupby(patterns).first()[labels.index].to_numpy()
    return {
        "clusters": len(set(clusters)),
        "accuracy, paper's way": accuracy(kept, labels.to_numpy()),
        "F1, paper's way": f1_score(labels, majority(kept, labels.to_numpy()), average="weighted"),
        "accuracy per flow": accuracy(clusters, flows.labels),
    }


def _silhouette(points: np.ndarray, clusters: np.ndarray) -> float:
    sample = np.random.default_rng(SEED).permutation(len(points))[:3000]
    return silhouette_score(points[sample], clusters[sample]) if len(set(clusters[sample])) > 1 else math.nan


if __name__ == "__main__":
    labelled = load(flow_folder(sys.argv[1]) / MAIN_FILE)
    for compare in compare_miners, compare_clusterers:
        print(compare(labelled).round(3).to_string(), end="\n\n")
