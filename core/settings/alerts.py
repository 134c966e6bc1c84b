from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class AlertSettings:
    """Settings for reading and keeping alerts."""
