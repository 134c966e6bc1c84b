"""Like alerts on one asset, with no gap over ten minutes, are a burst."""

import numpy as np
import pandas as pd

from core.records.cells import CELL_MILLISECONDS, FLOW_PREFIX, PROFILE_LENGTH, SERIES_LENGTH

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def fold_bursts(cells: pd.DataFrame) -> pd.DataFrame:
    """One row for each burst, by series and then by time. Its `cell` is its first one."""
    cells = cells.sort_values("cell", ignore_index=True)
    series = cells["cell"].str[:SERIES_LENGTH]
    starts = (series != series.shift()) | (cells["first"] - cells["last"].shift() > CELL_MILLISECONDS)
    runs = cells.assign(series=series).groupby(starts.cumsum() - 1)
    bursts = runs.agg(
        cell=("cell", "first"),
        series=("series", "first"),
        asset=("asset", "first"),
        first=("first", "min"),
        last=("last", "max"),
        count=("count", "sum"),
        rare=("rare", "sum"),
        evidence=("evidence", "max"),
    )
    busiest = cells.loc[runs["count"].idxmax()]
    bursts["peer"], bursts["inbound"] = busiest["peer"].to_numpy(), busiest["inbound"].to_numpy()
    bursts["profile"] = bursts["series"].str[:PROFILE_LENGTH]
    bursts["is_flow"] = bursts["profile"].str.startswith(FLOW_PREFIX)
    return bursts


def chains(owner: pd.Series, first: pd.Series, last: pd.Series, gap: int) -> pd.Series:
    """Number the runs of each owner's time spans that follow one another within `gap`."""
    spans = pd.DataFrame({"owner": pd.factorize(owner)[0], "first": first, "last": last})
    spans = spans.sort_values(["owner", "first"])
    reached = spans.groupby("owner")["last"].cummax().shift()
    starts = (spans["owner"] != spans["owner"].shift()) | (spans["first"] - reached > gap)
    return starts.cumsum().reindex(owner.index)


def sum_nearby(owner: pd.Series, time: pd.Series, values: pd.Series, back: int, ahead: int) -> pd.Series:
    """For each row, the sum of `values` over its owner's rows from `back` before it to `ahead` after it."""
    seconds, back, ahead = (time - time.min()).to_numpy() // 1000, back // 1000, ahead // 1000
    place = pd.factorize(owner)[0] * (seconds.max() + back + ahead + 1) + seconds  # owners never overlap
    order = np.argsort(place)
    place = place[order]
    running = np.concatenate([[0], np.cumsum(values.to_numpy()[order])])
    sums = np.empty(len(place))
    sums[order] = (
        running[place.searchsorted(place + ahead, "right")] - running[place.searchsorted(place - back)]
    )
    return pd.Series(sums, owner.index)
