"""`train posts`: the shipped relevance model, adjusted to a team's own labels."""

from dataclasses import asdict

from indexer.posts.candidates import Reading, read_post
from indexer.posts.judge import Judge
from indexer.posts.relevance import THRESHOLD, RelevanceModel, fit, shipped_model
from indexer.posts.revise import revise, writing_posts
from indexer.readers.posts.table import labelled_posts
from indexer.readers.source import Source, unpack
from indexer.training import TrainResult, check_classes, folds, read_label, scored, without_problems
from store.client import Store
from store.indicators import distinct
from store.models import StoredModel, save_model

Example = tuple[Reading, bool]


def train(store: Store, source: Source, test: Source | None = None) -> TrainResult:
    """Fits and scores the model, and then judges all stored posts with it."""
    examples = _examples(source)
    labels = [relevant for _, relevant in examples]
    check_classes(labels)
    model = _fit(examples)
    if test:
        outcomes = _outcomes(model, _examples(test))
    else:
        outcomes = [
            outcome
            for known, held_out in folds(labels, store.settings.seed)
            for outcome in _outcomes(_fit([examples[i] for i in known]), [examples[i] for i in held_out])
        ]
    truth, predicted = ([outcome[side] for outcome in outcomes] for side in (0, 1))
    result = scored(truth, predicted, len(examples), on_test_file=test is not None)
    with writing_posts(store):
        save_model(store, "posts", "relevance", StoredModel(asdict(model)))
        revise(store, Judge(store), distinct(store, "posts", "fold", {"term": {"listed": False}}))
    return result


def _examples(source: Source) -> list[Example]:
    return [
        (read_post(post.text), read_label(label, file.name, line))
        for file in without_problems(unpack(source))
        for line, post, label in without_problems(labelled_posts(file))
    ]


def _fit(examples: list[Example]) -> RelevanceModel:
    return fit([reading.words for reading, _ in examples], [label for _, label in examples], shipped_model())


def _outcomes(model: RelevanceModel, examples: list[Example]) -> list[tuple[bool, bool]]:
    return [(label, model.relevance(reading) >= THRESHOLD) for reading, label in examples]
