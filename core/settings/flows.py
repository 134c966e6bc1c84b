from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta


@dataclass(frozen=True, kw_only=True)
class FlowSettings:
    """Settings for clustering flows. The defaults are the paper's."""

    flow_bins: Annotated[int, Meta(ge=2, le=50)] = 10
    flow_support: Annotated[float, Meta(gt=0, le=1)] = 0.0001
    flow_wildcards: Annotated[int, Meta(ge=0, le=4)] = 3
    flow_clusters: Annotated[int, Meta(ge=1, le=200)] = 45
