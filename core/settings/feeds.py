from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FeedSettings:
    """Settings for following feeds."""

    feed_minutes: int = 60  # between pulls of a feed that has no interval of its own
    feed_schedule: bool = True  # whether `serve` pulls the feeds that are due
    feed_seconds: float = 120  # for one download, from connecting to the last byte
    feed_articles: int = 50  # full articles fetched per feed and pull; the rest wait for the next
    feed_private_hosts: tuple[str, ...] = ()  # internal hosts, as host or host:port, that links may lead to
