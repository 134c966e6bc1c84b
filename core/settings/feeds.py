from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FeedSettings:
    """Settings for following feeds."""
