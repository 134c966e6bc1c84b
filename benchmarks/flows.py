"""Accuracy per flow: each cluster takes its commonest label, and every flow counts.

python -m benchmarks.flows DATA_FOLDER
"""

import sys

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans

from benchmarks.flows_data import (
    MAIN_FILE,
    SETTINGS,
    Flows,
    accuracy,
    flow_folder,
    load,
    majority,
    product_clusters,
    qcut_bins,
)
from indexer.flows.patterns import UNCOVERED

SEED = 7  # the product's default
OTHER_SEEDS = range(5)


def peer_clusters(flows: Flows) -> np.ndarray:
    return KMeans(SETTINGS.flow_clusters, n_init=1, random_state=SEED).fit_predict(qcut_bins(flows))


def summary(flows: Flows) -> dict[str, object]:
    patterns, clusters = product_clusters(flows, flows, SEED)
    right = pd.Series(majority(clusters, flows.labels) == flows.labels)
    seeds = [accuracy(product_clusters(flows, flows, seed)[1], flows.labels) for seed in OTHER_SEEDS]
    return {
        "flows": len(right),
        "features": int(flows.features.notna().any().sum()),
        "clusters": len(set(clusters)),
        "accuracy": right.mean(),
        "other seeds": f"{min(seeds):.4f} to {max(seeds):.4f}",
        "mean recall": right.groupby(flows.labels).mean().mean(),
        "rare": (patterns == UNCOVERED).mean(),
        "KMeans on bins": accuracy(peer_clusters(flows), flows.labels),
    }


def by_class(flows: Flows) -> pd.DataFrame:
    patterns, clusters = product_clusters(flows, flows, SEED)
    groups = pd.DataFrame(
        {
            "recall": majority(clusters, flows.labels) == flows.labels,
            "marked rare": patterns == UNCOVERED,
            "KMeans on bins": majority(peer_clusters(flows), flows.labels) == flows.labels,
        }
    ).groupby(flows.labels)
    return groups.mean().assign(flows=groups.size()).sort_values("flows", ascending=False)


def held_out(flows: Flows) -> list[float]:
    """Fitted on one half; the other half is assigned by that model, and scored."""
    scores = []
    for seed in OTHER_SEEDS:
        old, new = map(
            flows.take, np.array_split(np.random.default_rng(seed).permutation(len(flows.labels)), 2)
        )
        scores.append(accuracy(product_clusters(old, new, seed)[1], new.labels))
    return scores


def main(data: str) -> None:
    files = {path.name: load(path) for path in sorted(flow_folder(data).iterdir())}
    table = pd.DataFrame.from_dict({name: summary(flows) for name, flows in files.items()}, orient="index")
    print(table.round(4).to_string())
    scores = held_out(files[MAIN_FILE])
    print(f"\nNew flows under a stored model: {np.mean(scores):.4f} ({min(scores):.4f} to {max(scores):.4f})")
    for name, flows in files.items():
        if name == MAIN_FILE or "2018" in name:
            print(f"\n{name}\n{by_class(flows).round(3).to_string()}")


if __name__ == "__main__":
    main(sys.argv[1])
