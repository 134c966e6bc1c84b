import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from indexer.add import AddJob, add
from indexer.alerts import identity
from indexer.readers.formats import read_file
from indexer.readers.source import Source
from tests.alerts.samples import jsonl, rows, table, wazuh

FLOOD = rows([0] * 3 + [1] * 40 + [2] * 40 + list(range(3, 20)))


@pytest.fixture
def added(store, add_text):
    return lambda name, content, **options: add_text(store, name, content, analyze=False, **options).added


@pytest.mark.parametrize("size", [3, 10, 100])
def test_the_count_is_the_same_whole_or_split(store, size):
    parts = [
        Source.from_bytes(f"part{start}.csv", table(FLOOD[start : start + size]).encode())
        for start in range(0, len(FLOOD), size)
    ]
    assert add(store, parts, analyze=False).added == len(FLOOD)
    assert add(store, parts, analyze=False).unchanged == store.count("alerts") == len(FLOOD)


def test_a_growing_and_rotated_file_adds_only_what_is_new(added):
    assert [added("a.csv", table(FLOOD[:end])) for end in (1, 2, 20, 20, 90)] == [1, 1, 18, 0, 70]
    assert added("archive/old.csv.gz", gzip.compress(table(FLOOD).encode())) == 10
    assert added("older-copy.csv", table(FLOOD[:50])) == 0


def test_a_file_of_identical_lines_is_known_only_by_its_name(added):
    same = table(rows([0] * 200))
    assert [added(name, same) for name in ("a.csv", "a.csv", "a.csv.1", "b.csv")] == [200, 0, 0, 200]
    assert added("a.csv", same, source="second sensor") == 200


def test_standard_input_has_no_name_to_go_by(added):
    flood, distinct = table(rows([0] * 5)), table(rows([1], "one") + rows([1], "two"))
    assert [added("-", text) for text in (flood, flood, distinct, distinct)] == [5, 5, 2, 0]


def test_a_copy_saved_another_way_is_the_same_file(added):
    alerts = [wazuh(second) for second in range(3)]
    assert added("alerts.json", jsonl(*alerts)) == 3
    assert added("pretty.json", json.dumps(alerts, indent=2).replace("\n", "\r\n")) == 0


@pytest.mark.parametrize("bad", [0, 4, 25])
def test_repairing_a_line_adds_that_line(added, bad):
    lines = rows(range(30))
    assert added("a.csv", table([*lines[:bad], "noon,Login,web-01\n", *lines[bad + 1 :]])) == 29
    assert added("a.csv", table(lines)) == 1


def test_the_ids_of_the_source_are_not_trusted(added):
    text = jsonl(wazuh(description="one"), wazuh(description="two"))
    assert [added("alerts.json", text), added("alerts.json", text)] == [2, 0]


def test_overlapping_exports_of_an_index_share_their_documents(added):
    hits = [{"_id": f"doc{number}", "_source": wazuh()} for number in range(6)]
    assert [added("monday.json", jsonl(*hits[:4])), added("tuesday.json", jsonl(*hits[2:]))] == [4, 2]


def test_counting_afresh_loses_nothing(added, monkeypatch):
    monkeypatch.setattr(identity, "COUNTED_LINES", 4)
    text = table(rows(list(range(12)) * 3))
    assert [added("a.csv", text), added("a.csv", text)] == [36, 0]


def test_an_interrupted_add_is_completed(store, added, monkeypatch):
    monkeypatch.setattr("store.bulk.BATCH_BYTES", 10_000)
    text = table(rows(second // 100 for second in range(2500)))
    source = Source.from_bytes("a.csv", text.encode())

    def interrupted():
        yield from list(read_file(source))[:1500]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), AddJob(store, analyze=False) as job:
        job.add_items(source, interrupted())
    assert 0 < added("a.csv", text) < 2500
    assert store.count("alerts") == 2500


def test_writers_at_once_store_each_alert_once(store, added):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda end: added(f"copy{end}.csv", table(FLOOD[:end])), (60, 90, 100, 100))
    assert sum(counts) == store.count("alerts") == len(FLOOD)
