"""Names that no list holds yet: CVEs, numbered groups, and whatever a text introduces as a threat."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from extract.entities.catalog import Known, Standing
from extract.entities.context import KIND_NOUNS, Passage, Span
from extract.entities.names import name_key
from extract.entities.words import generic_keys, word_ranks

_CVE = re.compile(r"cve ?((?:19|20)\d\d) (\d{4,7}) ")
_NUMBERED_GROUP = re.compile(
    r"(?:(APT|FIN)[ -]?(\d{1,2})|(UNC|TA)([1-9]\d{2,3})|((?:DEV|Storm|UAC)-)(\d{4}))\b"
)
_NAME = r"[A-Z][A-Za-z0-9]{2,24}(?:[_-][A-Z0-9][A-Za-z0-9]{0,12})?"
_NAME_BEFORE = re.compile(rf"(?<![\w./\\-])({_NAME})[”\"’']? $")
_NAME_AFTER = re.compile(rf" [“\"‘']?({_NAME})(?![\w/\\-]|\.\w| [A-Z])")
_MAX_CANDIDATES = 40  # each costs a pass over the text
_SAMPLE = 20


def serial_names(passage: Passage, starts: list[int], taken: Container[int]) -> dict[Known, list[Span]]:
    found: defaultdict[str, list[Span]] = defaultdict(list)
    for start in starts:
        if cve := _CVE.match(passage.folded, start):
            found[f"CVE-{cve[1]}-{cve[2]}"].append((start, cve.end() - 1))
        elif start not in taken and (group := _NUMBERED_GROUP.match(passage.text, start)):
            found["".join(filter(None, group.groups()))].append(group.span())
    return {
        Known(name, "cve" if name.startswith("CVE") else "actor", Standing.LISTED): spans
        for name, spans in found.items()
    }


def new_names(passage: Passage, cues: list[Span], taken: Container[int]) -> dict[Known, list[Span]]:
    candidates = Counter(match[1] for match in _candidates(passage, cues) if match.start(1) not in taken)
    found, seen = {}, set(generic_keys())
    for name, _ in candidates.most_common(_MAX_CANDIDATES):
        if (key := name_key(name)) in seen:
            continue
        seen.add(key)
        spans = [span for span in passage.occurrences(name) if span[0] not in taken]
        kinds = passage.kinds(spans[:_SAMPLE])
        if kinds and _is_name(passage, key, spans):
            found[Known(name, kinds.most_common(1)[0][0], Standing.LISTED)] = spans
    return found


def _candidates(passage: Passage, cues: list[Span]) -> Iterator[re.Match[str]]:
    text, folded = passage.text, passage.folded
    for start, end in cues:
        if folded[start:end] not in KIND_NOUNS:
            match = _NAME_AFTER.match(text, end)
        elif text[(word := folded.rfind(" ", 0, max(0, start - 2)) + 1)].isupper():
            match = _NAME_BEFORE.match(text, word, start)
        else:
            continue
        if match:
            yield match


def _is_name(passage: Passage, key: str, spans: list[Span]) -> bool:
    if key not in word_ranks():
        return len(key) > 3 and (len(spans) > 1 or len(passage.text) < 1000 or passage.is_named(spans[0]))
    if any(passage.text[start].islower() for start, _ in spans):
        return False
    return any(map(passage.is_named, spans[:_SAMPLE]))
