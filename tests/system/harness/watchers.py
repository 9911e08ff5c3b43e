"""Large fleets, and WatchClusters streams whose callers have stopped reading."""

import json
import struct

from . import wire
from .rpc import pb

STREAMS_A_CONNECTION = 250


def labelled_fleet(clusters, labels):
    """The text of a capacity file."""
    rows = [
        {
            "name": f"cluster-{number:04}",
            "labels": {f"example.com/label-{n:02}": f"value-{number:04}" for n in range(labels)},
            "cpu": {"capacity": 1000, "used": 100 + number * 37 % 800},
            "memory": {"capacity": "1000Gi", "used": f"{100 + number * 53 % 800}Gi"},
        }
        for number in range(clusters)
    ]
    return json.dumps({"clusters": rows})


class StalledWatchers:
    """Streams on one connection. Each takes one byte of its first fleet, and no more."""

    def __init__(self, proxy, count):
        self.http2 = wire.Http2(wire.dial(proxy), window=1)
        self.received = {}
        for _ in range(count):
            stream, head = self.http2.head(
                "/scoring.v1.FleetService/WatchClusters", "application/grpc"
            )
            self.http2.sock.sendall(head + wire.frame(wire.DATA, wire.END_STREAM, stream, bytes(5)))
            self.received[stream] = b""
        self._read_until(lambda: all(self.received.values()))

    def _read_until(self, is_done):
        for kind, _, stream, payload in self.http2.frames():
            if kind == wire.DATA:
                self.received[stream] += payload
                if is_done():
                    return
        raise ConnectionError("the proxy hung up")

    def read_a_byte(self):
        """Of the first stream."""
        had = len(self.received[1])
        self.http2.sock.sendall(wire.frame(wire.WINDOW_UPDATE, 0, 1, struct.pack(">I", 1)))
        self._read_until(lambda: len(self.received[1]) > had)

    def resume_one(self):
        """The fleet that the first stream was stalled in."""

        def size():
            return 5 + int.from_bytes(self.received[1][1:5])

        self.http2.sock.sendall(wire.frame(wire.WINDOW_UPDATE, 0, 1, struct.pack(">I", 1 << 30)))
        self._read_until(lambda: len(self.received[1]) >= size())
        return pb.WatchClustersResponse.FromString(self.received[1][5 : size()])

    def close(self):
        self.http2.close()
