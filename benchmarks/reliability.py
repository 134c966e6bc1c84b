"""Correctness and timeliness of the paper's hash tweets, against the figures in its own table.

Its MalwareBazaar look-ups are loaded as a feed; which side was first is left to threatsift.

python -m benchmarks.reliability DATA_FOLDER
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.harness import print_table, scratch_store
from core.records.indicators import Claim
from extract.indicators.values import normalise
from indexer.add import AddJob
from indexer.readers.source import ReadOptions, Source
from search.posts.reliability import reliability


def main():
    path = Path(sys.argv[1], "intel/posts/optima_hash_tweets_2021.csv.gz")
    table = pd.read_csv(path).sort_values("tweet_date")
    table = table[~table.ioc_value.str.lower().duplicated()]
    listed = table[table.mb_status == "Malicious"]
    feed = [
        Claim(*normalise(value), "MalwareBazaar", first_seen=seen.to_pydatetime(), public=True)
        for value, seen in zip(listed.ioc_value, pd.to_datetime(listed.mb_first_seen, utc=True), strict=True)
    ]
    with scratch_store() as store:
        with AddJob(store) as job:
            job.add_file(Source.from_path(path, ReadOptions()))
            job.add_items(Source.from_bytes("MalwareBazaar", b""), feed)
        figures = reliability(store)
    hashes = sum(record.indicators for record in figures.by_type if record.name in ("md5", "sha1", "sha256"))
    overall = figures.overall
    print_table(
        ("", "Distinct hashes", "Confirmed", "Posted first", "Confirmed, from bots"),
        ("The paper's table", len(table), len(listed), (listed.first_report == "Twitter").sum(), ""),
        ("threatsift", hashes, overall.correctness.count, overall.timeliness.count, figures.from_bots.count),
    )


if __name__ == "__main__":
    main()
