"""The indicators of a text, as `extract` prints them."""

from dataclasses import dataclass

from core import limits
from core.errors import TooLarge
from core.records.indicators import IocType
from extract.indicators import benign
from extract.indicators.context import sentence
from extract.indicators.text import extract


@dataclass(slots=True)
class Kept:
    type: IocType
    value: str
    context: str
    port: int | None
    derived: bool  # only the host of a URL
    passing: bool  # not presented as hostile
    conflict: str | None  # why to look before blocking it


@dataclass(slots=True)
class Filtered:
    type: IocType
    value: str
    reason: str


@dataclass
class Extracted:
    iocs: list[Kept]
    filtered: list[Filtered]


def list_indicators(text: str, url: str | None = None, own: tuple[str, ...] = ()) -> Extracted:
    if len(text) > limits.LINE_CHARACTERS:
        raise TooLarge(f"A text may hold {limits.LINE_CHARACTERS:,} characters. Split it.")
    extraction, listed = extract(text, url), Extracted([], [])
    for one in extraction.iocs + extraction.filtered:
        if reason := one.reason or benign.benign_reason(one.type, one.value, own):
            listed.filtered.append(Filtered(one.type, one.value, reason))
        else:
            context, conflict = sentence(text, one.spans[0]), benign.conflict(one.type, one.value)
            listed.iocs.append(
                Kept(one.type, one.value, context, one.port, one.derived, one.passing, conflict)
            )
    return listed
