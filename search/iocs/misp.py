"""Indicators and reports as the parts of a MISP event."""

from datetime import datetime
from typing import Any

from core.records.base import Tlp
from core.records.indicators import Indicator
from search.iocs.stix import stable_uuid
from store.connection import Json

_NETWORK, _PAYLOAD = "Network activity", "Payload delivery"
_TYPES = {
    "url": ("url", _NETWORK),
    "domain": ("domain", _NETWORK),
    "ipv4": ("ip-dst", _NETWORK),
    "ipv6": ("ip-dst", _NETWORK),
    "network": ("ip-dst", _NETWORK),
    "email": ("email", _NETWORK),
    "cve": ("vulnerability", "External analysis"),
}
_OWN_ORGANISATION, _AS_THE_EVENT = "0", "5"
_UNDEFINED_THREAT, _ANALYSIS_COMPLETE = "4", "2"


def event_header(name: str, title: str, now: datetime) -> Json:
    """Unpublished and kept to the importing organisation, until someone there decides otherwise."""
    return {
        "uuid": stable_uuid(name),
        "info": title,
        "date": now.date(),
        "timestamp": str(int(now.timestamp())),
        "published": False,
        "distribution": _OWN_ORGANISATION,
        "threat_level_id": _UNDEFINED_THREAT,
        "analysis": _ANALYSIS_COMPLETE,
    }


def tlp_tag(tlp: Tlp) -> Json:
    return {"name": f"tlp:{tlp}"}


def attribute(event: str, indicator: Indicator, not_blocked: str | None) -> Json:
    """Only what a blocklist would hold is flagged for detection."""
    type, category = _TYPES.get(indicator.type, (indicator.type, _PAYLOAD))
    seen = {"first_seen": indicator.first_seen, "last_seen": indicator.last_seen}
    comment = f"Named by {', '.join(indicator.sources[:20])}."
    return {name: time for name, time in seen.items() if time} | {
        "uuid": stable_uuid(event + indicator.id),
        "type": type,
        "category": category,
        "value": indicator.value,
        "to_ids": not not_blocked and indicator.type != "cve",
        "deleted": indicator.status == "revoked",
        "distribution": _AS_THE_EVENT,
        "comment": f"{comment} Not for detection: {not_blocked}." if not_blocked else comment,
        # A label that reads like a marking must not pass for one.
        "Tag": [
            tlp_tag(indicator.tlp),
            *({"name": name} for name in indicator.labels if name[:4].lower() != "tlp:"),
        ],
    }


def event_report(event: str, report: Any) -> Json:
    return {
        "uuid": stable_uuid(event + report.id),
        "name": report.title or report.id,
        "content": report.text,
        "distribution": _AS_THE_EVENT,
    }
