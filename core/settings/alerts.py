from dataclasses import dataclass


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
