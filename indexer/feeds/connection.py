"""A transport for requests that checks each address before it connects, and keeps a deadline."""

import socket
import threading
from contextlib import suppress
from typing import Any

from requests import PreparedRequest
from requests.adapters import HTTPAdapter
from requests.utils import select_proxy

from core.errors import Forbidden
from indexer.feeds.addresses import is_public, origin


class GuardedAdapter(HTTPAdapter):
    """For one request. Socket timeouts alone never stop a server that sends a byte at a time."""

    def __init__(self, public_only: bool, seconds: float) -> None:
        super().__init__()
        self.expired = False
        self.public = True  # whether all that was reached is on the open internet
        self._public_only = public_only
        self._seconds = seconds
        self._sockets: list[socket.socket] = []
        self._deadline = threading.Timer(seconds, self._expire)
        self._deadline.daemon = True
        self._deadline.start()

    def get_connection_with_tls_context(
        self, request: PreparedRequest, verify: Any, proxies: Any = None, cert: Any = None
    ) -> Any:
        if select_proxy(str(request.url), proxies):
            # The proxy makes the connection, so the target can only be checked by name.
            if self._public_only:
                self._resolve(*origin(str(request.url))[1:])
            self.public, self._public_only = self._public_only, False
        pool: Any = super().get_connection_with_tls_context(request, verify, proxies, cert)
        opening = {"_new_conn": lambda connection: self._connect(connection.host, connection.port)}
        pool.ConnectionCls = type("GuardedConnection", (pool.ConnectionCls,), opening)
        return pool

    def close(self) -> None:
        self._deadline.cancel()
        super().close()
        for opened in self._sockets:
            opened.close()

    def _resolve(self, host: str, port: int) -> list[str]:
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
        self.public = self.public and all(map(is_public, addresses))
        if self._public_only and not self.public:
            raise Forbidden(f"{host} is a private address, which a link or a redirect may not lead to.")
        return addresses

    def _connect(self, host: str, port: int) -> socket.socket:
        """Connects to the very address that was checked, so a second DNS answer changes nothing."""
        addresses = self._resolve(host, port)
        failure: OSError = TimeoutError()
        for address in addresses:
            try:
                opened = socket.create_connection((address, port), self._seconds / len(addresses))
            except OSError as error:
                failure = error
                continue
            self._sockets.append(opened.dup())  # TLS takes over the original
            if self.expired:
                self._expire()
            return opened
        raise failure

    def _expire(self) -> None:
        self.expired = True
        for opened in self._sockets:
            with suppress(OSError):
                opened.shutdown(socket.SHUT_RDWR)
