"""A Mastodon hashtag or, with a token in the feed's headers, a search."""

import re
from collections.abc import Iterator
from functools import partial
from urllib.parse import quote

from core.errors import BadRequest
from indexer.feeds.social import Page, collect
from indexer.feeds.types import FeedType, Pull
from indexer.readers.formats import Item

EXAMPLE = "mastodon:malware@infosec.exchange"
PAGE_SIZE = 40


def pull_posts(pull: Pull) -> Iterator[Item]:
    query, _, instance = pull.feed.url.removeprefix("mastodon:").rpartition("@")
    if not query or not re.fullmatch(r"[\w.-]+(:\d+)?", instance):
        raise BadRequest(f"Name a tag and an instance, as in {EXAMPLE}.")
    server = pull.settings.service_urls.get(instance, f"https://{instance}").rstrip("/")
    return collect(pull, "mastodon", partial(_next_page, pull, server, query))


def _next_page(pull: Pull, server: str, query: str) -> tuple[Page, bool]:
    # `min_id` gives the page just after that post, where `since_id` would skip to the newest.
    params = {"limit": PAGE_SIZE, "min_id": pull.state.get("since")}
    if re.fullmatch(r"#?\w+", query):
        reply = pull.get(f"{server}/api/v1/timelines/tag/{quote(query.lstrip('#'))}", params).checked()
        statuses = reply.json()
    else:
        reply = pull.get(f"{server}/api/v2/search", params | {"q": query, "type": "statuses"}).checked()
        statuses = reply.json()["statuses"]
    if statuses:
        pull.state["since"] = max((status["id"] for status in statuses), key=lambda id: (len(id), id))
    return Page(reply, len(statuses)), bool(statuses and params["min_id"])


FEED_TYPE = FeedType("mastodon", EXAMPLE, lambda address: address.startswith("mastodon:"), pull_posts)
