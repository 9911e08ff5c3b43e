"""A TCP relay to another loopback port, for making the network between two programs misbehave."""

import contextlib
import queue
import socket
import threading
import time

from .listener import Listener, hang_up


class Relay(Listener):
    """Passes bytes on unchanged, so TLS works through it. See Listener for cut() and kill()."""

    def __init__(self, target_port):
        super().__init__()
        self.target_port = target_port
        self.held = 0  # reads that hold() has kept waiting
        self._flowing = threading.Event()
        self._flowing.set()
        self._silenced = set()

    def hold(self):
        """Keeps all bytes waiting, both ways and on new connections too, until release()."""
        self._flowing.clear()

    def release(self):
        self._flowing.set()

    def silence(self):
        """Makes the open connections lose all bytes for good, yet stay open. New ones work."""
        self._silenced |= self._connections.copy()

    def kill(self):
        super().kill()
        self.release()

    def serve(self, connection):
        with socket.create_connection(("127.0.0.1", self.target_port)) as target:
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(
                target=self._pump, args=(connection, target, connection), daemon=True
            )
            back.start()
            self._pump(connection, connection, target)
            hang_up(target)
            back.join()

    def forward(self, data, sink):
        sink.sendall(data)

    def _pump(self, caller, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not self._flowing.is_set():
                    self.held += 1
                    self._flowing.wait()
                if caller not in self._silenced:
                    self.forward(data, sink)
        if caller not in self._silenced:
            hang_up(sink)


class SlowRelay(Relay):
    """Each byte arrives `delay` seconds after it was sent, either way. Bytes overlap in flight."""

    delay = 0

    def _pump(self, _caller, source, sink):
        in_flight = queue.SimpleQueue()

        def deliver():
            with contextlib.suppress(OSError):
                for due, data in iter(in_flight.get, None):
                    time.sleep(max(0, due - time.monotonic()))
                    sink.sendall(data)
            hang_up(sink)

        courier = threading.Thread(target=deliver, daemon=True)
        courier.start()
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                in_flight.put((time.monotonic() + self.delay, data))
        in_flight.put(None)
        courier.join()


class Tunnel(Relay):
    """An HTTP proxy that knows one destination."""

    def serve(self, connection):
        assert connection.recv(4096).startswith(f"CONNECT 127.0.0.1:{self.target_port} ".encode())
        connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        super().serve(connection)
