"""Everything that is looked for in a text, and how much proof each spelling needs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product

from core.records.reports import Entity
from extract.entities.catalog import Known, Standing, catalog, stem
from extract.entities.folding import fold
from extract.entities.names import name_key
from extract.entities.words import generic_keys, is_ordinary, vocabulary, word_ranks, words_of

THREAT_TYPES = frozenset({"actor", "malware", "tool"})
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z]{2})(?=\d+$)")  # Trick|Bot, APT|28
_ATTACK_ID = re.compile(r"T\d{4}(\.\d{3})?")
_MAX_VARIED_PARTS = 3


class Proof(IntEnum):
    NONE = 0  # Emotet, in any case
    CAPITAL = 1  # Fancy Bear, Turkey
    CONTEXT = 2  # Play, Maze: a capital, and words around it that make it a name
    EXACT = 3  # US, Account Discovery: as listed
    SECTOR = 4  # energy: near "sector" or the like
    PEOPLE = 5  # Polish: before a word for people or bodies


@dataclass(slots=True, frozen=True)
class Sense:
    known: Known
    standing: Standing
    own: bool  # the thing's own name, not an alias


@dataclass(slots=True, eq=False)
class Term:
    name: str
    proof: Proof
    senses: list[Sense] = field(default_factory=list)
    spellings: set[str] = field(default_factory=set)


def build_terms(custom: Sequence[Entity]) -> dict[str, Term]:
    """Terms by their key. A name that the analyst gave has the analyst's meanings only."""
    terms: dict[str, Term] = {}
    for known, name, standing, proof in _names(custom):
        key = name_key(name)
        term = terms.get(key)
        if term is None:
            term = terms[key] = Term(name, proof)
        elif standing < Standing.CUSTOM and _is_closed(term):
            continue
        term.spellings.update(_spellings(name))
        if all(sense.known is not known for sense in term.senses):
            term.senses.append(
                Sense(known, standing, key in (name_key(known.name), name_key(stem(known.name))))
            )
    return terms


def _is_closed(term: Term) -> bool:
    first = term.senses[0]
    return first.standing is Standing.CUSTOM or (
        first.known.type not in THREAT_TYPES and term.proof <= Proof.CAPITAL
    )


def _names(custom: Sequence[Entity]) -> Iterator[tuple[Known, str, Standing, Proof]]:
    """Each name with its meaning, those that take precedence first."""
    entities = {(known.type, name_key(known.name)): known for known in catalog()}
    for entity in custom:
        place = entity.type, name_key(entity.name)
        known = entities.setdefault(place, Known(entity.name, entity.type, Standing.CUSTOM))
        for name in (entity.name, *entity.aliases):
            if name_key(name):
                yield known, name, Standing.CUSTOM, _threat_proof(name, Standing.CUSTOM)
    for sector, wordings in vocabulary()["sectors"].items():
        for group, proof in (("plain", Proof.NONE), ("listed", Proof.SECTOR)):
            for name in wordings.get(group, []):
                yield entities["sector", name_key(sector)], name, Standing.CURATED, proof
    for country, adjective in vocabulary()["countries"]["adjectives"].items():
        yield entities["country", name_key(country)], adjective, Standing.CURATED, Proof.PEOPLE
    for known in sorted(catalog(), key=lambda known: known.type in THREAT_TYPES):
        for name, standing in known.names.items():
            if (needed := _proof(known, name, standing)) is not None:
                yield known, name, standing, needed


def _proof(known: Known, name: str, standing: Standing) -> Proof | None:
    """What a match needs before it counts; None if it never does."""
    if known.type == "sector":
        return None
    if known.type == "country":
        return Proof.EXACT if name.isupper() else Proof.CAPITAL
    if known.type == "technique":
        if known.name in vocabulary()["techniques"] or _ATTACK_ID.fullmatch(name):
            return Proof.NONE
        return Proof.EXACT if len(words_of(name)) > 2 else None
    key = name_key(name)
    if len(key) < 3 or not key.isascii() or key.isdigit() or key in generic_keys():
        return None
    return _threat_proof(name, standing)


def _threat_proof(name: str, standing: Standing) -> Proof:
    ranks, key, words = word_ranks(), name_key(name), words_of(name)
    if standing is Standing.CUSTOM:
        return Proof.CONTEXT if is_ordinary(name) else Proof.CAPITAL if key in ranks else Proof.NONE
    if key in ranks or len(key) < 4 or (len(key) == 4 and standing < Standing.ATTACK):
        return Proof.CONTEXT
    if len(words) > 1 and all(word in ranks or word.isdigit() for word in words) and words[0] != "apt":
        return Proof.CONTEXT if standing is Standing.LISTED else Proof.CAPITAL
    return Proof.CAPITAL if standing is Standing.LISTED else Proof.NONE


def _spellings(name: str) -> set[str]:
    """The folded name with its parts joined and apart: "trickbot" and "trick bot"."""
    parts = fold(_JOINT.sub(" ", name)).split()
    spellings = {fold(name).strip(), "".join(parts), " ".join(parts)}
    if len(parts) == _MAX_VARIED_PARTS:
        spellings.update(f"{parts[0]}{a}{parts[1]}{b}{parts[2]}" for a, b in product(("", " "), repeat=2))
    return spellings - {""}
