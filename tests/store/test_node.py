import json
import os
import pwd
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from core.errors import Unavailable
from core.settings import load_settings
from store.client import open_store
from store.node.isolation import loopback_isolation
from store.node.lifecycle import ensure_node, node_folder, running_node, stop_node
from workspace.status import read_status


@pytest.fixture
def settings(tmp_path):
    # Spaces, and a path longer than a socket's address may be.
    settings = load_settings(home=tmp_path / "a home" / ("long" * 25), node_heap="512m")
    yield settings
    stop_node(settings)


def test_two_commands_start_one_private_node_past_a_stale_pid(settings):
    node_folder(settings).mkdir(parents=True, mode=0o700)
    stale = {"url": "unix:///absent", "reached_through": "", "pid": os.getpid(), "started": 1.0}
    (node_folder(settings) / "node.json").write_text(json.dumps(stale))
    assert read_status(settings).status == "stopped"

    environment = os.environ | {"THREATSIFT_HOME": str(settings.home), "THREATSIFT_NODE_HEAP": "512m"}
    commands = [[sys.executable, "-m", "cli", "token", "create", name] for name in ("one", "two")]
    racers = [subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for command in commands]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert open_store(settings).count("tokens") == 2

    status = read_status(settings)
    assert status.status == "ok"
    if "socket" in status.reached_through:
        assert stat.S_IMODE(Path(status.opensearch.removeprefix("unix://")).stat().st_mode) == 0o600
        assert not [c for c in psutil.net_connections("tcp") if c.pid == status.pid]
    assert stop_node(settings)
    assert running_node(settings) is None
    assert not stop_node(settings)


def test_a_node_that_cannot_start_says_why(settings):
    with pytest.raises(Unavailable, match=r"(?s)stopped while starting.*(heap|VM).*console\.log"):
        ensure_node(replace(settings, node_heap="1m"))


def test_without_a_sandbox_it_starts_only_if_nobody_else_has_a_login():
    def account(name, uid, shell):
        return pwd.struct_passwd((name, "x", uid, uid, "", "/", shell))

    services = [account("daemon", 1, "/bin/sh"), account("backup", 1234, "/usr/sbin/nologin")]
    assert loopback_isolation(services).url.startswith("http://127.0.0.1:")
    with pytest.raises(Unavailable, match=r"colleague.*docker-compose.*THREATSIFT_OPENSEARCH_URL"):
        loopback_isolation([*services, account("colleague", 4321, "/bin/bash")])
