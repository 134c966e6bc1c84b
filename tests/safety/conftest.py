import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from fastapi.routing import iter_route_contexts
from opensearchpy import OpenSearch
from starlette.routing import Mount

from benchmarks import made_up
from store.connection import client_options


@pytest.fixture(scope="session")
def filled(new_store):
    """A collection with some of everything, all of it hostile, and the `ids` of its records. Read only."""
    store = new_store()
    return SimpleNamespace(store=store, ids=made_up.fill(store))


@pytest.fixture(scope="session")
def routes_of():
    """`routes_of(app, ids)` gives each route's method, pattern, an address that it answers, and itself."""

    def walk(app, ids=None):
        for context in iter_route_contexts(app.routes):
            if not isinstance(context.original_route, Mount):
                area = context.path.removeprefix("/api/v1").split("/")[1]
                address = re.sub(r"\{.*?\}", (ids or {}).get(area, "x"), context.path)
                for method in context.methods:
                    yield method, context.path, address, context.original_route

    return walk


class Front(ThreadingHTTPServer):
    """Stands between threatsift and the real OpenSearch. `answer` may change what passes."""

    daemon_threads = True

    def __init__(self, store, tls=None):
        super().__init__(("127.0.0.1", 0), Relay)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.answer = self.forward
        self._node = OpenSearch(**client_options(store.settings.opensearch_url, store.settings)).transport

    def forward(self, request, body):
        """A status and a body. An `answer` that gives None instead hangs up."""
        node = self._node.get_connection()
        headers = node.headers | {"content-type": request.headers["content-type"] or "application/json"}
        reply = node.pool.urlopen(request.command, request.path, body or None, headers=headers, timeout=60)
        return reply.status, reply.data


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        if answer := self.server.answer(self, self.rfile.read(int(self.headers["content-length"] or 0))):
            self.send_response(answer[0])
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(answer[1])

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def log_message(self, *_):
        pass


@pytest.fixture
def new_front(store):
    fronts = []

    def start(tls=None):
        fronts.append(Front(store, tls))
        threading.Thread(target=fronts[-1].serve_forever, args=[0.01], daemon=True).start()
        return fronts[-1]

    yield start
    for front in fronts:
        front.shutdown()
        front.server_close()
