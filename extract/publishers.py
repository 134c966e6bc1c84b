"""One key for the many spellings of a publisher: "www.welivesecurity.com", "eset" and "ESET Research"."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from extract.entities.names import name_key

_HOST = re.compile(r"(?:[a-z0-9-]+\.)+[a-z]{2,}")
# The last labels of a host that say nothing of who writes there.
_HOST_ENDING = re.compile(
    r"(\.(blogspot|wordpress|substack|medium|github|gitlab|com?|org|gov|ac|or|go|net))?\.[a-z]+$"
)
_NATIONAL = ("cert", "ncsc", "csirt", "cyber", "gov", "govcert")  # cert.pl is not cert.be
_DECORATION = re.compile(r"^the\s+|(?:[\s,]+(?:labs?|research|blog|inc|ltd|llc|gmbh)\.?)+$")


@lru_cache(maxsize=4096)
def publisher_key(source: str) -> str:
    name = source.strip().lower()
    if name_key(name) in _known():
        return _known()[name_key(name)][0]
    if _HOST.fullmatch(name):
        owner = _HOST_ENDING.sub("", name).rpartition(".")[2]
        name = name[name.rindex(f"{owner}.") :] if owner in _NATIONAL else owner
    key = name_key(_DECORATION.sub("", name)) or name_key(source) or source
    return _known()[key][0] if key in _known() else key


def usual_name(key: str) -> str | None:
    """How a well-known publisher writes its name."""
    return _known()[key][1] if key in _known() else None


@cache
def _known() -> dict[str, tuple[str, str]]:
    table = tomllib.loads(files(__package__).joinpath("publishers.toml").read_text("utf-8"))
    return {name_key(other): (name_key(name), name) for name in table for other in (name, *table[name])}
