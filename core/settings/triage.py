from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class TriageSettings:
    """Settings for ranking alerts."""

    embedding_folder: Path | None = None  # holds model.onnx and tokenizer.json; unset, they are downloaded
    alert_cluster_size: int = 18
    # The paper's W: a multiplier for each rule ID, group or ATT&CK technique. Others count 1.
    alert_weights: dict[str, float] = field(default_factory=dict)
    mute_days: int = 14
