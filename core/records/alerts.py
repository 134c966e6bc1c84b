from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from core.records.base import Record, digest

HIGHEST_LEVEL = 15


@dataclass(slots=True)
class Alert(Record):
    """One event. Addresses are valid and normalised, and ports are in range."""

    writer: ClassVar[str] = "indexer.alerts.writer"

    original: str  # the input record, as a JSON object
    description: str
    timestamp: int | None = None  # milliseconds since 1970
    rule: str | None = None
    level: int | None = None  # Wazuh's scale, 0 to HIGHEST_LEVEL
    groups: tuple[str, ...] = ()
    techniques: tuple[str, ...] = ()  # ATT&CK IDs
    host: str | None = None
    host_ip: str | None = None
    user: str | None = None
    src_ip: str | None = None
    src_port: int | None = None
    dst_ip: str | None = None
    dst_port: int | None = None
    protocol: str | None = None  # lower case
    country: str | None = None
    log: str | None = None  # the log line or the telling fields, searched for words and indicators
    victim_is_source: bool | None = None  # when the sensor says which end is the target
    key: str | None = None  # an ID that no other event anywhere has, such as a document's in an index
    features: Sequence[float | None] | None = None  # of a flow
    flow_group: str | None = None  # shared by flows that are alike
    invented: bool = False  # made up for the demo


class Signature(NamedTuple):
    """What kind of alert this is, wherever and whenever it fired."""

    description: str
    rule: str | None
    level: int | None
    groups: tuple[str, ...]
    techniques: tuple[str, ...]

    @property
    def id(self) -> str:
        return digest(self.description, self.rule or "", str(self.level), *self.groups, "", *self.techniques)


class Track(NamedTuple):
    """Alerts that differ only in their time, as far as triage can tell."""

    signature: str
    series: str
    asset: str | None  # the machine of ours that it is about
    peer: str | None  # the address at the other end
    outbound: bool  # the asset is the source
    flow_group: str | None


@dataclass
class Activity:
    """A compact summary of alerts. Those without a time are left out of `times`."""

    signatures: dict[str, Signature] = field(default_factory=dict)
    times: dict[Track, list[int]] = field(default_factory=lambda: defaultdict(list))  # in no order


def series_id(description: str, rule: str | None, asset: str | None) -> str:
    return digest(description, rule or "", asset or "")
