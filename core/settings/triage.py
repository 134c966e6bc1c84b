from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TriageSettings:
    """Settings for ranking alerts."""
