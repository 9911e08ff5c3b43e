"""Kubeconfigs and exec plugins: each gets in, or fails to, just as it does with kubectl."""

import json
import ssl
import subprocess
from http.server import BaseHTTPRequestHandler

import pytest

from harness import DEADLINE, replace_file
from harness.listener import Listener
from harness.paths import tool

KUBECONFIG = """\
apiVersion: v1
kind: Config
current-context: used
contexts:
- {name: used, context: {cluster: c, user: u}}
- {name: unused, context: {cluster: c, user: stranger}}
clusters:
- name: c
  cluster:
    server: $URL
    certificate-authority: $CA
users:
- {name: stranger, user: {token: unknown-token}}
- name: u
  user:
    token: $TOKEN
"""
VERSION = "client.authentication.k8s.io/v1"
WITH_PLUGIN = KUBECONFIG.replace(
    "token: $TOKEN", f"exec: {{apiVersion: {VERSION}, command: ./plugin, interactiveMode: Never}}"
)


def edited(old, new):
    assert old in KUBECONFIG
    return KUBECONFIG.replace(old, new, 1)


def credential(**fields):
    whole = {"apiVersion": VERSION, "kind": "ExecCredential", "status": {"token": "$TOKEN"}}
    return json.dumps({name: value for name, value in (whole | fields).items() if value})


FILES = {
    "plain": (KUBECONFIG, True),
    "a second document": (KUBECONFIG + "---\ncurrent-context: unused\n", True),
    "a second document that is malformed": (KUBECONFIG + "---\na: [\n", True),
    "only in the second document": ("kind: Config\n---\n" + KUBECONFIG, False),
    "api-version in a cluster": (edited("    server:", "    api-version: v1\n    server:"), True),
    "current-context twice": ("current-context: unused\n" + KUBECONFIG, True),
    "current-context twice, the last wrong": (KUBECONFIG + "current-context: unused\n", False),
    "a token twice": (edited("    token: $", "    token: old\n    token: $"), True),
    "a list twice": (KUBECONFIG + "users: [{name: u, user: {token: other}}]\n", False),
    "a stray field in an unused context": (edited("name: unused,", "name: unused, x: y,"), True),
    "a stray field in the context": (edited("user: u}", "user: u, note: [x]}"), True),
    "a stray field in the user": (KUBECONFIG + "    note: x\n", True),
    "a stray field at the top": (KUBECONFIG + "note: x\n", True),
    "a field in the wrong case": (edited("current-context", "Current-Context"), False),
    "no apiVersion or kind": (edited("apiVersion: v1\nkind: Config\n", ""), True),
    "a byte order mark and CRLF": ("\ufeff" + KUBECONFIG.replace("\n", "\r\n"), True),
    "a tab": (edited("    server", "\tserver"), False),
    "a mapping for a list": (KUBECONFIG + "contexts: {}\n", False),
}
IN_YAML = f"apiVersion: {VERSION}\nkind: ExecCredential\nstatus:\n  token: $TOKEN\n"
# What a plugin prints, where it sends that, and whether it works.
PLUGINS = {
    "JSON": (credential(), "", True),
    "YAML": (IN_YAML, "", True),
    "YAML with a time": (IN_YAML + "  expirationTimestamp: 2100-01-01T00:00:00Z\n", "", True),
    "no kind": (credential(kind=None), "", True),
    "a stray field": (credential(note="x"), "", True),
    "a key twice": ('{"status": {"token": "old"}, ' + credential()[1:], "", True),
    "to /dev/stdout": (credential(), ">/dev/stdout", True),
    "to /dev/stderr": (credential(), ">/dev/stderr", False),
    "another kind": (credential(kind="Secret"), "", False),
    "another version": (credential(apiVersion=VERSION + "beta1"), "", False),
    "no version": (credential(apiVersion=None), "", False),
    "no status": (credential(status=None), "", False),
    "a greeting first": ("Welcome!\n" + credential(), "", False),
}


@pytest.fixture
def write(cluster, tmp_path):
    def write_file(name, text, url=cluster.url):
        for word, value in {"$URL": url, "$CA": cluster.ca, "$TOKEN": cluster.token}.items():
            text = text.replace(word, str(value))
        return replace_file(tmp_path / name, text)

    return write_file


@pytest.fixture
def who_gets_in(programs, cluster):
    """Whether kubectl, and then the controller, can list handles with a kubeconfig."""
    cluster.reset()

    def both(kubeconfig):
        # With no server in the file, kubectl would turn to a default one.
        options = [f"--kubeconfig={kubeconfig}"]
        env = {"PATH": "/usr/bin:/bin", "KUBERNETES_MASTER": cluster.url}
        path = "/apis/poolboy.gpte.redhat.com/v1/resourcehandles"
        kubectl = subprocess.run(
            [tool("kubectl"), *options, "get", "--raw", path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=env,
            cwd=kubeconfig.parent,
            timeout=DEADLINE,
            check=False,
        )
        ours = programs.run("scoring-controller", "undo", *options)
        assert cluster.token not in ours.stderr
        return kubectl.returncode == 0, ours.returncode == 0

    return both


@pytest.mark.parametrize("case", FILES)
def test_a_kubeconfig(case, write, who_gets_in):
    text, works = FILES[case]
    assert who_gets_in(write("config", text)) == (works, works)


@pytest.mark.parametrize("case", PLUGINS)
def test_a_plugin(case, write, who_gets_in):
    output, redirection, works = PLUGINS[case]
    write("plugin", f"#!/bin/sh\ncat {redirection} <<'END'\n{output}\nEND\n").chmod(0o755)
    assert who_gets_in(write("config", WITH_PLUGIN)) == (works, works)


class HostRouter(Listener):
    """A TLS front whose certificate is for `api.internal`. It serves only its own Host."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster = cluster
        identity = cluster.authority.issue(hosts=("api.internal",))
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(identity.cert, identity.key)

    def serve(self, connection):
        with self.context.wrap_socket(connection, server_side=True) as secured:
            RouteByHost(secured, None, self)


class RouteByHost(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers.get_all("Host") != [self.server.address]:
            self.send_error(404)
            return
        response = self.server.cluster.request("GET", self.path)
        self.send_response(response.status)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    def log_message(self, *_):
        pass


def test_tls_server_name_leaves_the_host_header_alone(cluster, write, who_gets_in, cleanup):
    front = HostRouter(cluster).start()
    cleanup.callback(front.kill)
    text = edited("    server:", "    tls-server-name: api.internal\n    server:")
    assert who_gets_in(write("config", text, f"https://{front.address}")) == (True, True)
