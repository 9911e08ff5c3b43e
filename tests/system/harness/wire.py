"""Callers that write their own bytes, for doing what a client library would not."""

import http.client
import json
import socket
import struct

import hpack

from .proxy import KEY
from .rpc import candidates, pb
from .wait import DEADLINE
from .web import Response

EVALUATE = "/api/v1/evaluate/clusters"
GRPC_EVALUATE = "/scoring.v1.ScoringService/Evaluate"

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
PROTOCOL_ERROR, CANCEL = 1, 8


def dial(proxy, receive_buffer=None):
    """A socket to the proxy's main port, with TLS if it has that."""
    sock = socket.socket()
    try:
        sock.settimeout(DEADLINE)
        if receive_buffer:
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        sock.connect(("127.0.0.1", proxy.port))
        context = proxy.tls_context()
        return context.wrap_socket(sock, server_hostname="localhost") if context else sock
    except OSError:
        sock.close()
        raise


def body_for(names):
    return json.dumps({"candidates": candidates(names)}).encode()


def head(length, *lines, key=KEY):
    """The head of an HTTP/1.1 request to rank candidates."""
    fields = [f"POST {EVALUATE} HTTP/1.1", "Host: proxy", f"X-API-Key: {key}", *lines]
    fields += [] if length is None else [f"Content-Length: {length}"]
    return "\r\n".join([*fields, "", ""]).encode()


def request(names):
    body = body_for(names)
    return head(len(body)) + body


def read_response(reader):
    """The next response from `sock.makefile("rb")`, or None if the connection has ended."""
    line = reader.readline()
    if not line:
        return None
    headers = http.client.parse_headers(reader)
    body = reader.read(int(headers.get("Content-Length", 0)))
    return Response(int(line.split()[1]), headers, body)


def is_closed(sock):
    """Whether the other end has closed. It does not wait, and throws away what there is to read."""
    timeout = sock.gettimeout()
    sock.setblocking(False)
    try:
        while sock.recv(1 << 16):
            pass
    except BlockingIOError:
        return False
    except ConnectionError:
        pass
    finally:
        sock.settimeout(timeout)
    return True


def frame(kind, flags, stream, payload=b""):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


def cancel(stream):
    return frame(RST_STREAM, 0, stream, struct.pack(">I", CANCEL))


class Http2:
    """An HTTP/2 connection that sends only what it is told to. `window` is each stream's."""

    def __init__(self, sock, window=1 << 30):
        self.sock = sock
        self._reader = sock.makefile("rb")
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self._stream = -1
        sock.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + frame(SETTINGS, 0, 0, struct.pack(">HI", 4, window))
            + frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
        )

    def close(self):
        self._reader.close()
        self.sock.close()

    def head(self, path, content_type, *more):
        """A new stream's number, and the bytes that open it."""
        self._stream += 2
        fields = [(":method", "POST"), (":scheme", "http"), (":authority", "proxy")]
        fields += [(":path", path), ("content-type", content_type), ("x-api-key", KEY)]
        block = self._encoder.encode([*fields, *more], huffman=False)
        return self._stream, frame(HEADERS, END_HEADERS, self._stream, block)

    def call(self, names, *fields):
        """A new stream's number, and the bytes of a whole gRPC Evaluate on it."""
        stream, opening = self.head(GRPC_EVALUATE, "application/grpc", *fields)
        message = pb.EvaluateRequest(candidates=candidates(names)).SerializeToString()
        data = struct.pack(">BI", 0, len(message)) + message
        return stream, opening + frame(DATA, END_STREAM, stream, data)

    def frames(self):
        """(kind, flags, stream, payload) until the end. The payload of HEADERS is a dict."""
        while header := self._reader.read(9):
            kind, flags, stream = struct.unpack(">BBI", header[3:])
            payload = self._reader.read(int.from_bytes(header[:3]))
            if kind == HEADERS:
                payload = dict(self._decoder.decode(payload))
            yield kind, flags, stream, payload

    def status(self):
        """The next grpc-status to come."""
        heads = (payload for kind, _, _, payload in self.frames() if kind == HEADERS)
        return next(int(fields["grpc-status"]) for fields in heads if "grpc-status" in fields)
