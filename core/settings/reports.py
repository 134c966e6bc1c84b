from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """Settings for labelling reports."""
