"""Which posts carry real indicators: logistic regression over words and the types of values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from math import exp
from pathlib import Path

import orjson

from indexer.posts.candidates import Candidate, Reading

SHIPPED = Path(__file__).with_name("relevance.json")
THRESHOLD = 0.5
WORDS_BEFORE_A_LINK = 3
_PENALTY = 0.1
_NEGLIGIBLE = 0.1
# Written live, these are usually the post's references and not what it warns of.
_LIVE = ("[url]", "[domain]", "[email]", "[odd]")


@dataclass(frozen=True)
class RelevanceModel:
    weights: dict[str, float]
    bias: float

    def probability(self, words: Sequence[str]) -> float:
        weight = self.weights.get
        odds = self.bias + sum([weight(name, 0) * value for name, value in features(words).items()])
        return 1 / (1 + exp(-max(odds, -50)))

    def relevance(self, reading: Reading) -> float:
        """A post with no value in it can't carry one, whatever its words."""
        return self.probability(reading.words) if reading.candidates else 0

    def indicators(self, reading: Reading) -> list[Candidate]:
        """Of a relevant post's values, those that it warns of."""
        plain = [c for c in reading.candidates if c.placeholder not in _LIVE]
        if not plain:
            return reading.candidates
        if len(plain) == len(reading.candidates) or any(c.found.defanged for c in plain):
            return plain  # an author who defangs would have defanged the others too
        # "Payload: link" is an indicator beside a hash, and "Write-up: link" is not.
        cued = {
            id(candidate): candidate
            for place, candidate in enumerate(reading.places)
            if candidate
            and candidate.placeholder in _LIVE
            and self.probability([*_words_before(reading, place), candidate.placeholder]) >= THRESHOLD
        }
        return [*plain, *cued.values()]


def _words_before(reading: Reading, place: int) -> list[str]:
    words: list[str] = []
    for word in reading.words[max(place - WORDS_BEFORE_A_LINK, 0) : place]:
        words = [] if word[0] == "[" else [*words, word]
    return words


def features(words: Sequence[str]) -> dict[str, float]:
    """Types, and the words next to them, count in full. Other words count less in a longer post."""
    found = dict.fromkeys(words, (len(words) or 1) ** -0.5)
    for one, other in pairwise(["^", *words, "$"]):
        if one[0] == "[":
            found[one] = 1
        if one[0] == "[" or other[0] == "[":
            found[f"{one} {other}"] = 1
    return found


def fit(
    posts: Sequence[Sequence[str]], relevant: Sequence[bool], prior: RelevanceModel | None = None
) -> RelevanceModel:
    """With a `prior`, weights are drawn to its own and not to zero, so a few labels adjust it."""
    import numpy as np
    from scipy.optimize import minimize
    from scipy.special import expit
    from sklearn.feature_extraction import DictVectorizer

    prior = prior or RelevanceModel({}, 0)
    vectorizer = DictVectorizer()
    rows = vectorizer.fit_transform([features(words) | {"": 1} for words in posts])
    known = prior.weights | {"": prior.bias}
    start = np.array([known.get(name, 0) for name in vectorizer.feature_names_], dtype=float)
    signs = np.where(relevant, 1, -1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        margins, moved = signs * (rows @ weights), weights - start
        value = np.logaddexp(0, -margins).sum() + _PENALTY / 2 * moved @ moved
        return value, _PENALTY * moved - rows.T @ (signs * expit(-margins))

    fitted = minimize(loss, start, jac=True, method="L-BFGS-B").x.round(2).tolist()
    known |= dict(zip(vectorizer.feature_names_, fitted, strict=True))
    bias = known.pop("")
    return RelevanceModel(
        {name: weight for name, weight in known.items() if abs(weight) >= _NEGLIGIBLE}, bias
    )


@cache
def shipped_model() -> RelevanceModel:
    return RelevanceModel(**orjson.loads(SHIPPED.read_bytes()))
