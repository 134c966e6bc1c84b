"""Ways to pull a feed. Each module here declares one as `FEED_TYPE`."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from core.records.feeds import Feed
from core.settings import Settings
from indexer.feeds.addresses import shown
from indexer.feeds.http import Reply, fetch
from indexer.readers.formats import Item
from indexer.readers.source import ReadOptions, Source


@dataclass
class Pull:
    """One pull of one feed."""

    feed: Feed
    settings: Settings
    state: dict[str, str] = field(default_factory=dict)  # cursors; kept only if all that came is stored

    def get(
        self, url: str, params: Mapping[str, Any] | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Asks the feed's own server, with the user's headers. Not for addresses found in its content."""
        return fetch(
            url,
            trusted=True,
            params=params,
            headers={**(headers or {}), **self.feed.headers},
            seconds=self.settings.feed_seconds,
            private_hosts=self.settings.feed_private_hosts,
        )

    def source(self, content: bytes, input_format: str | None = None) -> Source:
        """Downloaded bytes as a file for the readers."""
        options = ReadOptions(kind=self.feed.kind, input_format=input_format, source=self.feed.name)
        return Source.from_bytes(shown(self.feed.url), content, options)


@dataclass(frozen=True)
class FeedType:
    name: str  # as given to --type
    example: str  # an address, for the help
    accepts: Callable[[str], bool]  # whether an address is plainly of this type
    pull: Callable[[Pull], Iterator[Item]]  # raises a ThreatsiftError when the server fails


@cache
def feed_types() -> dict[str, FeedType]:
    modules = (
        importlib.import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}.")
    )
    return {module.FEED_TYPE.name: module.FEED_TYPE for module in modules}
