"""CICFlowMeter's CSV, under the column names of each of its versions and of the common re-editions."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from operator import itemgetter

from core.errors import BadInput
from core.records.alerts import Alert
from core.records.base import Note, Skipped
from core.records.flows import MEASURES
from indexer.readers.alerts import values as clean
from indexer.readers.alerts.objects import each_alert
from indexer.readers.flows.features import flow_as_alert, number
from indexer.readers.formats import Item, Match, Reader
from indexer.readers.source import ReadOptions, Source
from indexer.readers.tables import Table, column_key, find_table

# Each field's columns, best first, with the words shortened as in _SHORT.
COLUMNS = {
    "duration": "flowduration",
    "packets_out": "totfwdpkt",
    "packets_in": "totbwdpkt",
    "bytes_out": "totlenfwdpkt fwdpktlentot",
    "bytes_in": "totlenbwdpkt bwdpktlentot",
    "gap": "flowiatmean",
    "packet_size": "avgpktsize pktsizeavg",
    "data_packets_out": "fwdactdatapkt actdatapktfwd",
    "segment_size_out": "fwdsegsizeavg avgfwdsegsize fwdpktlenmean",
    "window": "initfwdwinbyt fwdinitwinbyt initwinbytfwd",
    "rate_out": "fwdpkt",
    "rate_in": "bwdpkt",
    "syn": "synflagcnt",
    "ack": "ackflagcnt",
    "psh": "pshflagcnt",
    "subflow_bytes_out": "subflowfwdbyt",
    "time": "timestamp",
    "src_ip": "srcip",
    "src_port": "srcport",
    "dst_ip": "dstip",
    "dst_port": "dstport",
    "protocol": "protocol",
}
LEAST_MEASURES = 3
MICROSECONDS = 1e6

_SHORT = {
    **{"packets": "pkt", "packet": "pkt", "pkts": "pkt", "bytes": "byt", "byts": "byt", "count": "cnt"},
    **{"forward": "fwd", "backward": "bwd", "source": "src", "destination": "dst", "total": "tot"},
    **{"lengthof": "len", "length": "len", "average": "avg", "segment": "seg"},
    **{"packetss": "pkt", "pktss": "pkt", "packetsize": "pktsize", "pktsize": "pktsize"},
}
_LONG_WORD = re.compile("|".join(sorted(_SHORT, key=len, reverse=True)))
_CONTEXT = ("time", "src_ip", "src_port", "dst_ip", "dst_port", "protocol")
_DATE = re.compile(r"\s*(\d\d?)[/.-](\d\d?)[/.-]")
_NO_ZONE = re.compile(r"^[^:]*:[\d:.,]+\s*([AaPp][Mm])?\s*$")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_TOTAL_ROW = frozenset({"total", "totals", "grand total", "sum"})
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]?")
_DATES_SAMPLED = 10_000


def match(source: Source) -> Match:
    return Match.CERTAIN if find_table(source, _is_header) else Match.NO


def read(source: Source) -> Iterator[Item]:
    table = find_table(source, _is_header)
    if table is None:
        raise BadInput(f'No header has {LEAST_MEASURES} flow features, such as "Flow Duration".')
    places = _places(table.keys) | _chosen_places(table)
    measures = [name for name in MEASURES if name in places]
    measure_cells = itemgetter(*(places[name] for name in measures))
    # An absent column is read from an empty cell added to each row.
    context_cells = itemgetter(*(places.get(name, -1) for name in _CONTEXT))
    in_microseconds = [name for name in measures if MEASURES[name] == "seconds"]
    times = islice(table.column(table.keys[places["time"]]), _DATES_SAMPLED) if "time" in places else ()
    options, notes = _assume_about_times(source.options, [time for time in times if clean.text(time)])
    clock, names = clean.Clock(options), table.names

    def alert(cells: list[str]) -> Alert | Skipped:
        if cells[0].strip().lower() in _TOTAL_ROW:
            return Skipped("row of totals")
        original = clean.as_json(dict(zip(names, map(str.strip, cells), strict=True)))
        try:
            numbers = dict(zip(measures, map(float, measure_cells(cells)), strict=True))
        except ValueError:
            numbers = {name: _spelled_number(table, cells, places[name]) for name in measures}
        for name in in_microseconds:
            numbers[name] /= MICROSECONDS
        cells.append("")
        time, src_ip, src_port, dst_ip, dst_port, protocol = context_cells(cells)
        timestamp = clock.millis(time.strip()) if clean.text(time) else None
        return flow_as_alert(original, numbers, timestamp, (src_ip, src_port), (dst_ip, dst_port), protocol)

    yield from notes
    yield from each_alert(source, table.rows(), alert)


def _is_header(keys: set[str]) -> bool:
    return len(_places(list(keys)).keys() & MEASURES.keys()) >= LEAST_MEASURES


def _places(keys: list[str]) -> dict[str, int]:
    short = [_LONG_WORD.sub(lambda word: _SHORT[word[0]], key) for key in keys]
    found = {name: [key for key in columns.split() if key in short] for name, columns in COLUMNS.items()}
    return {name: short.index(present[0]) for name, present in found.items() if present}


def _chosen_places(table: Table) -> dict[str, int]:
    chosen = table.source.options.columns
    for name, column in chosen.items():
        if name not in COLUMNS:
            raise BadInput(f'A flow has no field "{name}". Use one of: {", ".join(COLUMNS)}.')
        if column_key(column) not in table.keys:
            raise BadInput(f'There is no column "{column}".', table.header_line)
    return {name: table.keys.index(column_key(column)) for name, column in chosen.items()}


def _assume_about_times(options: ReadOptions, times: list[str]) -> tuple[ReadOptions, list[Note]]:
    """CICFlowMeter writes local time and the day first, but a spreadsheet may have turned the dates round."""
    notes = []
    if times and options.timezone is None and _NO_ZONE.search(times[0]):
        notes.append(Note("its times name no zone and were taken as UTC; --timezone says otherwise."))
    if options.day_first is None:
        dates = [(int(date[1]), int(date[2])) for date in map(_DATE.match, times) if date]
        options = replace(options, day_first=all(second <= 12 for _, second in dates))
        if dates and max(map(max, dates)) <= 12:
            notes.append(Note("its dates were taken as day first; --month-first says otherwise."))
    return options, notes


def _spelled_number(table: Table, cells: list[str], place: int) -> float:
    text = "".join(cells[place].split())
    if _SPREADSHEET_ERROR.fullmatch(text):
        text = ""
    elif table.separator == "," and _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif text.count(",") == 1 and "." not in text:
        text = text.replace(",", ".")
    return number(text, table.header[place])


READER = Reader("cicflowmeter", ("alerts",), match, read)
