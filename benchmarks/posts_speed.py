"""The whole `add` of 100,000 posts, against iocextract alone on their texts.

python -m benchmarks.posts_speed DATA_FOLDER [--posts N]
"""

import argparse
import hashlib
import random
import re
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import iocextract
import orjson

from benchmarks.harness import print_table, run_command, scratch_store
from benchmarks.relevance_data import posts_in

FILES = "optima_hash_tweets_2021.csv.gz", "msexchange_train_full.csv.gz", "msexchange_dev_full.csv.gz"
ACCOUNTS = 5_000
BASELINE_SAMPLE = 20_000  # iocextract takes each post alone, so its time is scaled up from these


def made_posts(intel, count):
    """Real texts with new hashes and addresses, so that none folds and no indicator repeats."""
    chance = random.Random(7)
    texts = [post.text for name in FILES for post in posts_in(intel / "posts" / name)]
    start = datetime(2021, 1, 1, tzinfo=UTC)
    for number in range(count):
        text = re.sub(
            r"\b[0-9a-fA-F]{32,64}\b",
            lambda old: hashlib.sha256(chance.randbytes(8)).hexdigest()[: len(old[0])],
            chance.choice(texts),
        )
        text = re.sub(r"(?<=\d\.)\d+\.\d+\.\d+", lambda _: ".".join(map(str, chance.randbytes(3))), text)
        account = int(ACCOUNTS * chance.random() ** 3)  # a few accounts post most
        yield {
            "id_str": str(10**18 + number),
            "created_at": f"{start + timedelta(minutes=3 * number):%a %b %d %H:%M:%S +0000 %Y}",
            "full_text": f"{text} {number}",
            "user": {"screen_name": f"user{account}", "followers_count": account, "friends_count": 100},
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--posts", type=int, default=100_000)
    arguments = parser.parse_args()
    posts = list(made_posts(arguments.data / "intel", arguments.posts))

    sample = posts[:BASELINE_SAMPLE]
    start = time.perf_counter()
    for post in sample:
        list(iocextract.extract_iocs(post["full_text"], refang=True))
    baseline = (time.perf_counter() - start) * len(posts) / len(sample)

    with scratch_store() as store, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "posts.jsonl")
        path.write_bytes(b"\n".join(map(orjson.dumps, posts)))
        run = run_command(store, "add", path)
        print(", ".join(f"{store.count(index):,} {index}" for index in ("posts", "iocs", "accounts")))
    print_table(
        ("", "Seconds", "Speed", "Peak MB"),
        ("iocextract alone", baseline, "1x", ""),
        ("threatsift add", run.seconds, f"{baseline / run.seconds:.1f}x", run.peak_bytes // 2**20),
    )


if __name__ == "__main__":
    main()
