"""The two places where proxies can share state, behind one interface, and calls that use it."""

import base64
import gzip
import itertools
import json
import re
from urllib.parse import quote

import yaml

from .files import replace_file
from .paths import ROOT
from .proxy import ADMIN_KEY
from .wait import wait_for

SUFFIXES = {"drains": "", "rankings": "-rankings", "reservations": "-reservations"}
NAMESPACE = "scoring"
_MANUAL = ROOT / "docs/drain-and-share-state.md"
_SLOW = re.compile("too slow|timed out|timeout|keeps it busy", re.IGNORECASE)
_serial = itertools.count(1)


class Store:
    """`settings` are a proxy's. read() gives a document's bytes, and None when it is absent."""

    def records(self, document, kind=None):
        stored = self.read(document) or b""
        lines = (stored if document == "drains" else gzip.decompress(stored)).splitlines()
        return [record for record in map(json.loads, lines[1:]) if kind in (None, record["kind"])]


class FileStore(Store):
    def __init__(self, folder):
        self.path = folder / "state"
        self.settings = {"state": f"file:{self.path}"}

    def read(self, document):
        return self._path(document).read_bytes() if self._path(document).exists() else None

    def write(self, document, content):
        replace_file(self._path(document), content)

    def delete(self, document):
        self._path(document).unlink()

    def _path(self, document):
        return self.path.with_name(self.path.name + SUFFIXES[document])


class ConfigMapStore(Store):
    """Its proxies have only the role that docs/drain-and-share-state.md shows."""

    def __init__(self, kube):
        self.kube = kube
        self.name = f"state-{next(_serial)}"
        role = re.search(r"```yaml\n(kind: Role\n.*?)```", _MANUAL.read_text(), re.DOTALL)[1]
        rules = yaml.safe_load(role.replace("scoring-state", self.name))["rules"]
        self.user = kube.user([], {NAMESPACE: rules})
        self.settings = {"state": f"configmap:{self.name}", "kubeconfig": self.kubeconfig()}

    def kubeconfig(self, port=None):
        return self.kube.write_kubeconfig(self.user.token, port, NAMESPACE)

    def get(self, document):
        return self.kube.get("ConfigMap", NAMESPACE, self.name + SUFFIXES[document])

    def read(self, document):
        if not (found := self.get(document)):
            return None
        if document == "drains":
            return found["data"]["state.jsonl"].encode()
        return base64.b64decode(found["binaryData"]["state.jsonl.gz"])

    def write(self, document, content):
        if document == "drains":
            body = {"data": {"state.jsonl": content.decode()}}
        else:
            body = {"binaryData": {"state.jsonl.gz": base64.b64encode(content).decode()}}
        name = self.name + SUFFIXES[document]
        if self.get(document):
            self.kube.patch("ConfigMap", NAMESPACE, name, body)
        else:
            metadata = {"name": name, "namespace": NAMESPACE}
            self.kube.create({"kind": "ConfigMap", "metadata": metadata} | body)

    def delete(self, document):
        self.kube.delete("ConfigMap", NAMESPACE, self.name + SUFFIXES[document])


def _change(proxy, method, cluster, body, key):
    """Asks again when the store was only too slow, as it can be on a busy machine."""

    def attempt():
        response = proxy.http(method, f"/api/v1/drains/{quote(cluster, safe='')}", body, key=key)
        return None if response.status == 503 and _SLOW.search(response.text) else response

    return wait_for(attempt, "the store to answer in time")


def drain(proxy, cluster, key=ADMIN_KEY, **body):
    return _change(proxy, "PUT", cluster, body, key)


def undrain(proxy, cluster, key=ADMIN_KEY):
    return _change(proxy, "DELETE", cluster, None, key)


def clusters(proxy):
    """The proxy's fleet, by name."""
    return {row["name"]: row for row in proxy.http("GET", "/api/v1/clusters").json()["clusters"]}


def cores(proxy, field="reserved"):
    """The cores that are reserved or committed, on each cluster that has any."""
    sized = {name: row for name, row in clusters(proxy).items() if "resources" in row}
    amounts = {name: row["resources"]["cpu"].get(field) for name, row in sized.items()}
    return {name: amount for name, amount in amounts.items() if amount}


def drains(proxy):
    """The reason of each drain in force, by cluster."""
    return {name: row["drain"]["reason"] for name, row in clusters(proxy).items() if "drain" in row}
