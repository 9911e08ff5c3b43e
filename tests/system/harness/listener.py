"""A threaded TCP server on loopback that can be killed and restarted on its port."""

import contextlib
import socket
import threading

from .ports import reserve_port


def hang_up(connection):
    """Ends a connection, waking any thread that is blocked on it."""
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class Listener:
    """Calls `serve(connection)` on a thread of its own for each connection."""

    def __init__(self):
        self.port = reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.accepted = 0
        self._socket = None
        self._acceptor = None
        self._connections = set()

    def serve(self, connection):
        raise NotImplementedError

    def start(self):
        self._socket = socket.create_server(("127.0.0.1", self.port), backlog=1024)
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def kill(self):
        """Drops every connection and refuses new ones, until start()."""
        if self._socket:
            hang_up(self._socket)
            self._acceptor.join()
            self._socket.close()
            self._socket = None
        self.cut()

    def cut(self):
        """Drops every open connection."""
        for connection in self._connections.copy():
            hang_up(connection)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.accepted += 1
                self._connections.add(connection)
                threading.Thread(target=self._run, args=(connection,), daemon=True).start()

    def _run(self, connection):
        with connection, contextlib.suppress(OSError):
            self.serve(connection)
        self._connections.discard(connection)
