"""The alert files as tables, and the paper's method done plainly, one row for each alert."""

from pathlib import Path

import numpy as np
import pandas as pd
from hdbscan import HDBSCAN
from sklearn.ensemble import IsolationForest
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler

from core.records.alerts import Alert
from indexer.readers.formats import read_file
from indexer.readers.source import ReadOptions, sources_at, unpack

BENIGN = "-"
MIN_CLUSTER_SIZE = 18
SEED = 42


def scenario(data: Path, name: str) -> pd.DataFrame:
    """One AIT-ADS scenario, with the levels of its rules and the true attack `step` of each alert."""
    folder = data / "alerts/wazuh"
    levels = pd.read_csv(folder / "ait_ads_rule_levels.csv.gz", index_col="name")["level"]
    alerts = pd.read_csv(
        folder / f"ait_ads_{name}.csv.gz", usecols=["time", "name", "ip", "host", "event_label"]
    )
    alerts = alerts.rename(columns={"name": "description", "event_label": "step"})
    return alerts.assign(level=alerts["description"].map(levels).fillna(3).astype(int))


def samples(data: Path, size: int) -> dict[str, pd.DataFrame]:
    """Three different sets of at most `size` alerts: description, level, groups and techniques."""
    tables = {
        "AIT-ADS santos": scenario(data, "santos").assign(
            groups=lambda t: [()] * len(t), techniques=lambda t: t["groups"]
        ),
        "Wazuh, Azure lab": _read(data, "wazuh/azure_lab_flat.csv.gz"),
        "Suricata, CPTC": _read(data, "suricata/cptc2017_team[46].eve.json.gz"),
    }
    columns = ["description", "level", "groups", "techniques"]
    return {
        name: table[columns].sample(min(size, len(table)), random_state=SEED, ignore_index=True)
        for name, table in tables.items()
    }


def _read(data: Path, pattern: str) -> pd.DataFrame:
    sources = (s for path in sorted((data / "alerts").glob(pattern)) for s in sources_at(path, ReadOptions()))
    items = (item for source in sources for file in unpack(source) for item in read_file(file))
    rows = [(a.description, a.level, a.groups, a.techniques) for a in items if isinstance(a, Alert)]
    return pd.DataFrame(rows, columns=["description", "level", "groups", "techniques"])


def plain_features(alerts: pd.DataFrame, embeddings: np.ndarray) -> np.ndarray:
    frequency = alerts.groupby("description")["level"].transform("size")
    numbers = StandardScaler().fit_transform(np.column_stack([embeddings, alerts["level"], frequency]))
    return np.hstack([numbers, MultiLabelBinarizer().fit_transform(alerts["groups"] + alerts["techniques"])])


def plain_method(features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each alert's cluster and its priority P, with W = 1."""
    clusters = HDBSCAN(MIN_CLUSTER_SIZE).fit_predict(features)
    anomaly = -IsolationForest(random_state=SEED).fit(features).score_samples(features)
    return clusters, anomaly / np.bincount(clusters + 1)[clusters + 1]
