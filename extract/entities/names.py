"""How names are folded, so that two spellings of one name compare equal."""

import re
import unicodedata

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


def name_key(name: str) -> str:
    """The form shared by "APT 28", "apt28" and "APT-28": no case, accents or separators."""
    if not name.isascii():
        name = unicodedata.normalize("NFKD", name)
    return _NOT_ALPHANUMERIC.sub("", name.casefold())
