"""What the words around a value say about it."""

import re
from bisect import bisect_right
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Literal

from extract.indicators.scan import Hit

Section = Literal["indicators", "references", "body"]

_REACH = 200  # characters either side that can belong to a value's sentence
_HEADING = re.compile(
    rb"\n[\W\d]{0,8}+(?=[ainrsfbelcdhmuy])(?:"
    rb"(?P<indicators>(?:(?:appendix|annex)\b[^\n]{0,8}?)?(?:[a-z-]{1,12} ){0,2}?"
    rb"(?:indicators?(?: of compromise)?|iocs?|observables)\b[^\n.]{0,30}"
    rb"|(?:c2s?|c&cs?|domains|urls|ips|ip addresses|hashes)(?: servers| domains)?)"
    rb"|(?P<references>references?|sources|further reading|bibliography|(?:end|foot)notes"
    rb"|(?:additional )?resources|related (?:posts|articles|content)|links|contact(?: us| information)?)"
    rb"|(?P<body>mitre att[^\n]{0,40}|conclusions?|mitigations?|recommendations?|about [^\n]{0,30})"
    rb")[ \t:*#]{0,8}\r?(?=\n)"
)
_SENTENCE_END = re.compile(
    r"[.!?\n。](?:(?<=\n)(?=\s*[\nA-Z•*-])|(?<!e\.g\.)(?<!i\.e\.)\s+(?=[A-Z])|(?<=。))"
)
_HOSTILE = re.compile(
    r"[^a-z](?:c(?:2|&c|nc|ommand.and.control|all(?:s|ed|ing)?[ -]?(?:back|home|out)|onnect(?:s|ed|ing|ion)"
    r"|ommunicat|ontact(?:s|ed)\b)|mal(?:icious|ware)|p(?:ayload|hish|anel)|b(?:eacon|lock|ackdoor|rute|otnet)"
    r"|ex(?:filtrat|ploit)|d(?:ownload(?:s|ed|ing|file|str)|rop(?:s|ped|per))|host(?:ed|ile)|l(?:oader|ure)"
    r"|s(?:tage|tealer|tolen|uspicious|cann?(?:s|ed|ing))"
    r"|attack(?:er|(?:s|ed)? (?:came |originated )?from)|trojan"
    r"|i(?:mplant|ocs?\b|ndicator|ex\b|nfrastructure)|r(?:ansom|edirect|esolv|etriev|ogue)|fetch|wget|curl)"
)
_CITING = re.compile(
    r"\b(?:see|read|learn|more (?:info|detail)\w*|available|published|documented|described|source|reference"
    r"|blog|article|write-?up|follow|visit our|our|credit|advisory)\b",
    re.IGNORECASE,
)
_BROKEN_INTO = re.compile(r"\b(?:compromised|hacked|hijacked|breached|infected|injected)\b", re.IGNORECASE)
_COMPROMISED_SITE = re.compile(
    r"\b(?:compromised|hacked|hijacked) (?:\w+ ){0,2}(?:(?:web ?)?sites?|domains?|servers?|urls?)\b"
    r"|\b(?:was|were|been|is) (?:\w+ )?(?:compromised|hacked|hijacked)\b",
    re.IGNORECASE,
)
_COMPROMISED_LIST = re.compile(rb"compromised (?:[a-z]{1,12} )?(?:(?:web ?)?sites|domains|urls)")
_OPENS_LIST = re.compile(r"[^\n.]{0,40}:\s[\s•*-]{0,8}|\r?\n[^.]{0,40}")
_HARMLESS_WORDS = (
    *(b"legitimate", b"benign", b"not malicious", b"non-malicious", b"false positive"),
    *(b"do not block", b"should not be blocked", b"must not be blocked"),
)
_ONLY_SEEMS = re.compile(
    r"(?:\b(?:not|look\w*|appear\w*|seem\w*|than|like)\s+(?:(?:to|be|more|an?)\s+){0,3}|il|n't |to be )$",
    re.IGNORECASE,
)
_IMITATION = re.compile(r"mimic|masquerad|imperson|spoof|typo|resembl|imitat|disguis|pos(?:e|ing)|similar")
_ALTERED = re.compile(r"trojani|backdoored|patched|modified|bundled|with\b|hosting", re.IGNORECASE)
_LEADS_TO_VALUE = re.compile(
    r"\w*(?:\s+(?!(?:to|and|but|from|with|that|which|via|by|on|in|is|before|while)\b)[\w'’-]+){0,5}"
    r"(?:, which is|(?<=MD5) is)?[\s,:(\"“']{1,4}"
)
_FOLLOWS_VALUE = re.compile(
    r"[\"”']?(?:\s*[,(–—|-]\s*|\s+)(?:(?:which|is|are|was|an?|the|itself|also)\s+){0,4}", re.IGNORECASE
)
_LEADS_TO_LIST = re.compile(
    r"(?:\s+[\w-]+){0,2}\s+(?:domains|(?:web)?sites|services|urls|hosts|addresses|ips)\b"
)
# "Benign infrastructure" on a line of its own, or "... are not malicious and should be allowed:"
_HEADS_LIST = re.compile(
    r"(?: (?:domains|sites|services|urls|hosts|addresses|ips|infrastructure|indicators|hashes))?"
    r":?\r?\n[\s•*-]*"
)
_ANNOUNCES = re.compile(r"\b(?:following|these)\b.* (?:are|is) $", re.IGNORECASE)
_PROSE = re.compile(r"\b[a-z]{2,} [a-z]{2,} [a-z]{2,}\b|:\s*\n|\.\s+[A-Z]")
_ITEM_START = re.compile(
    r"(?:(?:^|[\n|\t])[ *•-]{0,9}|\n ?\d{1,3}[.)] |\.\w{1,4}\"?(?:[,;] ?| | [-–] ))[\"'.]{0,2}$"
)
_ITEM_END = re.compile(r"[:|]\d|[\"']?[,;]? {0,4}(?:[\r\n|\t]|$)|\"?(?:[,;] ?| | [-–] )\"?[\w-]{1,40}\.\w")
# The rest of a table's row, up to a note that begins with the word or, after a comma, ends with it.
_CELLS_BEFORE_NOTE = re.compile(r"(?: ?[|\t][^|\t\n]{0,40}){0,4}? ?[|\t] ?(?:[\w ]{1,30}, )?")
_JOINS_VALUES = re.compile(r"[\s,\"”“']*(?:and|or)?[\s\"“']*")


