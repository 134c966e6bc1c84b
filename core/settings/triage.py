from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta


@dataclass(frozen=True, kw_only=True)
class TriageSettings:
    """Settings for ranking alerts."""

    embedding_folder: Path | None = None  # holds model.onnx and tokenizer.json; unset, they are downloaded
    alert_cluster_size: Annotated[int, Meta(ge=2, le=1000)] = 18
    # The paper's W: a multiplier for each rule ID, group or ATT&CK technique. Others count 1.
    alert_weights: dict[str, Annotated[float, Meta(ge=0, le=1000)]] = field(default_factory=dict)
    mute_days: Annotated[int, Meta(ge=1, le=365)] = 14
