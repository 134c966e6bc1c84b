"""Text in lower case with blanks for punctuation, each character staying at its offset."""

import re
import unicodedata
from functools import lru_cache

_ASCII = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() else ord(" ") for byte in range(256)
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


def fold(text: str) -> str:
    # Bytes translate far faster than strings, and most characters are ASCII.
    folded = text.encode("utf-8", "replace").translate(_ASCII).decode()
    return folded if folded.isascii() else _NOT_ASCII.sub(lambda match: _fold_character(match[0]), folded)


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    # Scripts without case write no spaces either, so a name beside them has to stand free.
    has_case = character.lower() != character.upper()
    return unicodedata.normalize("NFKD", character.lower())[0] if has_case else " "
