"""A plaintext front for the API server, where a test can step in before a patch.

A watch's events arrive only when it ends, so a program that watches needs a short --watch-timeout.
"""

import json
import time
from http.server import BaseHTTPRequestHandler

from . import web
from .listener import Listener


class ApiFront(Listener):
    """Passes requests on as `user`. `kubeconfig` points at it.

    `intercept(method, path)` runs first, and may return (status, headers) to answer in the API
    server's place. `seen` lists (time, method, path).
    """

    def __init__(self, kube, user, folder):
        super().__init__()
        self.api = kube.acting_as(user.token)
        self.intercept = lambda method, path: None
        self.seen = []
        self.kubeconfig = folder / f"front-{self.port}"
        config = {
            "current-context": "front",
            "clusters": [{"name": "front", "cluster": {"server": f"http://{self.address}"}}],
            "contexts": [{"name": "front", "context": {"cluster": "front"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def serve(self, connection):
        _Handler(connection, None, self)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        path = self.path.partition("?")[0]
        self.server.seen.append((time.monotonic(), self.command, path))
        if refusal := self.server.intercept(self.command, path):
            status, headers = refusal
            answer = web.encode({"kind": "Status", "code": status, "message": "told to refuse"})
        else:
            content_type = self.headers.get("Content-Type", "application/json")
            response = self.server.api.request(self.command, self.path, body, content_type)
            status, headers, answer = response.status, {}, response.body
        headers = {"Content-Type": "application/json", "Content-Length": len(answer), **headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {status} Front\r\n{head}\r\n".encode() + answer)

    do_DELETE = do_PATCH = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass
