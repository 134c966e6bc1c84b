"""How well the queue puts attacks on top, and how fast alerts are analysed.

    python -m benchmarks.triage DATA_FOLDER [--part queue|replay|sweeps|speed] [--scenario NAME]

The alerts go through `add` without their labels, and the queue is read as `triage` gives it.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import scratch_store
from benchmarks.triage_data import (
    BENIGN,
    MIN_CLUSTER_SIZE,
    SEED,
    plain_features,
    plain_method,
    samples,
    scenario,
)
from core.records.cells import profile_of, template
from core.settings import load_settings
from indexer.add import add
from indexer.alerts.embeddings import BATCH, embed
from indexer.alerts.model import AlertModel, cluster_ids
from indexer.alerts.priority import base_priority
from indexer.readers.source import ReadOptions, Source, sources_at
from search.triage.queue import queue
from store.client import Store
from store.triage import read_profiles

TUNED_ON = ("russellmitchell", "santos", "fox", "shaw", "wheeler")
HELD_OUT = ("harrison",)
GAP = 600
DAY = 86_400
Reading = list[list[str]]  # for each of the first 10 incidents, the true steps of its first 5 bursts


def true_bursts(alerts: pd.DataFrame) -> pd.DataFrame:
    alerts = alerts.sort_values(["description", "host", "time"])
    starts = ~(alerts.groupby(["description", "host"])["time"].diff() <= GAP)
    return alerts.groupby(starts.cumsum()).agg(
        description=("description", "first"),
        host=("host", "first"),
        level=("level", "first"),
        first=("time", "min"),
        last=("time", "max"),
        step=("step", lambda steps: steps.mode()[0]),
    )


def read_baseline(bursts: pd.DataFrame, score: pd.Series) -> Reading:
    """The best burst left, with all others on its host within 30 minutes, is an incident."""
    left, reading = bursts.loc[score.sort_values(ascending=False, kind="stable").index], []
    while len(left) and len(reading) < 10:
        best = left.iloc[0]
        near = (left["host"] == best["host"]) & ((left["first"] - best["first"]).abs() <= 1800)
        reading.append(list(left["step"][near][:5]))
        left = left[~near]
    return reading


def read_queue(store: Store, bursts: pd.DataFrame) -> Reading:
    steps = bursts.set_index(["description", "host", "first"])["step"]
    return [
        [steps[burst.description, burst.host, burst.first_seen.timestamp()] for burst in incident.bursts[:5]]
        for incident in queue(store, size=10).incidents
    ]


def scores(reading: Reading, alerts: pd.DataFrame) -> dict[str, object]:
    steps = set(alerts["step"]) - {BENIGN}
    missed = steps - {step for incident in reading for step in incident}
    attacks = np.mean([set(incident) != {BENIGN} for incident in reading[:5]])
    return {
        "attacks in first 5": attacks,
        "steps reached": 1 - len(missed) / len(steps),
        "missed": " ".join(sorted(missed)),
    }


def queue_quality(data: Path, names: list[str], replay: bool) -> None:
    rows = {}
    for name in names:
        alerts = scenario(data, name)
        bursts = true_bursts(alerts)
        with scratch_store() as store:
            days = alerts["time"] // DAY
            for part, batch in alerts.groupby(days if replay else days * 0):
                content = batch.drop(columns="step").to_csv(index=False).encode()
                add(store, [Source.from_bytes(f"{name}-{part}.csv", content, ReadOptions())])
                if replay:
                    best = queue(
                        store, f"time:{pd.Timestamp(part * DAY, unit='s'):%Y-%m-%d}", size=1
                    ).incidents[0]
                    steps = " ".join(sorted(set(batch["step"]) - {BENIGN}))
                    print(
                        f"{name}, day {part - days.min() + 1}: highest priority {best.priority:3.0f}  {steps}"
                    )
            readings = {"threatsift": read_queue(store, bursts)}
            base = {profile.description: profile.priority for profile in read_profiles(store).values()}
        if not replay:
            readings["rule level"] = read_baseline(bursts, bursts["level"])
            readings["paper's P"] = read_baseline(bursts, bursts["description"].map(base))
            anywhere, here = (
                bursts.groupby(key)["level"].transform("size")
                for key in ("description", ["description", "host"])
            )
            readings["rarity"] = read_baseline(bursts, -anywhere * here)
        for method, reading in readings.items():
            rows[method, "held out" if name in HELD_OUT else "tuned on", name] = scores(reading, alerts)
    table = pd.DataFrame.from_dict(rows, "index").sort_index()
    print(table.loc["threatsift"].round(2).to_string())
    print(table.drop(columns="missed").groupby(level=[0, 1]).mean().round(3).to_string())


def sweeps(data: Path) -> None:
    for path in sorted((data / "alerts/suricata").glob("cptc*")):
        with scratch_store() as store:
            add(store, sources_at(path, ReadOptions()))
            found = queue(store, size=1000)
        bursts = sum(incident.burst_count for incident in found.incidents)
        print(f"{path.name:32} {found.alerts:6,} alerts {bursts:6,} bursts {found.total:4} incidents")


def on_distinct_rows(alerts: pd.DataFrame) -> pd.Series:
    """The product's steps, from alerts to their clusters and base priorities."""
    kinds = alerts.groupby(list(alerts.columns), sort=False)
    profiles = kinds.size().rename("count").reset_index()
    ids = [profile_of(*kind) for kind in profiles[list(alerts.columns)].itertuples(index=False)]
    profiles = profiles.assign(description=profiles["description"].map(template), cluster="", weight=1.0)
    profiles = profiles.groupby(ids).agg(dict.fromkeys(profiles.columns, "first") | {"count": "sum"})
    embeddings = embed(list(profiles["description"]), load_settings())
    profiles = profiles.join(
        AlertModel.fit(profiles, embeddings, MIN_CLUSTER_SIZE, SEED).place(profiles, embeddings)
    )
    profiles["cluster"] = cluster_ids(profiles, MIN_CLUSTER_SIZE)
    profiles["priority"] = base_priority(profiles)
    return profiles["cluster"][np.array(ids)[kinds.ngroup()]]


def on_every_alert(alerts: pd.DataFrame) -> np.ndarray:
    return plain_method(plain_features(alerts, embed(list(alerts["description"]), load_settings())))[0]


def timed(method: Callable[[pd.DataFrame], object], alerts: pd.DataFrame) -> tuple[object, float]:
    start = time.perf_counter()
    return method(alerts), time.perf_counter() - start


def speed(data: Path) -> None:
    for name, alerts in samples(data, 10_000).items():
        on_distinct_rows(alerts[:BATCH])  # neither side pays for imports or for loading the model
        ours, our_time = timed(on_distinct_rows, alerts)
        plain, plain_time = timed(on_every_alert, alerts)
        print(
            f"{name:18} {len(alerts):6,} alerts, {alerts['description'].nunique():3} descriptions: "
            f"plain {plain_time:5.1f} s, threatsift {our_time:.2f} s, "
            f"{plain_time / our_time:4.0f} times as fast, ARI {adjusted_rand_score(plain, ours):.3f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", action="append", choices=["queue", "replay", "sweeps", "speed"])
    parser.add_argument("--scenario", action="append", choices=TUNED_ON + HELD_OUT)
    arguments = parser.parse_args()
    names = arguments.scenario or [*TUNED_ON, *HELD_OUT]
    parts = {
        "queue": lambda: queue_quality(arguments.data, names, replay=False),
        "replay": lambda: queue_quality(arguments.data, names, replay=True),
        "sweeps": lambda: sweeps(arguments.data),
        "speed": lambda: speed(arguments.data),
    }
    for part in arguments.part or parts:
        print(f"\n## {part}")
        parts[part]()


if __name__ == "__main__":
    main()
