"""Names that no list holds yet: CVEs, numbered groups, and whatever a text introduces as a threat."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator

from extract.entities.context import KIND_NOUNS, SAMPLE, Kind, Passage, Span
from extract.entities.known import Known, Standing
from extract.entities.names import name_key
from extract.entities.words import generic_keys, is_plain, word_ranks

_CVE = re.compile(r"cve ?((?:19|20)\d\d) (\d{4,7}) ")
_NUMBERED_GROUP = re.compile(
    r"(?:(APT|FIN)[ -]?([1-9]\d?)|(UNC|TA)([1-9]\d{2,3})|((?:DEV|Storm|UAC|UAT)-)(\d{4}))\b"
)
_NAME = r"[A-Z][A-Za-z0-9]{2,24}(?:[_-][A-Z0-9][A-Za-z0-9]{0,12})?"
_NAME_BEFORE = re.compile(rf"(?<![\w./\\-])({_NAME})[”\"’']? $")
_NAME_AFTER = re.compile(rf" [“\"‘']?({_NAME}(?: [A-Z][a-z]{{2,15}})?)(?![\w/\\-]|\.\w| [A-Z])")
_NAME_DESCRIBED = re.compile(
    rf"(?<![\w./\\-])({_NAME})[”\"’']?(?:,|:|,? is|,? was) an? (?:[\w.-]+,? ){{0,5}}$"
)
_WORD_BEFORE = re.compile(r"\b[A-Z][a-z]{2,15} $")
_COMPOUND = re.compile(r"(?<![\w./\\-])([A-Z][A-Za-z0-9]{1,20}[a-z0-9](?:RAT|Stealer|Wiper))$")
_MAX_CANDIDATES = 40  # each costs a pass over the text


def serial_names(passage: Passage, starts: list[int], taken: Container[int]) -> dict[Known, list[Span]]:
    found: defaultdict[str, list[Span]] = defaultdict(list)
    for start in starts:
        if cve := _CVE.match(passage.folded, start):
            found[f"CVE-{cve[1]}-{cve[2]}"].append((start, cve.end() - 1))
        elif start not in taken and (group := _NUMBERED_GROUP.match(passage.text, start)):
            found["".join(filter(None, group.groups()))].append(group.span())
    return {
        Known(name, "cve" if name.startswith("CVE") else "actor", Standing.NEW): spans
        for name, spans in found.items()
    }


def new_names(passage: Passage, cues: list[Span], taken: Container[int]) -> dict[Known, list[Span]]:
    candidates = Counter(match[1] for match in _candidates(passage, cues) if match.start(1) not in taken)
    found: dict[Known, list[Span]] = {}
    seen: set[Span] = set()
    for name, _ in candidates.most_common(_MAX_CANDIDATES):
        if (
            len(name) < 4
            or _is_no_name(name)
            or any(name_key(word) in generic_keys() for word in name.split())
        ):
            continue
        name, spans = _whole_name(passage, name)
        spans = [span for span in spans if span[0] not in taken and span not in seen]
        seen.update(spans)
        if spans and (kind := _kind_of(passage, name, spans)):
            found[Known(name, kind, Standing.NEW)] = spans
    return found


def _is_no_name(name: str) -> bool:
    """An everyday word, or two sentences run together by a careless scraper."""
    return is_plain(name) or name.endswith(("This", "The"))


def _candidates(passage: Passage, cues: list[Span]) -> Iterator[re.Match[str]]:
    """Capitalised words before "ransomware" or "is a worm", after "dubbed", or built like "FooRAT"."""
    text, folded = passage.text, passage.folded
    for start, end in cues:
        reach = max(0, start - 80)
        has_article = folded.find(" a ", reach, start) > 0 or folded.find(" an ", reach, start) > 0
        if has_article and (described := _NAME_DESCRIBED.search(text, reach, start)):
            yield described
        if folded[start:end] not in KIND_NOUNS:
            match = _NAME_AFTER.match(text, end)
        elif folded[start - 1] != " ":
            match = _COMPOUND.search(text, max(0, start - 25), end)
        elif text[(word := folded.rfind(" ", 0, max(0, start - 2)) + 1)].isupper():
            match = _NAME_BEFORE.match(text, word, start)
        else:
            continue
        if match:
            yield match


def _whole_name(passage: Passage, name: str) -> tuple[str, list[Span]]:
    """The name and its mentions; "Sparrow" becomes "Silver Sparrow" if that is how the text always has it."""
    spans = passage.occurrences(name)
    before = [_WORD_BEFORE.search(passage.text, max(0, start - 17), start) for start, _ in spans[:SAMPLE]]
    words = {match and match[0] for match in before}
    if len(spans) > 1 and len(words) == 1 and (word := words.pop()) and word != "The ":
        return word + name, passage.occurrences(word + name)
    return name, spans


def _kind_of(passage: Passage, name: str, spans: list[Span]) -> Kind | None:
    """What a candidate is, if the text treats it as a threat's name."""
    sample = spans[:SAMPLE]
    kinds = passage.kinds(sample)
    introduced = next(filter(None, map(passage.introduced_as, sample)), None)
    if not introduced and len(spans) > 1 and not any(map(passage.is_lower, sample)):
        introduced = next(filter(None, map(passage.described_as, sample)), None)
    if _COMPOUND.match(name):
        return "malware"
    if name.lower() in word_ranks():
        if any(map(passage.is_lower, spans)):
            return None
        is_name = kinds.total() > 1 and sum(map(passage.stands_alone, sample)) > 1
    elif " " in name or (name.isupper() and len(name) < 6):  # "Domain Admins group" is no actor
        is_name = kinds["malware"] > 1
    else:
        is_name = bool(kinds) and (len(spans) > 1 or passage.is_short)
    return introduced or (kinds.most_common(1)[0][0] if is_name else None)
