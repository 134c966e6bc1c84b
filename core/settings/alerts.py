from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from msgspec import Meta


@dataclass(frozen=True, kw_only=True)
class AlertSettings:
    """Settings for reading and keeping alerts."""

    home_networks: tuple[str, ...] = (
        "10.0.0.0/8",
        "172.16.0.0/12",
        "192.168.0.0/16",
        "100.64.0.0/10",
        "fc00::/7",
        "fe80::/10",
    )
    locate_addresses: bool = True  # look up the country when an alert names none
    follow_seconds: Annotated[float, Meta(gt=0)] = 1.0
    pull_url: str | None = field(default=None, repr=False)  # it may hold a password
    pull_index: str = "wazuh-alerts-*"
    pull_user: str | None = None
    pull_password: str | None = field(default=None, repr=False)
    pull_ca_file: Path | None = None
