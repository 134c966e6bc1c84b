from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class PostSettings:
    """Settings for posts and intelligence services."""

    services: tuple[str, ...] = ()  # those turned on; a key alone sends nothing
    service_urls: dict[str, str] = field(default_factory=dict, repr=False)  # MISP's, or a proxy's
    service_quotas: dict[str, str] = field(default_factory=dict)  # such as virustotal = "4/minute 500/day"
    service_seconds: float = 20
    service_cache_days: float = 7
    enrich_while_serving: bool = False
    virustotal_engines: int = 5  # four engines call 1.1.1.1 malicious
    virustotal_key: str = field(default="", repr=False)
    otx_key: str = field(default="", repr=False)
    abusech_key: str = field(default="", repr=False)
    misp_key: str = field(default="", repr=False)
    nvd_key: str = field(default="", repr=False)
    x_token: str = field(default="", repr=False)
    bluesky_handle: str = ""
    bluesky_password: str = field(default="", repr=False)
