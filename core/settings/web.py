from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    """Settings for the server."""
