"""Phrase labels: the terms that set this report apart from the rest."""

from collections.abc import Sequence

import numpy as np

from core.records.reports import Label
from extract.entities.names import name_key
from indexer.reports.vocabulary import Bag, Vocabulary

PHRASES = 15
TITLE_BOOST = 1.5
PAIR_BOOST = 1.3
HEAVIEST = 0.3


def phrase_labels(vocabulary: Vocabulary, bag: Bag, entities: Sequence[Label], text: str) -> list[Label]:
    scores = np.log1p(bag.counts) * vocabulary.idf[bag.terms] * np.where(bag.counts > 1, 1, 0.3)
    scores[np.isin(bag.terms, bag.title_terms)] *= TITLE_BOOST
    scores[bag.terms >= len(vocabulary.terms) - len(vocabulary.pairs)] *= PAIR_BOOST
    names = [name for e in entities for name in (e.name, text[slice(*e.span)] if e.span else "")]
    taken = {name_key(part) for name in names for part in (name, *name.split())}
    labels: list[Label] = []
    for index in np.argsort(-scores, kind="stable")[: 3 * PHRASES].tolist():
        term = vocabulary.terms[bag.terms[index]]
        if name_key(term) not in taken and len(labels) < PHRASES:
            weight = round(HEAVIEST * float(scores[index] / scores.max()), 3)
            labels.append(Label(term, "phrase", weight, mentions=int(bag.counts[index])))
    return labels
