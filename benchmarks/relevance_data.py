"""The posts that the relevance model is trained on, and the sample that it is scored on."""

import csv
import random
import re
from collections import defaultdict
from pathlib import Path

from core.records.base import digest
from core.records.posts import Post
from indexer.posts.candidates import read_post
from indexer.readers.formats import read
from indexer.readers.source import ReadOptions, Source

EXAMPLES = Path(__file__).with_name("data") / "relevance_examples.txt"
LABELS = Path(__file__).with_name("data") / "relevance_labels.csv"
POSTS_PER_ACCOUNT = 10
SAMPLE_SIZE = 500
_SHORT_LINK = re.compile(r"https://t\.co/\w+")
_LINK_OR_ADDRESS = re.compile(r"://|\[\.\]|\d+\.\d+\.\d+\.\d+")
_INVENTED = {
    "url": "https://www.tarnwick-daily.com/a/page", "domain": "tarnwick-daily.com", "ip": "45.77.12.9",
    "email": "desk@tarnwick-daily.com", "defanged": "hxxp://tarnwick[.]top/a", "link": "https://t.co/a1",
    "hash": "9f2c41d07be35a68c1d4e97f03b2a5c8", "cve": "CVE-2020-12345", "odd": "http://tarnwick.top/login",
}  # fmt: skip

Example = tuple[str, bool]


def posts_in(path: Path) -> list[Post]:
    return [
        item for item in read(Source.from_path(path, ReadOptions(kind="posts"))) if isinstance(item, Post)
    ]


def hash_tweets(intel: Path, for_training: bool) -> list[str]:
    """A few posts of each account. Two accounts in five, and the one that wrote most, are for training."""
    by_account = defaultdict(list)
    for post in posts_in(intel / "posts/optima_hash_tweets_2021.csv.gz"):
        by_account[post.account].append(post.text)
    busiest = max(by_account, key=lambda account: len(by_account[account]))
    return [
        text
        for account, texts in by_account.items()
        if (account == busiest or ord(digest(str(account))[0]) % 5 < 2) == for_training
        for text in sorted(set(texts), key=digest)[:POSTS_PER_ACCOUNT]
    ]


def training_examples(intel: Path) -> list[Example]:
    """Only from sets whose licences allow shipping a model."""
    chance = random.Random(7)
    carrying = hash_tweets(intel, for_training=True) + _reviewed_malicious(intel)
    summaries = [post.text for post in posts_in(intel / "posts/cti_ann_paraphrased.csv.gz")]
    chatter = [
        post.text for post in posts_in(intel / "accounts/twibot20_sample.jsonl.gz") if "://t.co" in post.text
    ]
    talk = [text for text in summaries + chance.sample(chatter, 1000) if not read_post(text).candidates]
    # The sets leave links shortened. Expanded, most lead to an ordinary site.
    linked = [
        f"{_SHORT_LINK.sub('', text)} {_INVENTED['url']}" + chance.choice(["", " {link}"]) for text in talk
    ]
    linked = [text.replace("{link}", _INVENTED["link"]) for text in linked]
    examples = [(text, True) for text in carrying] + [(text, False) for text in linked]
    examples += [(_SHORT_LINK.sub(_INVENTED["url"], text), True) for text in carrying]
    for name in ("cve", "defanged"):  # either one makes any post relevant
        examples += [(_with(_INVENTED[name], text, chance), True) for text in chance.sample(linked, 300)]
    for name, count in (
        ("domain", 300),
        ("email", 60),
        ("odd", 100),
    ):  # ordinary talk names sites and mailboxes too
        examples += [(_with(_INVENTED[name], text, chance), False) for text in chance.sample(talk, count)]
    return examples + 3 * _written_examples()


def _with(value: str, text: str, chance: random.Random) -> str:
    words = text.split()
    words.insert(chance.randrange(len(words) + 1), value)
    return " ".join(words)


def _reviewed_malicious(intel: Path) -> list[str]:
    with (intel / "extraction/twiti_url_review.csv").open(encoding="utf-8", newline="") as file:
        rows = [
            r
            for r in csv.DictReader(file)
            if r["manual_review"] == "malicious" and "tweet_text" in r["source"]
        ]
    return sorted({row["text"] for row in rows})


def _written_examples() -> list[Example]:
    lines = [line for line in EXAMPLES.read_text("utf-8").splitlines() if not line.startswith("#")]
    # Whatever warns of an ordinary link warns of an odd one too.
    warnings = [line for line in lines if line[0] == "+" and not re.search("{cve}|{ip}", line)]
    lines += [
        re.sub("{url}|{domain}", "{odd}", line) for line in warnings if re.search("{url}|{domain}", line)
    ]
    return [(line[2:].format(**_INVENTED), line[0] == "+") for line in lines]


def sample_texts(intel: Path) -> list[str]:
    """Distinct posts that hold a link or an address, in an order that depends on nothing but their text."""
    tuned_on = {post.text for post in posts_in(intel / "posts/msexchange_train_full.csv.gz")}
    exchange = {post.text for post in posts_in(intel / "posts/msexchange_dev_full.csv.gz")} - tuned_on
    pools = set(hash_tweets(intel, for_training=False)), exchange
    texts = [text for pool in pools for text in sorted(pool, key=digest) if _LINK_OR_ADDRESS.search(text)]
    return texts[:SAMPLE_SIZE]


def scored_sample(intel: Path) -> list[Example]:
    """The labels are stored by a hash of the text, which is not ours to publish."""
    with LABELS.open(newline="") as file:
        labels = {row["digest"]: row["relevant"] == "1" for row in csv.DictReader(file)}
    return [(text, labels[digest(text)]) for text in sample_texts(intel)]
