"""ArcSight's Common Event Format, with or without a syslog header."""

import re
from collections.abc import Iterator

from core.errors import BadInput
from indexer.readers.alerts.syslog import Calendar, Parsed, header_time, log_lines, opening_lines, read_log
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import is_json
from indexer.readers.source import Source

START = re.compile(r"CEF: ?(?=\d(?:\.\d)?\|)")

_HEADER_NAMES = (
    *("cefVersion", "deviceVendor", "deviceProduct", "deviceVersion"),
    *("deviceEventClassId", "name", "severity"),
)
_FIELD = r"((?:[^|\\]++|\\.)*+)"
_HEADER = re.compile(r"\|".join([_FIELD] * len(_HEADER_NAMES)) + r"(?:\||$)")
_KEY = re.compile(r"(?:^|\s)([\w.\[\]-]{1,100})=")
# Vendors leave the backslashes of paths single, so \n in C:\new is kept as it is.
_ESCAPE = re.compile(r"\\([\\|=])")
_TIMES = ("rt", "end", "start", "syslogTime")


def parse(line: str, calendar: Calendar) -> Parsed:
    start = START.search(line)
    header = start and _HEADER.match(line, start.end())
    if not start or not header:
        raise BadInput("This is not a CEF line: it needs CEF:0 and six more fields separated by |.")
    parts = _KEY.split(line[header.end() :])
    pairs = [*zip(parts[1::2], parts[2::2], strict=True), *zip(_HEADER_NAMES, header.groups(), strict=True)]
    original = {name: _ESCAPE.sub(r"\1", value).strip() for name, value in pairs} | {"raw": line}
    record = {name: value for name, value in original.items() if value}
    if time := header_time(line[: start.start()]):
        record["syslogTime"] = time
    record |= {name: calendar.complete(record[name]) for name in _TIMES if name in record}
    if "src" not in record and "dst" not in record:  # otherwise the device only watched the traffic
        record["assetName"] = record.get("dhost") or record.get("shost") or record.get("dvchost", "")
    return record, original


def match(source: Source) -> Match:
    lines = opening_lines(source)
    events = sum(bool(START.search(line)) for line in lines)
    return Match.CERTAIN if 2 * events >= len(lines) > 0 and not is_json(source) else Match.NO


def read(source: Source) -> Iterator[Item]:
    return read_log(source, log_lines(source), parse)


READER = Reader("cef", ("alerts",), match, read)
