"""Labelled accounts, from timelines or from the paper's feature table."""

from math import isfinite, nan

import numpy as np

from core.errors import BadInput
from indexer.accounts.classifier import Labels, Rows
from indexer.accounts.features import FEATURES, GAPS, account_features
from indexer.readers.dates import TimeReader
from indexer.readers.jsonfile import is_json, json_values
from indexer.readers.posts.timelines import timeline
from indexer.readers.source import Source, unpack
from indexer.readers.tables import column_key, find_table
from indexer.training import read_label, without_problems

# In the published table, gaps were taken between unsorted posts (for most accounts they add up to more
# than the whole period), and the other two depend on the rest of its data. No timeline would match them.
_UNREPRODUCIBLE = {*GAPS, "Tweet Similarity", "Source Ratio"}
_KEYS = [None if name in _UNREPRODUCIBLE else column_key(name) for name in FEATURES]

Example = tuple[list[float], bool]


def labelled_accounts(source: Source) -> tuple[Rows, Labels]:
    examples = [
        example
        for file in without_problems(unpack(source))
        for example in (_timelines(file) if is_json(file) else _table(file))
    ]
    rows = np.array([row for row, _ in examples], dtype=float).reshape(-1, len(FEATURES))
    return rows, np.array([bot for _, bot in examples], dtype=bool)


def _timelines(source: Source) -> list[Example]:
    times = TimeReader(source.options)
    accounts = []
    for line, account in without_problems(json_values(source)):
        try:
            posts = timeline(account, times)
        except (BadInput, AttributeError, KeyError, TypeError) as error:
            cause = (
                error.message
                if isinstance(error, BadInput)
                else 'A timeline needs "screen_name" and "posts".'
            )
            raise BadInput(f"{source.name}:{line}: {cause}") from error
        if posts:
            accounts.append((posts, read_label(account.get("label", ""), source.name, line)))
    clients = len({post.client for posts, _ in accounts for post in posts if post.client})
    return [(account_features(posts, clients), bot) for posts, bot in accounts]


def _table(source: Source) -> list[Example]:
    table = find_table(source, lambda keys: len(keys.intersection(_KEYS)) >= 5)
    if table is None:
        raise BadInput(
            f"{source.name}: training takes timelines in JSON, or a table with the paper's columns "
            '("Number of Tweet", "Retweet Ratio", ..., "Class"). This file is neither.'
        )
    examples = []
    keys = table.keys
    for line, cells in without_problems(table.rows()):
        row = dict(zip(keys, cells, strict=True))
        values = [_number(row.get(key or "", ""), table.separator, f"{source.name}:{line}") for key in _KEYS]
        examples.append((values, read_label(row.get("class", row.get("label", "")), source.name, line)))
    return examples


def _number(cell: str, separator: str | None, where: str) -> float:
    text = cell.strip().lower()
    text = {"true": "1", "false": "0", "": "nan"}.get(text, text)
    try:
        number = float(text.replace(",", ".") if separator == ";" else text)
    except ValueError:
        raise BadInput(f'{where}: "{cell[:40]}" is not a number.') from None
    return number if isfinite(number) and abs(number) < 1e38 else nan
