"""Counts the errors of 50 searchers while `add` loads alerts, on the configured node or on a cluster.

python -m benchmarks.load [--alerts 200000] [--cluster]

--cluster starts three nodes and two web processes, and kills the elected cluster manager once a quarter of
the alerts are in. The nodes have no passwords, so it all runs in a private network, on Linux. Nothing can be
downloaded there: run `threatsift prepare` first.
"""

import argparse
import contextlib
import itertools
import os
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

import requests

from benchmarks import made_up
from benchmarks.harness import print_table, run_command, scratch_store, served
from core.errors import Unavailable
from core.settings import load_settings
from store.client import Store
from store.connection import Connection
from store.node.install import installed_prefix
from store.node.isolation import Isolation
from store.node.launch import launch

SEARCHERS = 50
SANDBOX = "--unshare-user --uid 1000 --gid 1000 --unshare-net --dev-bind / / --die-with-parent"
PATHS = (
    *("/api/v1/search?q=emotet", "/?q=botnet", "/api/v1/search?kind=alerts&q=sshd", "/api/v1/triage"),
    *("/api/v1/search?kind=iocs", "/api/v1/clusters", "/triage", "/api/v1/health"),
)


@contextlib.contextmanager
def three_nodes() -> Iterator[Callable[[], None]]:
    """Points the settings at a new cluster. Yields what kills its manager."""
    settings = load_settings()
    prefix, names = installed_prefix(settings.cache), ("one", "two", "three")
    transports = [_free_port() for _ in names]
    with contextlib.ExitStack() as cleanup:
        root = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        nodes, urls = {}, []
        for name, port in zip(names, transports, strict=True):
            options = (
                f"-Enode.name={name} -Etransport.port={port} -Ediscovery.type=zen "
                f"-Ecluster.initial_cluster_manager_nodes={','.join(names)} "
                f"-Ediscovery.seed_hosts={','.join(f'127.0.0.1:{other}' for other in transports)}"
            )
            http, wrapper = _free_port(), ("/bin/sh", "-c", f'exec "$0" "$@" {options}')
            isolation = Isolation(f"http://127.0.0.1:{http}", http, "a private network", wrapper)
            (root / name).mkdir()
            nodes[name] = cleanup.enter_context(launch(prefix, root / name, isolation, "768m"))
            cleanup.callback(nodes[name].kill)
            urls.append(isolation.url)
        os.environ["THREATSIFT_OPENSEARCH_URL"] = ",".join(urls)
        cluster = Connection(",".join(urls), settings)
        while not _has_three_nodes(cluster):
            if any(node.poll() is not None for node in nodes.values()):
                raise SystemExit("".join(log.read_text()[-1500:] for log in root.glob("*/logs/console.log")))
            time.sleep(1)

        def kill_manager() -> None:
            nodes[
                cluster.request("GET", "/_cat/cluster_manager", params={"format": "json"})[0]["node"]
            ].kill()
            print("Killed the cluster manager.", flush=True)

        yield kill_manager


def enter_private_network() -> None:
    """Starts this script again in a network of its own, unless it is in one."""
    if "IN_PRIVATE_NETWORK" not in os.environ:
        cache = load_settings().cache
        os.environ.update(IN_PRIVATE_NETWORK="1", THREATSIFT_CACHE=str(cache))
        bwrap = installed_prefix(cache) / "bin/bwrap"
        os.execv(bwrap, [bwrap, *SANDBOX.split(), sys.executable, "-m", "benchmarks.load", *sys.argv[1:]])


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _has_three_nodes(cluster: Connection) -> bool:
    with contextlib.suppress(Unavailable):
        return cluster.request("GET", "/_cluster/health")["number_of_nodes"] == 3
    return False


def search(address: str, headers: dict, first: int, done: threading.Event) -> list[tuple[float, str]]:
    """Each answer's seconds, and its error if any."""
    answers = []
    with requests.Session() as session:
        session.trust_env = False
        for path in itertools.islice(itertools.cycle(PATHS), first, None):
            if done.is_set():
                break
            start = time.perf_counter()
            try:
                reply = session.get(address + path, headers=headers, timeout=120)
                error = "" if reply.ok else f"{reply.status_code} {path} {reply.text[-300:]}"
            except requests.RequestException as failure:
                error = repr(failure)
            answers.append((time.perf_counter() - start, error))
    return answers


def measure(store: Store, folder: Path, alerts: int, kill: Callable[[], None] | None) -> None:
    (folder / "first").mkdir()
    for name in ("reports", "alerts", "indicators"):
        (folder / "first" / name).write_bytes(getattr(made_up, name)(300))
    (folder / "bulk").write_bytes(made_up.alerts(alerts, seed=1))
    run_command(store, "add", folder / "first")
    done = threading.Event()
    with contextlib.ExitStack() as cleanup:
        servers = [cleanup.enter_context(served(store)) for _ in range(2 if kill else 1)]
        pool = cleanup.enter_context(ThreadPoolExecutor(SEARCHERS + 1))
        cleanup.callback(done.set)
        searches = [
            pool.submit(search, address, session.headers, number, done)
            for number, (address, session) in zip(range(SEARCHERS), itertools.cycle(servers))
        ]
        adding = pool.submit(run_command, store, "add", folder / "bulk")
        if kill:
            while not adding.done() and _indexed(store) < alerts / 4:
                time.sleep(0.5)
            kill()
        seconds = adding.result().seconds
    answers = [answer for searcher in searches for answer in searcher.result()]
    errors = Counter(error for _, error in answers if error)
    percentiles = quantiles([seconds for seconds, _ in answers], n=100)
    print(*(f"{count} times: {error}" for error, count in errors.most_common(10)), sep="\n")
    print_table(
        ("Requests", "Errors", "Median s", "p99 s", "add s", "Alerts sent", "Alerts stored"),
        (len(answers), errors.total(), *percentiles[49::49], seconds, alerts, store.count("alerts") - 300),
    )


def _indexed(store: Store) -> int:
    return store.request("GET", "alerts", "_stats/indexing")["_all"]["primaries"]["indexing"]["index_total"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=200_000)
    parser.add_argument("--cluster", action="store_true")
    given = parser.parse_args()
    if given.cluster:
        enter_private_network()
    with (
        three_nodes() if given.cluster else contextlib.nullcontext() as kill,
        scratch_store() as store,
        tempfile.TemporaryDirectory() as folder,
    ):
        measure(store, Path(folder), given.alerts, kill)


if __name__ == "__main__":
    main()
