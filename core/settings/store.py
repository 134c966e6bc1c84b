from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from platformdirs import user_cache_path


@dataclass(frozen=True, kw_only=True)
class StoreSettings:
    """Settings for OpenSearch."""

    opensearch_url: str | None = field(default=None, repr=False)  # it may hold a password
    opensearch_user: str | None = None
    opensearch_password: str | None = field(default=None, repr=False)
    opensearch_ca_file: Path | None = None
    index_prefix: Annotated[str, Meta(pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$")] = "threatsift"
    shards: Annotated[int, Meta(ge=1)] = 1
    replicas: Annotated[int, Meta(ge=0)] | None = None  # unset: one, as soon as there is a second node
    node_heap: Annotated[str, Meta(pattern=r"^\d+[mg]$")] = "1g"
    cache: Path = field(default_factory=lambda: user_cache_path("threatsift", use_site_for_root=True))
