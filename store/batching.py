"""Splitting a stream into requests of bounded size."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

TERMS_PER_QUERY = 20_000


def batches(items: Iterable[T], size: int = TERMS_PER_QUERY) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
