"""The Helm chart, through the real helm, and a stand-in for the kubelet that runs its pods."""

import base64
import json
import re
import shutil
import subprocess
import tempfile

import yaml

from . import web
from .files import Volume
from .kube_api import path_of
from .paths import ROOT, tool
from .ports import reserve_port
from .wait import DEADLINE, wait_for

CHART = ROOT / "deploy/helm/scoring-proxy"
RELEASED_CHART = ROOT / "tests/released/chart.tgz"


class HelmError(Exception):
    pass


def helm(*args, values=None, kubeconfig="/dev/null"):
    """Returns what helm prints."""
    with tempfile.TemporaryDirectory() as home:
        done = subprocess.run(
            [tool("helm"), *map(str, args), *(["--values=-"] if values else [])],
            input=json.dumps(values),
            env={"HOME": home, "KUBECONFIG": str(kubeconfig)},
            capture_output=True,
            text=True,
            timeout=3 * DEADLINE,
            check=False,
        )
    if done.returncode != 0:
        raise HelmError(done.stdout + done.stderr)
    return done.stdout


def render(values, namespace="scoring", release="scoring", kube_version="1.34.0", chart=CHART):
    options = [f"--namespace={namespace}", f"--kube-version={kube_version}"]
    text = helm("template", release, chart, *options, values=values)
    return list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))


def make_parent_chart(folder, aliases=("scoring-proxy",)):
    """A chart that holds ours once under each alias, each with its `enabled` as the condition."""
    shutil.copytree(CHART, folder / "charts/scoring-proxy")
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["version"]
    dependencies = [
        {"name": CHART.name, "version": version, "alias": alias, "condition": f"{alias}.enabled"}
        for alias in aliases
    ]
    chart = {"apiVersion": "v2", "name": "parent", "version": "1.0.0", "dependencies": dependencies}
    (folder / "Chart.yaml").write_text(yaml.safe_dump(chart))
    return folder


class Release:
    """The release "scoring", in a new namespace that enforces the restricted Pod Security level."""

    def __init__(self, kube, programs):
        self._kube = kube
        self._programs = programs
        self._pods = []
        self._jobs_done = set()
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        made = kube.create(
            {"kind": "Namespace", "metadata": {"generateName": "chart-", "labels": labels}}
        )
        self.namespace = made["metadata"]["name"]

    def apply(self, values, *args, chart=CHART):
        """Installs or upgrades, runs any new Job, and returns the notes."""
        notes = self.helm("upgrade", "--install", "scoring", chart, *args, values=values)
        self.run_jobs()
        return notes

    def uninstall(self):
        self.helm("uninstall", "scoring")

    def helm(self, *words, values=None):
        namespace = f"--namespace={self.namespace}"
        return helm(*words, namespace, values=values, kubeconfig=self._kube.kubeconfig)

    def jobs(self):
        return self._kube.call("GET", path_of("Job", self.namespace, None, "batch/v1"))["items"]

    def run_jobs(self):
        """Runs each Job that has not run, to its end."""
        for job in self.jobs():
            if job["metadata"]["uid"] not in self._jobs_done:
                self._jobs_done.add(job["metadata"]["uid"])
                Pod(self, self._kube, self._programs, job["spec"]["template"]).complete()

    def get(self, kind, name):
        return self._kube.get(kind, self.namespace, name)

    def create(self, kind, name, entries):
        """Makes a Secret or a ConfigMap. A value is text, or the Path of a file."""
        texts = {k: v if isinstance(v, str) else v.read_text() for k, v in entries.items()}
        field = "stringData" if kind == "Secret" else "data"
        metadata = {"name": name, "namespace": self.namespace}
        self._kube.create({"kind": kind, "metadata": metadata, field: texts})

    def entries(self, kind, name):
        data = self.get(kind, name)["data"]
        if kind == "Secret":
            return {key: base64.b64decode(value).decode() for key, value in data.items()}
        return data

    def service_account(self, name):
        """The files of a pod's service account."""
        path = path_of("ServiceAccount", self.namespace, name) + "/token"
        token = self._kube.call("POST", path, {"spec": {}})["status"]["token"]
        return {"token": token, "ca.crt": self._kube.ca, "namespace": self.namespace}

    def resolve(self, name, port):
        """The loopback address of the newest pod behind a port of a Service."""
        spec = self.get("Service", name)["spec"]
        [target] = [p["targetPort"] for p in spec["ports"] if port in (p["port"], p["name"])]
        behind = [pod for pod in self._pods if spec["selector"].items() <= pod.labels.items()]
        return behind[-1].address(target)

    def run(self, deployment):
        """Starts one pod of a Deployment, and returns it when it is ready."""
        template = self.get("Deployment", deployment)["spec"]["template"]
        self._pods.append(Pod(self, self._kube, self._programs, template))
        return self._pods[-1].start()


