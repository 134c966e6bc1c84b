"""A stand-in for the outside services, written from their API references. No test reaches a real one."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from core.records.services import SERVICE_TYPES

KEY = "k3y-that-must-stay-secret"


@dataclass
class Request:
    service: str
    method: str
    path: str
    fields: dict  # from the query, the form or the JSON body
    headers: object


class StandIn(ThreadingHTTPServer):
    """`answers[service]` takes a Request and returns a body, or a status, a body and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers = {}
        self.requests = []
        self.closing = threading.Event()
        self.key = KEY
        self.url = f"http://127.0.0.1:{self.server_port}"

    def settings(self, *services, **more):
        names = [*SERVICE_TYPES, "x", "bluesky", "social.example"]
        keys = dict.fromkeys(["virustotal_key", "otx_key", "abusech_key", "misp_key", "x_token"], KEY)
        urls = {name: f"{self.url}/{name}" for name in names}
        return keys | {"services": services, "service_urls": urls} | more


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        _, service, *rest = address.path.split("/", 2)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        is_json = self.headers["Content-Type"] == "application/json"
        fields = json.loads(body) if is_json else dict(parse_qsl(address.query or body))
        request = Request(service, self.command, unquote("/" + "".join(rest)), fields, self.headers)
        self.server.requests.append(request)
        answer = self.server.answers[service](request)
        status, content, headers = (*answer, {})[:3] if isinstance(answer, tuple) else (200, answer, {})
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
