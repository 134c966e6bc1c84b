"""Zeek's `conn.log`: tab-separated, JSON, or saved as a table."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

from core.errors import BadInput
from core.records.alerts import Alert
from core.records.base import Problem
from indexer.readers.alerts import values as clean
from indexer.readers.alerts.objects import each_alert
from indexer.readers.alerts.zeeklog import zeek_fields, zeek_records
from indexer.readers.flows.features import flow_as_alert, from_totals, number
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.jsonfile import first_json, json_values
from indexer.readers.source import Source
from indexer.readers.tables import column_key, find_table

_TELLING_KEYS = {"connstate", "proto"}
_TOTALS = ("duration", "orig_pkts", "resp_pkts", "orig_bytes", "resp_bytes")

_key = lru_cache(maxsize=1024)(column_key)


def match(source: Source) -> Match:
    return Match.NO if _records(source) is None else Match.CERTAIN


def read(source: Source) -> Iterator[Item]:
    records = _records(source)
    if records is None:
        raise BadInput('A conn.log has the fields "proto" and "conn_state".')
    return each_alert(source, records, partial(_alert, clean.Clock(source.options)))


def _records(source: Source) -> Iterable[tuple[int, Any] | Problem] | None:
    if names := zeek_fields(source):
        return zeek_records(source) if _is_conn(names) else None
    if _is_conn(first_json(source)):
        return json_values(source)
    table = find_table(source, _is_conn)
    return table.records() if table else None


def _is_conn(names: Iterable[str]) -> bool:
    return set(map(column_key, names)) >= _TELLING_KEYS


def _alert(clock: clean.Clock, record: object) -> Alert:
    if not isinstance(record, dict):
        raise BadInput("A connection must be a JSON object.")
    fields = {_key(name): value for name, value in record.items()}
    if isinstance(ends := fields.get("id"), dict):
        fields |= {"id" + _key(name): value for name, value in ends.items()}
    duration, packets_out, packets_in, bytes_out, bytes_in = (number(fields.get(_key(n)), n) for n in _TOTALS)
    # A connection of one packet has no byte counts, but its history tells whether it held data.
    if history := clean.text(fields.get("history")):
        bytes_out = bytes_out if bytes_out >= 0 or "D" in history else 0
        bytes_in = bytes_in if bytes_in >= 0 or "d" in history else 0
    time = clean.text(fields.get("ts"))
    return flow_as_alert(
        clean.as_json(record),
        from_totals(duration, packets_out, packets_in, bytes_out, bytes_in),
        clock.millis(time) if time else None,
        (fields.get("idorigh"), fields.get("idorigp")),
        (fields.get("idresph"), fields.get("idrespp")),
        clean.text(fields.get("ipproto")) or fields.get("proto"),
    )


READER = Reader("zeek-conn", ("alerts",), match, read)
