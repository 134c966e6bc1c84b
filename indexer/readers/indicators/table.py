"""Anyone's table or JSON records of indicators, read by the usual names of their columns."""

import re
from collections.abc import Iterator
from typing import Any

from core.errors import BadInput
from core.records.base import Skipped, Tlp
from core.records.indicators import Claim
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.indicators.claims import FAMILIES, claim, distinct, family, source_name
from indexer.readers.indicators.entries import Entry, field_keys, read_entries
from indexer.readers.jsonfile import is_json
from indexer.readers.markings import tlp_in, tlp_named
from indexer.readers.source import Source
from indexer.readers.tables import column_key, find_table, opening_rows

COLUMNS = {
    "value": ("indicator", "ioc", "iocvalue", "indicatorvalue", "observable", "observablevalue", "value"),
    "type": ("type", "ioctype", "indicatortype", "observabletype", "datatype"),
    "source": ("source", "feed", "provider"),
    "first_seen": (
        "firstseen",
        "firstseenutc",
        "dateadded",
        "added",
        "created",
        "validfrom",
        "date",
        "timestamp",
    ),
    "last_seen": ("lastseen", "lastseenutc", "updated"),
    "expires": ("expires", "expiry", "expiration", "validuntil"),
    "labels": (
        "labels",
        "label",
        "tags",
        "tag",
        "malware",
        "family",
        "malwarefamily",
        "threat",
        "actor",
        "campaign",
    ),
    "context": ("context", "comment", "comments", "description", "note", "notes", "reason"),
    "port": ("port",),
    "confidence": ("confidence", "confidencelevel"),
    "compromised": ("compromised", "iscompromised"),
    "to_ids": ("toids",),
    "revoked": ("revoked",),
    "status": ("status", "verdict"),
    "tlp": ("tlp", "marking"),
    "reference": ("reference", "references", "link"),
}
_KNOWN = {key for keys in COLUMNS.values() for key in keys} | FAMILIES.keys() | {"id", "filename"}
# These would pass for a domain or a file's hash.
_OTHER_TYPE = re.compile(
    r"^file$|filename|path|mutex|reg|imphash|pehash|ssdeep|ja3|jarm|x509|cert|yara|agent|subject|process"
)
_FILE_AND_HASH = re.compile(r"filename\|(md5|sha1|sha256|sha512)")  # as MISP exports it
_NOT_HOSTILE = ("filtered", "mentioned", "benign", "clean", "false positive", "allowed")
_CONFIDENCES = {"low": 15, "medium": 50, "moderate": 50, "high": 85}  # the scale of STIX 2.1, appendix A


def match(source: Source) -> Match:
    keys = field_keys(source, lambda keys: _fits(source, keys))
    if not keys:
        return Match.NO
    if "value" in source.options.columns:
        return Match.STRONG
    if not is_json(source) and len(keys & _KNOWN) < 2 and _is_under_a_title(source, keys):
        return Match.POSSIBLE
    if source.options.kind == "iocs":
        return Match.STRONG
    if "text" in keys:
        return Match.NO
    if keys & set(COLUMNS["value"][:-1]) or {"type", "value"} <= keys:
        return Match.LIKELY
    # A log or a catalogue of reports also has a column of addresses or hashes, among many of its own.
    return Match.LIKELY if "title" not in keys and len(keys & _KNOWN) >= 0.75 * len(keys) else Match.NO


def read(source: Source) -> Iterator[Item]:
    return read_entries(source, lambda keys: _fits(source, keys), _convert)


def _is_under_a_title(source: Source, keys: set[str]) -> bool:
    """A lone "Domains" or a comment such as "# IP, count" heads a blocklist, in whatever syntax."""
    rows = (cells for _, _, cells in opening_rows(source) if _fits(source, set(map(column_key, cells))))
    return len(keys) == 1 or next(rows)[0].startswith("#")


def _fits(source: Source, keys: set[str]) -> bool:
    return not keys.isdisjoint(_columns(source)["value"]) or not keys.isdisjoint(FAMILIES)


def _columns(source: Source) -> dict[str, tuple[str, ...]]:
    return COLUMNS | {name: (column_key(column),) for name, column in source.options.columns.items()}


def _convert(entry: Entry) -> Iterator[Claim | Skipped]:
    columns = entry.source.cached(_columns)
    if not entry.fields.keys().isdisjoint(columns["value"]):
        type_name = entry.text(*columns["type"])
        values = [(entry.text(*columns["value"]), family(type_name))]
    else:
        type_name, values = (
            "",
            [(entry.text(key), FAMILIES[key]) for key in entry.fields if key in FAMILIES and entry.text(key)],
        )
    if composite := _FILE_AND_HASH.fullmatch(type_name):
        values = [(values[0][0].rpartition("|")[2], family(composite[1]))]
    if not values:
        raise BadInput("The row has no indicator.")
    name, fields = source_name(entry.source, entry.text(*columns["source"])), _fields(entry, columns)
    for value, type in values:
        if type is None and _OTHER_TYPE.search(column_key(type_name)):
            yield Skipped(f"indicators of type {type_name[:40]}")
        else:
            # Spreadsheet-safe exports put an apostrophe before some values.
            yield claim(value.removeprefix("'"), type, name, **fields)


def _fields(entry: Entry, columns: dict[str, tuple[str, ...]]) -> dict[str, Any]:
    status = entry.text(*columns["status"]).lower()
    return {
        "first_seen": entry.time(*columns["first_seen"]),
        "last_seen": entry.time(*columns["last_seen"]),
        "expires": entry.time(*columns["expires"]),
        "labels": distinct(*(word for key in columns["labels"] for word in entry.words(key))),
        "context": entry.text(*columns["context"]) or None,
        "port": entry.whole(*columns["port"], most=65535),
        "confidence": _confidence(entry, columns["confidence"]),
        "compromised": bool(entry.flag(*columns["compromised"])),
        "to_ids": False if status in _NOT_HOSTILE else entry.flag(*columns["to_ids"]),
        "revoked": status == "revoked" or bool(entry.flag(*columns["revoked"])),
        "tlp": _tlp(entry.text(*columns["tlp"]))
        or tlp_in(entry.text(*columns["labels"]))
        or entry.source.cached(_banner_tlp),
        "reference": entry.text(*columns["reference"]) or None,
    }


def _confidence(entry: Entry, keys: tuple[str, ...]) -> int | None:
    text = entry.text(*keys).lower()
    if text in _CONFIDENCES:
        return _CONFIDENCES[text]
    number = entry.number(*keys, most=100)
    is_fraction = number is not None and number <= 1 and not text.isdecimal() and "%" not in text
    return None if number is None else round(number * 100 if is_fraction else number)


def _tlp(text: str) -> Tlp | None:
    if text and not tlp_named(text):
        raise BadInput(f'"{text[:40]}" is not a TLP marking.')
    return tlp_named(text)


def _banner_tlp(source: Source) -> Tlp | None:
    """A marking in the rows above the header."""
    table = find_table(source, lambda keys: _fits(source, keys))
    above = [cells for line, _, cells in opening_rows(source) if table and line < table.header_line]
    return tlp_in(" ".join(cell for cells in above for cell in cells))


READER = Reader("ioc-table", ("iocs",), match, read)
