from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar, Literal, get_args

from core.records.base import Record, Tlp

IocType = Literal[
    "url", "domain", "ipv4", "ipv6", "network", "email", "md5", "sha1", "sha256", "sha512", "cve"
]
IOC_TYPES: tuple[IocType, ...] = get_args(IocType)


@dataclass(slots=True)
class Claim(Record):
    """What one source says about one indicator. `value` is refanged and normalised."""

    writer: ClassVar[str] = "indexer.intel.writer"

    type: IocType
    value: str
    source: str
    first_seen: datetime | None = None
    last_seen: datetime | None = None
    labels: list[str] = field(default_factory=list)
    context: str | None = None  # the sentence or comment that named it
    port: int | None = None
    confidence: int | None = None  # 0 to 100
    compromised: bool = False  # a legitimate host that was broken into
    to_ids: bool | None = None
    tlp: Tlp | None = None
    public: bool = False  # from a public feed or post
    expires: datetime | None = None
    revoked: bool = False
    reference: str | None = None  # the source's own page about it
    details: dict[str, Any] = field(default_factory=dict)  # such as an EPSS score or a KEV due date
