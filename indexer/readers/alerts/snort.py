"""One-line alerts of Snort and Suricata (`alert_fast`, `fast.log`), also as sent to syslog."""

import re
from collections.abc import Iterator

from core.errors import BadInput
from indexer.readers.alerts.syslog import Calendar, Parsed, header_time, log_lines, opening_lines, read_log
from indexer.readers.alerts.values import address
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import is_json
from indexer.readers.source import Source

RULE = re.compile(r"\[(?P<gid>\d{1,10}):(?P<sid>\d{1,10}):(?P<rev>\d{1,10})\] ")

_MESSAGE_END = re.compile(r" \[(?:\*\*\]|Classification:|Priority:)| \{[\w:-]{1,20}\} |$")
_CLASS = re.compile(r"\[Classification: (?P<class>[^\]]{0,200})\]")
_PRIORITY = re.compile(r"\[Priority: (?P<priority>\d+)\]")
_ENDS = re.compile(r"\{(?P<proto>[\w:-]{1,20})\} (\S{1,60}) -> (\S{1,60})")
_PORTED = ("TCP", "UDP", "SCTP")


def parse(line: str, calendar: Calendar) -> Parsed:
    rule = RULE.search(line)
    end = rule and _MESSAGE_END.search(line, rule.end())
    if not rule or not end:
        raise BadInput("This is not a Snort alert: it has no [generator:signature:revision].")
    time = header_time(line[: rule.start()]) or line.split()[0]
    original = {"timestamp": time, **rule.groupdict(), "msg": line[rule.end() : end.start()].strip('" ')}
    for pattern in (_CLASS, _PRIORITY, _ENDS):
        if found := pattern.search(line, end.start()):
            original |= found.groupdict()
    if found:
        for side, text in (("src", found[2]), ("dst", found[3])):
            # An IPv6 address and its port are joined by one more colon, so only the protocol tells.
            host, _, port = text.rpartition(":")
            if found["proto"] in _PORTED and address(host.strip("[]")):
                original |= {f"{side}_addr": host.strip("[]"), f"{side}_port": port}
            else:
                original[f"{side}_addr"] = text
    original["raw"] = line
    return original | {"timestamp": calendar.complete(time)}, original


def match(source: Source) -> Match:
    lines = opening_lines(source)
    alerts = sum(bool(RULE.search(line[:200])) and ("[**]" in line or " -> " in line) for line in lines)
    is_table = bool(lines) and "," in lines[0] and not RULE.search(lines[0])
    return Match.STRONG if 2 * alerts >= len(lines) > 0 and not (is_table or is_json(source)) else Match.NO


def read(source: Source) -> Iterator[Item]:
    return read_log(source, log_lines(source), parse)


READER = Reader("snort-fast", ("alerts",), match, read)
