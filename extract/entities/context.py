"""What the words around a match say about it."""

import re
from collections import Counter
from typing import Literal

from extract.entities.folding import fold

Span = tuple[int, int]
Kind = Literal["actor", "malware"]
Role = Literal["origin", "target"]

_SOFTWARE_NOUNS = (
    "ransomware malware backdoor trojan botnet rat stealer infostealer loader downloader dropper implant "
    "worm wiper rootkit bootkit spyware keylogger miner cryptominer banker adware webshell ek"
)
_ACTOR_NOUNS = "apt group gang crew"
KIND_NOUNS: dict[str, Kind] = {
    **dict.fromkeys(_SOFTWARE_NOUNS.split(), "malware"),
    **dict.fromkeys(_ACTOR_NOUNS.split(), "actor"),
}
NAMING_WORDS = ("dubbed", "named", "called", "codenamed", "known as", "tracked as", "track as", "we call")

_MODIFIER = (
    r"(?:(?:banking|android|linux|macos|mac|iot|pos|ddos|mobile|remote access|cyber|hacking|hacker|threat"
)
_MODIFIER += r"|espionage|cyberespionage|cybercrime|exploit|post exploitation|s) ){0,2}"
_SOFTWARE = "|".join(_SOFTWARE_NOUNS.split())
_KIND_AFTER = re.compile(
    rf" {{1,2}}{_MODIFIER}(?:(?P<actor>apt|group|gang|crew|actors?|hackers|attackers)"
    rf"|(?:{_SOFTWARE}|bot|kit|family|variant|sample|payload|infection|tool|framework|c2)s?)\b"
)
_KIND_BEFORE = re.compile(
    rf" (?:(?P<actor>apt|group|gang|actors?)|{_SOFTWARE}|family|tool|variant|win32|win64)"
    rf"(?: +(?:{'|'.join(NAMING_WORDS)}))? +$"
)
_NAMED = re.compile(r" (?:dubbed|codenamed|aka|a k a|known as|tracked as|we call|we named) +(?:the )?$")
_SECTOR_NEAR = re.compile(r"\b(?:sectors?|industry|industries|verticals?)\b")
_SECTOR_NEXT = re.compile(
    r" (?:organi[sz]ations?|compan(?:y|ies)|firms?|institutions?|agenc(?:y|ies)|entit(?:y|ies)|providers?"
    r"|facilit(?:y|ies)|targets|bodies|ministries|personnel|contractors?)\b"
)
_ATTACKERS = (
    r"(?:state |government |nation state )?(?:sponsored|backed|linked|nexus|aligned|affiliated)"
    r"|(?:based )?(?:(?:cyber|threat|state|military|government|(?:cyber)?espionage|hacking|hacker) ){0,2}"
    r"(?:hackers|actors?|apts?|attackers|spies|cybercriminals|(?<!n )(?<!e )groups?|intelligence)"
)
_ORIGIN_AFTER = re.compile(rf" (?:{_ATTACKERS})\b")
_ORIGIN_BEFORE = re.compile(
    r" (?:attributed to|sponsored by|backed by|on behalf of|operat\w+ (?:out of|from)"
    r"|(?:actors?|group|hackers|attackers) (?:\w+ ){0,2}(?:based in|linked to|tied to)) (?:the )?$"
)
_PEOPLE_AFTER = re.compile(
    r" (?:\w+ )?(?:government|military|organi[sz]ations?|compan(?:y|ies)|banks?|users|victims|targets"
    r"|entities"
    r"|institutions|citizens|officials|authorities|police|ministry|nationals?|businesses|customers|sector|grid)\b"
)
_TARGET_AFTER = re.compile(r" (?:victims|targets)\b")
_TARGET_BEFORE = re.compile(
    r" (?:(?:target(?:ing|s|ed)?|(?:attacks?|campaigns?|operations?) (?:against|on)|attacked|hits?)"
    r"(?: (?:[a-z]+ ){1,5}?(?:in|across))?|victims (?:\w+ ){0,3}?in) (?:the )?$"
)
_LIST_GAP = re.compile(r",? (?:and |or )?(?:the )?|/")
_NEAR = 80  # characters


class Passage:
    """A title and its text as one string, padded so that every word has a blank on both sides."""

    def __init__(self, title: str, text: str) -> None:
        self.text = f" {title}\n\n{text} "
        self.folded = fold(self.text)
        self.body_start = len(title) + 3

    def _before(self, pattern: re.Pattern[str], start: int, reach: int = 40) -> re.Match[str] | None:
        return pattern.search(self.folded, max(0, start - reach), start)

    def occurrences(self, name: str) -> list[Span]:
        needle, spans = f" {fold(name)} ", []
        at = self.folded.find(needle)
        while at >= 0:
            spans.append((at + 1, at + len(needle) - 1))
            at = self.folded.find(needle, at + len(needle) - 1)
        return spans

    def kinds(self, spans: list[Span]) -> Counter[Kind]:
        """How often these mentions are called a group, and how often software."""
        kinds: Counter[Kind] = Counter()
        for start, end in spans:
            match = _KIND_AFTER.match(self.folded, end)
            if not match or self.text[end] in ".,;:\n":
                match = self._before(_KIND_BEFORE, start)
                if match and (self.text[start - 2] in ".,;:" or self.text[start - 1] == "\n"):
                    continue
            if match:
                kinds["actor" if match["actor"] else "malware"] += 1
        return kinds

    def is_named(self, span: Span) -> bool:
        return self._before(_NAMED, span[0], reach=20) is not None

    def stands_alone(self, span: Span) -> bool:
        """A capitalised word that is no sentence's first, nor part of a longer name, a path or code."""
        start, end = span
        before = self.text[max(0, start - 30) : start].rsplit(" ", 2)
        if len(before) < 3 or before[2] not in ("", "(", "“", '"', "‘"):
            return False
        after = self.text[end : end + 2]
        return (
            before[1].rstrip(",").isalpha()
            and before[1].islower()
            and not (after[1:].isupper() or (after[1:].isalnum() and after[0] != " "))
        )

    def are_listed(self, first: Span, second: Span) -> bool:
        """Whether two mentions are neighbours in a list: "Ryuk, Maze and Conti"."""
        return second[0] - first[1] > 1 and _LIST_GAP.fullmatch(self.text, first[1], second[0]) is not None

    def is_sector(self, span: Span) -> bool:
        start, end = span
        if _SECTOR_NEXT.match(self.folded, end):
            return True
        in_list = (
            self.text[end] == ","
            or self.folded.startswith((" and ", " sector", " industr"), end)
            or self.folded.endswith(" and ", 0, start)
        )
        return in_list and _SECTOR_NEAR.search(self.folded, max(0, start - _NEAR), end + _NEAR) is not None

    def is_people(self, span: Span) -> bool:
        return bool(_PEOPLE_AFTER.match(self.folded, span[1]) or _ORIGIN_AFTER.match(self.folded, span[1]))

    def role(self, span: Span) -> Role | None:
        """Whether the text makes this country the attackers' home or their target."""
        start, end = span
        if _ORIGIN_AFTER.match(self.folded, end) or self._before(_ORIGIN_BEFORE, start):
            return "origin"
        if _TARGET_AFTER.match(self.folded, end) or self._before(_TARGET_BEFORE, start, reach=_NEAR):
            return "target"
        return None
