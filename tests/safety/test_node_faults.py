"""What happens to a managed node, in a home of its own."""

import contextlib
import os
import signal
import time

import pytest

from benchmarks import made_up
from core.errors import Unavailable
from core.settings import load_settings
from indexer.add import add
from indexer.readers.source import Source
from store.client import open_store
from store.node.lifecycle import running_node, stop_node


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = load_settings(home=tmp_path_factory.mktemp("node"), node_heap="512m")
    yield settings
    stop_node(settings)


def add_alerts(store, count, seed, **options):
    return add(store, [Source.from_bytes(f"part{seed}", made_up.alerts(count, seed))], False, **options)


def eventually(holds):
    deadline = time.monotonic() + 90
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.25)


def test_a_killed_node_keeps_what_it_acknowledged(settings):
    store = open_store(settings)
    add_alerts(store, 500, seed=0)
    store.put("models-test", "never refreshed", {"facts": {"k": 1}}, refresh=False)

    def kill_the_node(stage, count):
        if count == 9000:  # the first bulk request is under way
            os.kill(running_node(settings).pid, signal.SIGKILL)

    with pytest.raises(Unavailable, match="does not answer"):
        add_alerts(store, 12_000, seed=1, progress=kill_the_node)
    eventually(lambda: running_node(settings) is None)

    store = open_store(settings)
    assert store.count("alerts", {"term": {"source": "part0"}}) == 500
    assert store.get("models-test", "never refreshed") == {"facts": {"k": 1}}
    add_alerts(store, 12_000, seed=1)
    assert store.count("alerts") == 12_500


def test_a_full_disk_stops_writes_but_not_searches_and_heals(settings):
    store = open_store(settings)
    add_alerts(store, 100, seed=2)
    before = store.count("alerts")

    def require_free_space(size):
        marks = {
            f"cluster.routing.allocation.disk.watermark.{m}": size for m in ("low", "high", "flood_stage")
        }
        body = {"transient": marks | {"cluster.info.update.interval": "10s"}}
        store.connection.request("PUT", "/_cluster/settings", body)

    def is_blocked():
        return "read_only_allow_delete" in str(store.request("GET", "alerts", "_settings"))

    def takes_writes():
        with contextlib.suppress(Unavailable):
            return add_alerts(store, 100, seed=3)

    require_free_space("1000pb")
    eventually(is_blocked)
    with pytest.raises(Unavailable, match="disk is nearly full"):
        add_alerts(store, 100, seed=3)
    with pytest.raises(Unavailable, match="disk is nearly full"):
        store.put("verdicts", "in a new index", {})
    assert store.count("alerts") == before
    require_free_space(None)
    eventually(takes_writes)
    assert store.count("alerts") == before + 100