class Context:
    """One text and the values in it, in order."""

    def __init__(self, text: str, hits: list[Hit]) -> None:
        self.text = text
        self.hits = hits

    @cached_property
    def _lower(self) -> bytes:
        return self.text.encode("ascii", "replace").lower()

    @cached_property
    def _headings(self) -> tuple[list[int], list[Section]]:
        found = list(_HEADING.finditer(b"\n" + self._lower))
        return [one.start() for one in found], ["body", *(one.lastgroup for one in found)]  # type: ignore[list-item]

    def section(self, position: int) -> Section:
        starts, kinds = self._headings
        return kinds[bisect_right(starts, position)]

    def is_hostile(self, span: tuple[int, int]) -> bool:
        return _sounds_hostile(" ".join(around(self.text, span)))

    def is_cited(self, span: tuple[int, int]) -> bool:
        before = around(self.text, span)[0][-80:]
        return before.endswith("](") or bool(_CITING.search(before))

    def is_in_list(self, span: tuple[int, int]) -> bool:
        """It has a line or a table cell to itself, or stands in a row of values."""
        start, end = span
        return bool(
            _ITEM_START.search(self.text[max(start - 8, 0) : start]) and _ITEM_END.match(self.text, end)
        )

    def called_legitimate(self) -> set[int]:
        """The starts of the values that the text itself calls harmless."""
        starts = [hit.start for hit in self.hits]
        called: set[int] = set()
        for span in self._harmless_words():
            before, after = around(self.text, span)
            if _BROKEN_INTO.search(before + after) or _ONLY_SEEMS.search(before[-30:]) or after[:1] == "-":
                continue
            following = bisect_right(starts, span[0])
            if following and self._is_note_on(self.hits[following - 1], span[0], after):
                called.add(starts[following - 1])
            elif following < len(starts) and starts[following] - span[1] < _REACH:
                called.update(self._introduced(span, before, after, following, called))
        return called

    def _is_note_on(self, hit: Hit, start: int, rest: str) -> bool:
        """Whether the word at `start` goes on about the value before it, in its sentence or its row."""
        if _CELLS_BEFORE_NOTE.fullmatch(self.text, hit.end, start):
            return not _ALTERED.search(rest.partition("\n")[0])
        is_heading = self.text[start - 1] == "\n" and self.text[start].isupper()
        return not is_heading and bool(_FOLLOWS_VALUE.fullmatch(self.text, hit.end, start))

    def _harmless_words(self) -> Iterator[tuple[int, int]]:
        for word in _HARMLESS_WORDS:
            yield from (found.span() for found in re.finditer(word, self._lower))

    def _introduced(
        self, span: tuple[int, int], before: str, after: str, first: int, called: set[int]
    ) -> Iterator[int]:
        """The value or the list of values that a word such as "legitimate" leads to."""
        lead = self.text[span[1] : self.hits[first].start]
        plural = _LEADS_TO_LIST.match(after.lower())
        if plural and _IMITATION.search(before):
            return  # "domains that mimic legitimate sites:" lists the imitations
        has_colon = lead.rstrip("\r\n\t •*-").endswith(":")
        is_list = bool(
            (plural and (has_colon or "following" in before) and len(lead) <= len(after) + 12)
            or (has_colon and "." not in lead and _ANNOUNCES.search(before))
            or (self.text[span[0] - 1 : span[0]] in ("", "\n") and _HEADS_LIST.fullmatch(lead))
        )
        is_heading = "\n\n" in lead or ("\n" in lead and self.text[span[0]].isupper())
        if not is_list and (not _LEADS_TO_VALUE.fullmatch(lead) or is_heading or _sounds_hostile(lead)):
            return
        yield from self._run(first, called, is_list)

    def listed_as_compromised(self) -> dict[int, bool]:
        """The starts of the values under "compromised sites:", and whether it says "legitimate" too."""
        starts = [hit.start for hit in self.hits]
        listed: dict[int, bool] = {}
        for heading in _COMPROMISED_LIST.finditer(self._lower):
            first = bisect_right(starts, heading.start())
            if first < len(starts) and _OPENS_LIST.fullmatch(self.text, heading.end(), starts[first]):
                legitimate = b"legitimate" in self._lower[max(heading.start() - 20, 0) : heading.end()]
                listed |= dict.fromkeys(self._run(first, listed, is_list=True), legitimate)
        return listed

    def _run(self, first: int, done: Container[int], is_list: bool) -> Iterator[int]:
        """The values from `first` on, for as long as no prose comes between."""
        for index in range(first, len(self.hits)):
            hit = self.hits[index]
            gap = self.text[self.hits[index - 1].end : hit.start] if index > first else ""
            ended = hit.start in done or len(gap) > _REACH or _PROSE.search(gap) or _sounds_hostile(gap)
            if ended or not (is_list or _JOINS_VALUES.fullmatch(gap)):
                return
            yield hit.start


def _sounds_hostile(words: str) -> bool:
    return bool(_HOSTILE.search(" " + words.lower()))


def around(text: str, span: tuple[int, int]) -> tuple[str, str]:
    """The parts of a sentence before and after a span."""
    start, end = span
    before = _SENTENCE_END.split(text[max(start - _REACH, 0) : start + 1])[-1][:-1]
    return before, _SENTENCE_END.split(text[end : end + _REACH], maxsplit=1)[0]


def sentence(text: str, span: tuple[int, int]) -> str:
    """The sentence that names a value, or its row in a table."""
    start, end = span
    line_start = text.rfind("\n", max(start - _REACH, 0), start) + 1
    line_end = text.find("\n", end, end + _REACH)
    if line_start and line_end > 0 and text.count(" ", line_start, line_end) < 6:
        return text[line_start:line_end].strip()
    before, after = around(text, span)
    return " ".join((before + text[start : min(end, start + _REACH)] + after).split())


def says_compromised(sentence: str) -> bool:
    """The host is a legitimate one that was broken into."""
    return ("ompromised" in sentence or "acked" in sentence) and bool(_COMPROMISED_SITE.search(sentence))
