import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import Queue
from threading import Event

import pytest

from indexer.add import add
from indexer.alerts.follow import follow
from indexer.readers.source import ReadOptions, sources_at
from tests.alerts.samples import HEADER, jsonl, rows, wazuh


@pytest.fixture
def store(new_store):
    return new_store(follow_seconds=0.02)


@contextmanager
def following(store, path):
    """Yields a function that waits until so many more alerts were added, and says how many were resent."""
    results, stop = Queue(), Event()

    def expect(count):
        batches = []
        while sum(batch.added for batch in batches) < count:
            batches.append(results.get(timeout=60))
        assert (sum(batch.added for batch in batches), sum(batch.rejected for batch in batches)) == (count, 0)
        return sum(batch.unchanged for batch in batches)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(follow, store, path, ReadOptions(), results.put, stop, analyze=False)
        try:
            yield expect
        finally:
            stop.set()
            running.result()


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def alerts(*seconds):
    return jsonl(*map(wazuh, seconds))


def test_lines_are_stored_as_they_are_completed(store, tmp_path):
    path = tmp_path / "alerts.json"
    path.touch()
    with following(store, path) as expect:
        append(path, alerts(0) + alerts(0)[:40])
        expect(1)
        append(path, alerts(0)[40:] + alerts(0, 1))
        expect(3)
    assert add(store, sources_at(path, ReadOptions()), analyze=False).unchanged == 4


def test_rotation_by_renaming_and_by_truncating(store, tmp_path):
    path = tmp_path / "alerts.json"
    path.write_text(alerts(0, 1))
    with following(store, path) as expect:
        expect(2)
        append(path.rename(tmp_path / "elsewhere"), alerts(2))
        path.write_text(alerts(3, 4))
        expect(3)
        shutil.copy(path, tmp_path / "alerts.json.1")
        append(tmp_path / "alerts.json.1", alerts(5))
        path.write_text(alerts(6, 7, 8))
        expect(4)
    assert store.count("alerts") == 9


def test_a_restart_resumes_and_finds_what_was_rotated_meanwhile(store, tmp_path):
    path = tmp_path / "alerts.csv"
    path.write_text(HEADER + "".join(rows([0, 0, 1])))
    with following(store, path) as expect:
        expect(3)
    append(path, "".join(rows([1, 2])))
    with following(store, path) as expect:
        assert expect(2) == 0
    (tmp_path / "alerts.csv.1.gz").write_bytes(gzip.compress((path.read_text() + rows([2])[0]).encode()))
    path.write_text(HEADER + "".join(rows([2, 3])))
    with following(store, path) as expect:
        expect(3)
    assert store.count("alerts") == 8
