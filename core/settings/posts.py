from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class PostSettings:
    """Settings for posts and intelligence services."""
