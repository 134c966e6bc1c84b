"""Indicators and reports as STIX 2.1 objects."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import blake2b
from typing import Any
from uuid import UUID

from core.records.base import Tlp
from core.records.indicators import Indicator
from core.wording import utc_stamp
from store.connection import Json
from store.indicators import start_of

# The four markings that the specification fixes. AMBER+STRICT is AMBER and a statement.
_TLP = {
    "white": "613f2e26-407d-48c7-9eca-b8e91df99dc9",
    "green": "34098fce-860f-48ae-8e50-ebd3cc5e41da",
    "amber": "f88d31f6-486f-44da-b317-01333bde0b82",
    "red": "5e57c739-391a-4eb3-b6be-7d15ca92d5ed",
}
_MARKINGS_CREATED = "2017-01-20T00:00:00.000Z"
_STRICT = "TLP:AMBER+STRICT. Not to be shared outside the recipient's organisation."
_PATHS = {
    "url": "url:value",
    "domain": "domain-name:value",
    "ipv4": "ipv4-addr:value",
    "ipv6": "ipv6-addr:value",
    "email": "email-addr:value",
    "md5": "file:hashes.MD5",
    "sha1": "file:hashes.'SHA-1'",
    "sha256": "file:hashes.'SHA-256'",
    "sha512": "file:hashes.'SHA-512'",
}


def stable_uuid(name: str) -> str:
    """The same for each export, so that a second import updates. STIX and MISP both ask for version 4."""
    return str(UUID(bytes=blake2b(name.encode(), digest_size=16).digest(), version=4))


def object_id(id: str, ioc_type: str) -> str:
    return f"{'vulnerability' if ioc_type == 'cve' else 'indicator'}--{stable_uuid(id)}"


def marking_definitions() -> Iterator[Json]:
    common = {"type": "marking-definition", "spec_version": "2.1", "created": _MARKINGS_CREATED}
    for level, uuid in _TLP.items():
        named = {"id": f"marking-definition--{uuid}", "name": f"TLP:{level.upper()}"}
        yield common | named | {"definition_type": "tlp", "definition": {"tlp": level}}
    strict = {"definition_type": "statement", "definition": {"statement": _STRICT}}
    yield common | strict | {"id": _markings("amber+strict")[1]}


def indicator_object(indicator: Indicator, trust: float, now: datetime) -> Json:
    claims = indicator.claims
    references = {(claim.source, claim.reference) for claim in claims if claim.reference}
    described = next((claim.context for claim in claims if claim.context), "")
    common: Json = _common(object_id(indicator.id, indicator.type), indicator.added, now, indicator.tlp) | {
        "name": indicator.value,
        "description": f"Named by {', '.join(indicator.sources[:20])}. {described}".strip(),
        "labels": indicator.labels,
        "external_references": [_reference(*one) for one in sorted(references)[:20]],
    }
    if indicator.type == "cve":
        common["external_references"].insert(0, {"source_name": "cve", "external_id": indicator.value})
        return _without_blanks(common)
    valid_from = min(filter(None, (indicator.first_seen, indicator.added)))
    ends = [claim.expires for claim in claims if claim.accuses]
    valid_until = max(filter(None, ends)) if ends and all(ends) and not indicator.override else None
    if valid_until and valid_until <= valid_from:
        valid_from = valid_until.replace(year=valid_until.year - 1, day=1)
    return _without_blanks(
        common
        | {
            "indicator_types": [_indicator_type(indicator)],
            "labels": indicator.labels + ["not-for-detection"] * (_indicator_type(indicator) == "unknown"),
            "pattern": _pattern(indicator),
            "pattern_type": "stix",
            "valid_from": _time(valid_from),
            "valid_until": valid_until and _time(valid_until),
            "confidence": round(100 * trust),
            "revoked": indicator.status == "revoked" or None,
        }
    )


def report_object(report: Any, tlp: Tlp, refs: list[str], now: datetime) -> Json:
    published = start_of(report.published) if report.published else now
    return _without_blanks(
        _common(f"report--{stable_uuid(report.id)}", min(published, now), now, tlp)
        | {
            "name": report.title or report.id,
            "description": report.text,
            "report_types": ["threat-report"],
            "published": _time(published),
            "labels": [label.name for label in report.labels if label.type not in ("topic", "phrase")][:30],
            "external_references": [_reference(report.source or "publisher", report.url)]
            if report.url
            else [],
            "object_refs": refs or _markings(tlp),  # the list may not be empty
        }
    )


def _common(id: str, created: datetime, now: datetime, tlp: Tlp) -> Json:
    return {
        "type": id.partition("--")[0],
        "spec_version": "2.1",
        "id": id,
        "created": _time(created),
        "modified": _time(max(created, now)),
        "object_marking_refs": _markings(tlp),
    }


def _markings(tlp: Tlp) -> list[str]:
    level = {"clear": "white", "amber+strict": "amber"}.get(tlp, tlp)
    uuids = [_TLP[level], stable_uuid(_STRICT)] if tlp == "amber+strict" else [_TLP[level]]
    return [f"marking-definition--{uuid}" for uuid in uuids]


def _reference(source: str, link: str) -> Json:
    from requests.utils import requote_uri

    is_link = link.startswith(("http://", "https://"))
    # The validator reads these two source names as a promise of an ID of their own form.
    name = f"{source} source" if source.lower() in ("cve", "capec") else source
    return {"source_name": name} | ({"url": requote_uri(link)} if is_link else {"description": link})


def _indicator_type(indicator: Indicator) -> str:
    stated = [claim for claim in indicator.claims if claim.accuses and not claim.derived]
    if indicator.override or indicator.status == "revoked":
        return "malicious-activity"
    if not stated or indicator.conflict:
        return "unknown"
    return "compromised" if all(claim.compromised for claim in stated) else "malicious-activity"


def _pattern(indicator: Indicator) -> str:
    value = indicator.value.replace("\\", "\\\\").replace("'", "\\'")
    if indicator.type == "network":
        return f"[{_PATHS['ipv6' if ':' in value else 'ipv4']} ISSUBSET '{value}']"
    return f"[{_PATHS[indicator.type]} = '{value}']"


def _time(moment: datetime) -> str:
    return utc_stamp(moment, "milliseconds")


def _without_blanks(stix: Json) -> Json:
    return {name: value for name, value in stix.items() if value or value == 0}
