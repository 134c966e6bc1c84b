"""What the collectors of posts share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from core.errors import RateLimited, RemoteError
from indexer.feeds.http import Reply
from indexer.feeds.types import Pull
from indexer.readers import formats

PAGES = 10  # in one pull; the next goes on from there


@dataclass
class Page:
    reply: Reply
    count: int


def collect(
    pull: Pull, input_format: str, next_page: Callable[[], tuple[Page, bool]]
) -> Iterator[formats.Item]:
    """`next_page` moves `pull.state` past the page it returns, and says whether there are more."""
    for number in range(PAGES):
        try:
            page, more = next_page()
        except RateLimited:
            if number == 0:
                raise
            return
        except (AttributeError, LookupError, TypeError, ValueError):
            raise RemoteError("The server sent a reply that its API does not describe.") from None
        if page.count:
            yield from formats.read(pull.source(page.reply.content, input_format))
        if not more:
            return


def walk_back(state: dict[str, str], newest: str | None, cursor: str | None) -> bool:
    """For searches that run from new to old. `since` moves only when the walk is through, so that
    an interrupted one leaves no gap. Returns whether there is more."""
    if newest:
        state.setdefault("newest", newest)
    if cursor:
        state["cursor"] = cursor
        return True
    state.pop("cursor", None)
    if "newest" in state:
        state["since"] = state.pop("newest")
    return False
