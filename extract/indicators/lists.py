"""The MISP warning lists, read one at a time: all of them together take seconds and 600 MB."""

from functools import cache

import orjson

from extract.packages import package_folder


def warning_list(name: str) -> list[str]:
    path = package_folder("pymispwarninglists") / "data/misp-warninglists/lists" / name / "list.json"
    return orjson.loads(path.read_bytes())["list"]


@cache
def top_level_domains() -> frozenset[str]:
    return frozenset(name.lower() for name in warning_list("tlds")) | {
        "onion",
        "bit",
        "bazar",
        "i2p",
        "example",
    }


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
