"""Decide what each term in a text stands for, if anything."""

from collections import Counter
from itertools import pairwise

from extract.entities.catalog import Known, Standing
from extract.entities.context import Kind, Passage, Span
from extract.entities.terms import THREAT_TYPES, Proof, Sense, Term
from extract.entities.words import is_ordinary

_SAMPLE = 20  # mentions whose context is read


def resolve(passage: Passage, mentions: dict[Term, list[Span]]) -> dict[Known, list[Span]]:
    certain = {
        term.senses[0].known for term in mentions if len(term.senses) == 1 and term.proof is not Proof.CONTEXT
    }
    neighbours = _listed_beside_threats(passage, mentions)
    found: dict[Known, list[Span]] = {}
    for term, spans in mentions.items():
        if len(term.senses) == 1 and term.proof is not Proof.CONTEXT:
            known: Known | None = term.senses[0].known
        else:
            known = _meaning(passage, term, spans[:_SAMPLE], certain, term in neighbours)
        if known:
            found.setdefault(known, []).extend(spans)
    return found


def _listed_beside_threats(passage: Passage, mentions: dict[Term, list[Span]]) -> set[Term]:
    threats = sorted(
        (
            (span, term)
            for term, spans in mentions.items()
            if term.senses[0].known.type in THREAT_TYPES
            for span in spans
        ),
        key=lambda mention: mention[0],
    )
    listed: set[Term] = set()
    for (left, first), (right, second) in pairwise(threats):
        if (first.proof is Proof.CONTEXT) != (second.proof is Proof.CONTEXT) and passage.are_listed(
            left, right
        ):
            listed.update((first, second))
    return listed


def _meaning(
    passage: Passage, term: Term, spans: list[Span], certain: set[Known], listed: bool
) -> Known | None:
    kinds = passage.kinds(spans)
    senses = term.senses
    if term.proof is Proof.CONTEXT:
        alone = sum(map(passage.stands_alone, spans))
        introduced = listed or any(
            passage.is_named(span) or passage.text[span[0] - 1] == "#" for span in spans
        )
        senses = [sense for sense in senses if _is_meant(sense, term, kinds, certain, alone, introduced)]
        if not senses:
            return None
    scores = [_score(sense, kinds, certain) for sense in senses]
    best = [sense for sense, score in zip(senses, scores, strict=True) if score == max(scores)]
    if len(best) == 1:
        return best[0].known
    # Nothing tells the owners of this alias apart, so it stays a label of its own.
    return Known(term.name, best[0].known.type, Standing.LISTED)


def _kind(sense: Sense) -> Kind:
    return "actor" if sense.known.type == "actor" else "malware"


def _is_meant(
    sense: Sense, term: Term, kinds: Counter[Kind], certain: set[Known], alone: int, introduced: bool
) -> bool:
    """Whether a word that English also uses stands for this thing here."""
    if sense.known in certain:
        return bool(alone or introduced or kinds)
    if kinds[_kind(sense)]:
        return True
    if not sense.own and sense.standing < Standing.CUSTOM:
        return False
    if kinds or introduced:
        return True
    if is_ordinary(term.name):
        return alone >= (1 if sense.standing is Standing.CUSTOM else 4)
    return alone >= (1 if sense.standing >= Standing.ATTACK else 3)


def _score(sense: Sense, kinds: Counter[Kind], certain: set[Known]) -> float:
    # "Turla backdoor" may mean the group's backdoor, but "Turla group" never means software.
    agreement = (
        kinds[_kind(sense)] * (3 if _kind(sense) == "actor" else 1) / (kinds.total() + 2 * kinds["actor"] + 1)
    )
    return (
        4 * agreement
        + 2 * (sense.known in certain)
        + 1.5 * sense.own
        + sense.standing
        + 0.5 * (_kind(sense) == "actor")
    )