class Pod:
    """A pod template's one container, as a local process.

    It gets the template's command, arguments, variables, files and service account, and nothing
    else. Only places change: ports and Services become loopback ports, and mounts become folders.
    """

    def __init__(self, release, kube, programs, template):
        self.labels = template["metadata"]["labels"]
        self.process = None
        self._release = release
        self._programs = programs
        self._spec = template["spec"]
        [self._container] = self._spec["containers"]
        [self._mount] = self._container.get("volumeMounts", [None])
        ports = self._container.get("ports", [])
        self._ports = {port["containerPort"]: reserve_port() for port in ports}
        self._volume = Volume(tempfile.mkdtemp(dir=programs.folder), self._files())
        self._env = {item["name"]: self._value(item) for item in self._container.get("env", [])}
        account = Volume(tempfile.mkdtemp(dir=programs.folder), {})
        if self._spec["automountServiceAccountToken"]:
            account.swap(release.service_account(self._spec["serviceAccountName"]))
        self._env |= {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": kube.port,
            "SCORING_SERVICE_ACCOUNT_DIR": account.folder,
        }

    def start(self):
        self.process = self._programs.start(*self._command(), env=self._env)
        for probe in ("livenessProbe", "readinessProbe"):
            self.process.wait_until(lambda probe=probe: self._passes(probe), probe)
        return self

    def complete(self):
        def is_allowed():
            """The API server learns of a new role a moment after it is made."""
            self.process = self._programs.run(*self._command(), env=self._env)
            return "forbidden" not in self.process.stderr

        wait_for(is_allowed, "the Job's role")
        assert self.process.returncode == 0, self.process.stderr

    def execute(self, *command, status=0):
        """As kubectl exec: the command gets the container's variables, but not its arguments."""
        return self._programs.run(*command, env=self._env, status=status)

    def address(self, name):
        [number] = [p["containerPort"] for p in self._container["ports"] if p["name"] == name]
        return f"127.0.0.1:{self._ports[number]}"

    def sync(self):
        """Brings the mounted files up to date, as the kubelet does now and then."""
        self._volume.swap(self._files())

    def _passes(self, probe):
        asked = self._container[probe]["httpGet"]
        try:
            return web.request(self.address(asked["port"]), "GET", asked["path"]).status == 200
        except ConnectionError:
            return False

    def _value(self, variable):
        if "value" in variable:
            return self._relocate(variable["value"])
        reference = variable["valueFrom"]["secretKeyRef"]
        return self._release.entries("Secret", reference["name"])[reference["key"]]

    def _files(self):
        if self._mount is None:
            return {}
        [volume] = [v for v in self._spec["volumes"] if v["name"] == self._mount["name"]]
        files = {}
        for source in volume["projected"]["sources"]:
            [(kind, reference)] = source.items()
            if kind == "serviceAccountToken":
                account = self._release.service_account(self._spec["serviceAccountName"])
                files[reference["path"]] = account["token"]
                continue
            entries = self._release.entries(kind[0].upper() + kind[1:], reference["name"])
            items = reference.get("items") or [{"key": key, "path": key} for key in entries]
            files |= {item["path"]: entries[item["key"]] for item in items}
        return files

    def _command(self):
        return [*self._container["command"], *map(self._relocate, self._container["args"])]

    def _relocate(self, argument):
        service = rf"([\w-]+)\.{self._release.namespace}\.svc:(\d+)"
        argument = re.sub(service, lambda m: self._release.resolve(m[1], int(m[2])), argument)
        argument = re.sub(r"=:(\d+)$", lambda m: f"=127.0.0.1:{self._ports[int(m[1])]}", argument)
        if self._mount is None:
            return argument
        return argument.replace(f"{self._mount['mountPath']}/", f"{self._volume.folder}/")
