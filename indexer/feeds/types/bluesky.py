"""A Bluesky search, signed in if the settings hold a handle and an app password."""

from collections.abc import Iterator
from functools import partial

from indexer.feeds.http import fetch
from indexer.feeds.social import Page, collect, walk_back
from indexer.feeds.types import FeedType, Pull
from indexer.readers.formats import Item

PUBLIC_SERVER = "https://public.api.bsky.app"
ACCOUNT_SERVER = "https://bsky.social"


def pull_posts(pull: Pull) -> Iterator[Item]:
    settings = pull.settings
    usual = ACCOUNT_SERVER if settings.bluesky_handle else PUBLIC_SERVER
    api = settings.service_urls.get("bluesky", usual).rstrip("/") + "/xrpc"
    headers = {}
    if settings.bluesky_handle:
        session = fetch(
            f"{api}/com.atproto.server.createSession",
            trusted=True,
            method="POST",
            json={"identifier": settings.bluesky_handle, "password": settings.bluesky_password},
            seconds=settings.feed_seconds,
        )
        headers["Authorization"] = f"Bearer {session.checked().json().get('accessJwt')}"
    return collect(pull, "bluesky", partial(_next_page, pull, api, headers))


def _next_page(pull: Pull, api: str, headers: dict[str, str]) -> tuple[Page, bool]:
    since = pull.state.get("since")
    params = {
        "q": pull.feed.url.removeprefix("bluesky:"),
        "sort": "latest",
        "limit": 100,
        "since": since,
        "cursor": pull.state.get("cursor"),
    }
    reply = pull.get(f"{api}/app.bsky.feed.searchPosts", params, headers).checked()
    found = reply.json()
    posts = found["posts"]
    newest = max((post["indexedAt"] for post in posts), default=None)
    # A first pull takes the newest page, not all of history.
    return Page(reply, len(posts)), walk_back(
        pull.state, newest, found.get("cursor") if posts and since else None
    )


FEED_TYPE = FeedType(
    "bluesky", "bluesky:#malware", lambda address: address.startswith("bluesky:"), pull_posts
)
