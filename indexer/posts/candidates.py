"""The values in a post that could be indicators, and the post's words with their types in their place."""

import re
from dataclasses import dataclass

from extract.indicators import values
from extract.indicators.lists import word_set
from extract.indicators.text import Found, extract

SOCIAL_SITES = word_set(
    "t.co twitter.com x.com twimg.com facebook.com fb.com fb.me fb.watch youtube.com youtu.be instagram.com "
    "linkedin.com lnkd.in reddit.com redd.it tiktok.com threads.net bsky.app bsky.social pinterest.com"
)
# A link to one of these is a reference, but a hash in it names the sample under discussion.
SAMPLE_SITES = word_set(
    "virustotal.com abuse.ch any.run hybrid-analysis.com tria.ge joesandbox.com intezer.com malshare.com "
    "urlscan.io otx.alienvault.com koodous.com"
)
_FEDIVERSE_PATH = re.compile(r"/(?:@[\w.@-]+(?:/\d+)?|tags/\w+)/?$")
# Shapes that phishing pages and payloads often have, and articles seldom.
_ODD_SHAPE = re.compile(
    r"^(?:\w+://)?[^/]*(?:\.(?:top|xyz|icu|cfd|sbs|cyou|tk|ml|ga|cf|gq|su|pw|onion|duckdns\.org|ddns\.net)|:\d+)(?:/|$)"
    r"|/(?:log[io]n|sign-?in|verify|panel|gate|wp-includes)(?:[/.?]|$)"
    r"|\.(?:exe|dll|scr|ps1|hta|vbs|apk|msi|bin|elf|docm|xlsm)$",
    re.IGNORECASE,
)
_MENTION = re.compile(r"(?<![\w/.\]])@[\w.-]+(?:@[\w.-]+)?")
_WORD = re.compile(r"c2|[^\W\d_]{2,}")
_STOP_WORDS = word_set("rt the an and or of to in is are was be it its this that for with by as we you")
_PLACEHOLDERS = {"ipv4": "[ip]", "ipv6": "[ip]", "network": "[ip]"} | dict.fromkeys(
    values.HASH_TYPES.values(), "[hash]"
)


@dataclass(slots=True)
class Candidate:
    found: Found
    placeholder: str
    host: Found | None = None  # of a URL, unless it is filtered or also named by itself


@dataclass(slots=True)
class Reading:
    candidates: list[Candidate]
    words: list[str]
    places: list[Candidate | None]  # for each word, the candidate that it stands for


def read_post(text: str) -> Reading:
    """The paper's preprocessing: lower case, no mentions, letters only, and types in place of values."""
    if "@" in text:  # blanked, or `@someone.bsky.social` would be a domain
        text = _MENTION.sub(lambda mention: " " * len(mention[0]), text)
    extraction = extract(text)
    hosts = {(found.type, found.value): found for found in extraction.iocs if found.derived}
    written = [found for found in extraction.iocs + extraction.filtered if not found.derived]
    reading = Reading([], [], [])
    candidates: dict[int, Candidate] = {}
    position, enclosing = 0, None
    for start, end, index in sorted((*span, i) for i, found in enumerate(written) for span in found.spans):
        found, nested = written[index], start < position
        if not nested:
            _add_words(reading, text[position:start])
            position, enclosing = end, found
        elif not (found.type in values.HASH_TYPES.values() and _links_to(enclosing, SAMPLE_SITES)):
            continue
        if _is_reference(found, text, end):
            reading.words.append("[link]")
            reading.places.append(None)
            continue
        if index not in candidates:
            host = values.url_parts(found.value)[0] if found.type == "url" else None
            candidates[index] = Candidate(found, _placeholder(found, host), hosts.get(host) if host else None)
        reading.words.append(candidates[index].placeholder)
        reading.places.append(candidates[index])
    _add_words(reading, text[position:])
    reading.candidates = list(candidates.values())
    return reading


def _add_words(reading: Reading, text: str) -> None:
    words = [
        word.removesuffix("s") if len(word) > 3 else word
        for word in _WORD.findall(text.lower())
        if word not in _STOP_WORDS
    ]
    reading.words += words
    reading.places += [None] * len(words)


def _is_reference(found: Found, text: str, end: int) -> bool:
    """Whether this is no indicator, whatever the post says."""
    if found.reason or text.startswith("…", end) or text[end - 1] == "…":  # cut short by the platform
        return True
    if found.type == "url" and not found.defanged and _FEDIVERSE_PATH.search(found.value):
        return True
    return is_social(found.type, found.value) or _links_to(found, SAMPLE_SITES)


def is_social(type: str, value: str) -> bool:
    return _is_under(type, value, SOCIAL_SITES)


def _links_to(found: Found | None, sites: frozenset[str]) -> bool:
    return found is not None and _is_under(found.type, found.value, sites)


def _is_under(type: str, value: str, sites: frozenset[str]) -> bool:
    if type == "url":
        type, value = values.url_parts(value)[0]
    return type == "domain" and (value in sites or not sites.isdisjoint(values.parent_domains(value)))


def _placeholder(found: Found, host: values.Indicator | None) -> str:
    if found.defanged:
        return "[defanged]"
    type = host[0] if host and host[0] != "domain" else found.type
    if type in ("url", "domain") and _ODD_SHAPE.search(found.value):
        return "[odd]"
    return _PLACEHOLDERS.get(type, f"[{type}]")
