from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WebSettings:
    """Settings for the server."""

    allowed_hosts: tuple[str, ...] = ()  # names that the server answers to, besides localhost and addresses
    upload_mib: int = 4096
