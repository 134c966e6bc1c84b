"""How values are written in pages."""

import re
from datetime import datetime
from urllib.parse import urlencode

from markupsafe import Markup, escape

from extract.indicators.values import defang
from search.results import Passage


def link(path: str, **parameters: object) -> str:
    """`path` with the parameters that have a value."""
    query = urlencode({name: value for name, value in parameters.items() if value not in (None, "")})
    return f"{path}?{query}" if query else path


def number(value: float) -> str:
    return f"{value:,.0f}"


def plural(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def day(moment: datetime | str | None) -> str:
    return str(moment or "")[:10]


def when(moment: datetime | str | None) -> str:
    """To the second, in UTC."""
    return str(moment or "")[:19].replace("T", " ").removesuffix("Z")


def web_url(url: str | None) -> str:
    """Empty unless `url` is safe as an href."""
    return url if url and re.match(r"https?://", url, re.IGNORECASE) else ""


def marked(passage: Passage) -> Markup:
    """A passage, defanged and escaped, with its matches in <mark>."""
    safe = defang(passage.text)
    # Defanging brackets some dots; these steps line the result up with the original.
    steps = re.findall(r"\[\.\]|.", safe, re.DOTALL)
    characters: list[str] = []
    for step in steps:
        characters.extend([step] if passage.text[len(characters)] == "." else step)
    parts, at = [], 0
    for start, end in passage.marks:
        parts += [
            escape("".join(characters[at:start])),
            Markup("<mark>{}</mark>").format("".join(characters[start:end])),
        ]
        at = end
    return Markup().join([*parts, "".join(characters[at:])])


FILTERS = {f.__name__: f for f in (number, plural, percent, day, when, web_url, marked, defang)}
