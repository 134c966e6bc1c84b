from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta


@dataclass(frozen=True, kw_only=True)
class ReportSettings:
    """Settings for labelling reports."""

    topic_counts: tuple[Annotated[int, Meta(ge=1, le=200)], ...] = ()  # the candidates; unset: by size
    summary_margin: float = 0.2  # a cluster whose two leading topics are closer than this is split
    refit_share: float = 0.2  # refit once this share has been added since the last fit
    period_reports: Annotated[int, Meta(ge=20)] = 10_000  # a larger collection is fitted by period
