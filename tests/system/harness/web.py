"""HTTP clients: Python's own, curl, and a reader of Prometheus metrics."""

import base64
import http.client
import io
import json
import re
import subprocess
from dataclasses import dataclass
from email.message import Message

from .paths import tool
from .wait import DEADLINE


@dataclass
class Response:
    status: int
    headers: Message  # looked up without regard to case
    body: bytes
    version: str = "1.1"

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return json.loads(self.body)

    def scores(self):
        """The ranked rows of a ranking, as {name: score}."""
        assert self.status == 200, f"{self.status}: {self.body!r}"
        return {row["name"]: row["score"] for row in self.json()["ranked"]}


def encode(body):
    """Bytes and text go as they are, and anything else as JSON."""
    if body is None or isinstance(body, bytes):
        return body
    return (body if isinstance(body, str) else json.dumps(body)).encode()


def connect(address, context=None):
    if context:
        return http.client.HTTPSConnection(address, timeout=DEADLINE, context=context)
    return http.client.HTTPConnection(address, timeout=DEADLINE)


def exchange(connection, method, path, body=None, headers=None):
    """One HTTP/1.1 request on a connection, which stays open."""
    usual = {} if body is None else {"Content-Type": "application/json"}
    connection.request(method, path, encode(body), usual | (headers or {}))
    reply = connection.getresponse()
    return Response(reply.status, reply.headers, reply.read())


def request(address, method, path, body=None, headers=None, context=None):
    """One HTTP/1.1 request on a connection of its own."""
    connection = connect(address, context)
    try:
        return exchange(connection, method, path, body, headers)
    finally:
        connection.close()


def basic_auth(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def curl(url, *args, body=None):
    """Raises CalledProcessError when curl gets no answer."""
    command = [tool("curl"), "--disable", "--silent", "--show-error", "--include", "--noproxy", "*"]
    if body is not None:
        command += ["--header", "Content-Type: application/json", "--data-binary", "@-"]
    done = subprocess.run(
        [*command, *map(str, args), url],
        input=encode(body) or b"",
        stdout=subprocess.PIPE,
        timeout=DEADLINE,
        check=True,
    )
    output = io.BytesIO(done.stdout)
    while True:
        version, status = output.readline().decode().split()[:2]
        headers = http.client.parse_headers(output)
        if int(status) >= 200:
            return Response(int(status), headers, output.read(), version.removeprefix("HTTP/"))


class Metrics:
    """A scrape. `samples` is a list of (name, labels, value)."""

    def __init__(self, text):
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                name, labels, value = re.fullmatch(r"([\w:]+)(?:\{(.*)\})? (\S+)", line).groups()
                pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels or "")
                labels = {label: json.loads(quoted, strict=False) for label, quoted in pairs}
                self.samples.append((name, labels, float(value)))

    @classmethod
    def scrape(cls, address, headers=None):
        response = request(address, "GET", "/metrics", headers=headers)
        assert response.status == 200, response
        return cls(response.text)

    @property
    def names(self):
        return {name for name, _, _ in self.samples}

    def value(self, name, /, **labels):
        """The sum of the samples that have these labels. The metric must at least be declared."""
        assert name in self.names or f"# TYPE {name} " in self.text, f"no metric {name}"
        wanted = {label: str(value) for label, value in labels.items()}.items()
        return sum(v for n, has, v in self.samples if n == name and wanted <= has.items())
