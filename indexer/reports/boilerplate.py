"""Terms that say who published a report, not what it is about."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from indexer.reports.vocabulary import Ints

FEWEST_REPORTS = 12
CONCENTRATION = 0.75  # of a term's reports, from one publisher
LARGEST_PUBLISHER = 0.3  # any term is concentrated in a publisher who wrote most of the collection
STEADY = 0.5  # a footer's words come equally often in every report; a specialist's subject does not


def boilerplate_terms(counts: csr_array, terms: Sequence[str], publishers: Sequence[str]) -> Ints:
    """`publishers` has a key for each row, which is empty if the publisher is unknown."""
    keys, publisher_of, sizes = np.unique(publishers, return_inverse=True, return_counts=True)
    reports = len(publishers)
    counted = ((keys != "") & (sizes <= LARGEST_PUBLISHER * reports))[publisher_of]
    membership = csr_array((counted.astype(np.float32), (publisher_of, np.arange(reports))))
    by_publisher = (membership @ (counts > 0).astype(np.float32)).tocsc()
    in_reports = np.bincount(counts.indices, minlength=len(terms))
    found = []
    for term in np.flatnonzero(in_reports >= FEWEST_REPORTS).tolist():
        entries = slice(by_publisher.indptr[term], by_publisher.indptr[term + 1])
        if by_publisher.data[entries].max(initial=0) >= CONCENTRATION * in_reports[term]:
            found.append(
                (term, str(keys[by_publisher.indices[entries][by_publisher.data[entries].argmax()]]))
            )
    total = np.bincount(counts.indices, counts.data, len(terms))
    squares = np.bincount(counts.indices, counts.data.astype(float) ** 2, len(terms))
    is_steady = squares * in_reports <= total**2 * (1 + STEADY**2)
    own = [term for term, key in found if is_steady[term] or _names(terms[term], key)]
    frequent = set(keys[sizes >= FEWEST_REPORTS].tolist())
    bylines = [id for id, term in enumerate(terms) if " " in term and term.replace(" ", "") in frequent]
    return np.union1d(own, bylines).astype(int)


def _names(term: str, publisher_key: str) -> bool:
    return any(len(word) > 2 and word in publisher_key for word in term.split())
