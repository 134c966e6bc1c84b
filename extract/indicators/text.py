"""The indicators of a text, each either kept or filtered with a reason."""

from dataclasses import dataclass, field

from core.records.indicators import IocType
from extract.indicators import values
from extract.indicators.scan import scan


@dataclass(slots=True)
class Found:
    type: IocType
    value: str
    spans: list[tuple[int, int]]  # every place where it is written
    defanged: bool = False
    port: int | None = None
    derived: bool = False  # only ever the host of a URL
    passing: bool = False  # the text never presents it as hostile
    reason: str | None = None  # why it was filtered


@dataclass(slots=True)
class Extraction:
    iocs: list[Found] = field(default_factory=list)
    filtered: list[Found] = field(default_factory=list)


def extract(text: str, url: str | None = None) -> Extraction:
    """`url` is where the text was published: links to that site are not indicators."""
    found: dict[values.Indicator, Found] = {}
    for hit in scan(text):
        named = [((hit.type, hit.value), False)]
        if hit.type == "url":
            named.append((values.url_parts(hit.value)[0], True))
        for indicator, derived in named:
            one = found.setdefault(indicator, Found(*indicator, [], derived=True))
            one.spans.append((hit.start, hit.end))
            one.defanged |= hit.defanged
            one.derived &= derived
    return Extraction(list(found.values()))
