from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class IntelSettings:
    """Settings for indicators and matching."""
