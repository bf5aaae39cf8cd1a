"""A TCP proxy on loopback whose connections can go silent, as they do behind a load balancer."""

import socket
import threading
from contextlib import suppress
from typing import Self

from ops.deploy.services import Server, free_port
from ops.deploy.services.process import HOST


class Proxy:
    def __init__(self, server: Server, port: int | None = None) -> None:
        self.server = server
        self.port = port or free_port()
        self._sockets: set[socket.socket] = set()
        self._silent: set[socket.socket] = set()

    def __enter__(self) -> Self:
        self._listener = socket.create_server((HOST, self.port))
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._silent = set()
        for one in (self._listener, *self._sockets):
            _hang_up(one)
            one.close()

    @property
    def url(self) -> str:
        return self.route(self.server.url)

    def route(self, url: str) -> str:
        """One of the server's URLs, by way of the proxy."""
        return url.replace(f"{HOST}:{self.server.port}", f"{HOST}:{self.port}")

    def silence(self) -> None:
        """Open connections are still acknowledged, but pass nothing on, not even their end."""
        self._silent = self._sockets.copy()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with (
            client,
            suppress(OSError),
            socket.create_connection((HOST, self.server.port)) as upstream,
        ):
            self._sockets.update((client, upstream))
            answers = threading.Thread(target=self._copy, args=[upstream, client], daemon=True)
            answers.start()
            self._copy(client, upstream)
            answers.join()
            self._sockets.difference_update((client, upstream))

    def _copy(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if source not in self._silent:
                    sink.sendall(data)
        if source not in self._silent:
            _hang_up(sink)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
