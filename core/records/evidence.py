"""What intelligence says about stored alerts."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Evidence:
    """A trusted indicator was seen in the alerts of this cell."""

    cell: str
    weight: float  # 0 to 1: how far the source and its age can be trusted
    reason: str  # one sentence that names the defanged value and its source
    indicator: str  # the indicator's ID
