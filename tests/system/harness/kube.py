"""A real etcd and kube-apiserver on loopback, with Poolboy's and Anarchy's CRDs."""

import base64
import contextlib
import itertools
import json
import os
import secrets
import shutil
import subprocess
import uuid
from pathlib import Path

import yaml

from . import web
from .kube_api import Api, path_of
from .kube_user import User
from .paths import tool
from .pki import Authority, client_context
from .ports import accepts, reserve_port
from .process import Process
from .wait import DEADLINE, wait_for

_START_DEADLINE = 3 * DEADLINE
_CRDS = Path(os.environ.get("SCORING_TEST_CRDS") or Path(__file__).with_name("crds"))
# What reset() removes, as prefixes of etcd keys under /registry/.
_TEST_DATA = (
    "poolboy.gpte.redhat.com/",
    "anarchy.gpte.redhat.com/",
    "poddisruptionbudgets/",
    "pods/",
    "minions/",
    "leases/",
    "events/",
)
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "None", "userGroups": ["system:masters"]}, {"level": "Request"}],
}


class Cluster(Api):
    """The servers, and an administrator's client of them. `kubeconfig` is the administrator's.

    `authority` signs the server's certificate, and the server accepts its client certificates.
    """

    def __init__(self, folder):
        self._programs = {name: tool(name) for name in ("etcd", "kube-apiserver")}
        self.folder = folder
        self.port = reserve_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = Authority(folder, "kubernetes")
        self.ca = self.authority.cert
        self.token = secrets.token_hex(16)
        super().__init__(f"127.0.0.1:{self.port}", client_context(self.ca), self.token)
        self.audit_log = folder / "audit.log"
        self._serial = itertools.count(1)
        self._identity = self.authority.issue(hosts=("127.0.0.1", "::1", "localhost", "kubernetes"))
        self._etcd_port = reserve_port()
        self._etcd = self._server = None
        self._extra_flags = ()
        self.kubeconfig = self.write_kubeconfig(self.token)
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        (folder / "audit.json").write_text(json.dumps(_AUDIT_POLICY))

    def open(self):
        self._start_etcd()
        self.start()
        self.install_crds()
        return self

    def _start_etcd(self):
        url = f"http://127.0.0.1:{self._etcd_port}"
        command = [
            self._programs["etcd"],
            f"--data-dir={self.folder}/etcd",
            "--unsafe-no-fsync",
            "--experimental-watch-progress-notify-interval=1s",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls=http://127.0.0.1:{reserve_port()}",
        ]
        self._etcd = Process(command, self.folder)
        self._etcd.wait_until(lambda: accepts(self._etcd_port), "etcd to listen", _START_DEADLINE)

    def close(self):
        for process in filter(None, (self._server, self._etcd)):
            process.kill()

    def start(self, *extra_flags):
        """Starts the API server, on the same port and data each time."""
        self._extra_flags = extra_flags
        command = [
            self._programs["kube-apiserver"],
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self._identity.cert}",
            f"--tls-private-key-file={self._identity.key}",
            f"--client-ca-file={self.ca}",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._identity.cert}",
            f"--service-account-signing-key-file={self._identity.key}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",
            "--audit-policy-file=audit.json",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxsize=100000",
        ]
        self._server = Process([*command, *extra_flags], self.folder)
        self._server.wait_until(self._ready, "the API server to be ready", _START_DEADLINE)

    def kill(self):
        """Kills the API server. etcd keeps the data."""
        self._server.kill()

    def restart(self, *extra_flags):
        """The flags, such as --watch-cache=false, last until the end of the test."""
        self.kill()
        self.start(*extra_flags)

    def back_up(self, backup):
        """Copies etcd's data to the new folder `backup`. Both servers restart."""
        self._replace_folder(backup, self.folder / "etcd")

    def restore(self, backup):
        """Takes the cluster back to a backup, revision and all. Both servers restart."""
        self._replace_folder(self.folder / "etcd", backup)

    def skip_revisions(self, count):
        for _ in range(count):
            self._etcd_call("put", key=b"/filler", value=b"")

    def _replace_folder(self, target, source):
        self.kill()
        self._etcd.stop()
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(source, target)
        self._start_etcd()
        self.start()

    def compact(self):
        """Makes etcd forget every version before a new one.

        That expires `continue` tokens and watches only where the API server does not answer from
        its own cache: follow it with restart(), or run with --watch-cache=false.
        """
        for _ in range(2):  # a watch may resume from the revision just before the compacted one
            written = self._etcd_call("put", key=b"/compaction", value=b"")
        self._etcd_call("compaction", revision=written["header"]["revision"], physical=True)

    def history(self, kind, namespace, name):
        """Every version that a custom resource has had, oldest first, straight from etcd."""
        _, _, group, _, plural = path_of(kind).split("/")
        key = f"/registry/{group}/{plural}/{namespace}/{name}".encode()
        versions, revision = [], 0
        while found := self._etcd_call("range", key=key, revision=revision).get("kvs"):
            versions.insert(0, json.loads(base64.b64decode(found[0]["value"])))
            revision = int(found[0]["mod_revision"]) - 1
        return versions

    def reset(self):
        """Undoes a test. Deleting in etcd is quick, and no finalizer can hold it up."""
        if self._extra_flags or not self._server.running:
            self.restart()
        for prefix in _TEST_DATA:
            start = f"/registry/{prefix}".encode()
            self._etcd_call("deleterange", key=start, range_end=start + b"\xff")
        self.install_crds()
        for kind in ("ResourcePool", "ResourceHandle", "AnarchySubject", "PodDisruptionBudget"):
            self._wait_for_empty_cache(kind)

    def seed(self, items):
        """Puts pools, handles and subjects straight into etcd, where nothing validates them."""
        puts = []
        for item in items:
            group, metadata = item["apiVersion"].split("/")[0], item["metadata"]
            self.ensure_namespace(metadata["namespace"])
            key = f"/registry/{group}/{item['kind'].lower()}s/{metadata['namespace']}/"
            stamp = {"uid": str(uuid.uuid4()), "creationTimestamp": "2026-01-01T00:00:00Z"}
            value = json.dumps(item | {"metadata": metadata | stamp | {"generation": 1}})
            pair = {"key": key + metadata["name"], "value": value}
            puts.append(
                {"request_put": {k: base64.b64encode(v.encode()).decode() for k, v in pair.items()}}
            )
        for start in range(0, len(puts), 100):
            self._etcd_call("txn", success=puts[start : start + 100])

    def install_crds(self):
        """Creates those that are missing, and waits until they are served."""
        for file in sorted(_CRDS.glob("*.yaml")):
            for crd in yaml.load_all(file.read_text(), yaml.CSafeLoader):
                self._install_crd(crd)

    def user(self, rules, namespace_rules=None):
        """A new service account that may do only what the RBAC `rules` allow; see rule().

        `namespace_rules` maps a namespace to further rules that hold only there.
        """
        return User(self, f"user-{next(self._serial)}", rules, namespace_rules or {})

    def write_kubeconfig(self, token, port=None, namespace="default"):
        """Returns the path of a new kubeconfig. `port` can be a relay's."""
        server = f"https://127.0.0.1:{port or self.port}"
        cluster = {"server": server, "certificate-authority": str(self.ca)}
        context = {"cluster": "test", "user": "test", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
        }
        path = self.folder / f"kubeconfig-{next(self._serial)}"
        path.write_text(yaml.safe_dump(config))
        return path

    def kubectl(self, *args, stdin=None):
        """Returns what the real kubectl prints."""
        options = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/kubectl"]
        command = [tool("kubectl"), *options, *args]
        return subprocess.check_output(command, input=stdin, text=True, timeout=DEADLINE)

    def _ready(self):
        with contextlib.suppress(OSError):
            return self.request("GET", "/readyz").status == 200
        return False

    def _install_crd(self, crd):
        name = crd["metadata"]["name"]

        def served():
            present = self.get("CustomResourceDefinition", None, name)
            if present is None:
                self.create(crd)
            if present is None or "deletionTimestamp" in present["metadata"]:
                return False
            return self.request("GET", path_of(crd["spec"]["names"]["kind"])).status == 200

        wait_for(served, f"the CRD {name}")

    def _wait_for_empty_cache(self, kind):
        def empty():
            response = self.request("GET", path_of(kind) + "?resourceVersion=0")
            return response.status == 200 and not response.json()["items"]

        wait_for(empty, f"the API server to forget each {kind}")

    def _etcd_call(self, method, **fields):
        body = {
            name: base64.b64encode(value).decode() if isinstance(value, bytes) else value
            for name, value in fields.items()
        }
        response = web.request(f"127.0.0.1:{self._etcd_port}", "POST", f"/v3/kv/{method}", body)
        assert response.status == 200, response
        return response.json()
