"""The real kube-scheduler and disruption controller, and a model of Volcano's preempt action."""

import http.server
import itertools
import random
import threading

import yaml

from . import web
from .budgets import NAMESPACE
from .kube_api import path_of
from .paths import ROOT, tool
from .process import Process


def start_kube_scheduler(kube, address, folder):
    """With the example's configuration, and the extender at `address`."""
    config = yaml.safe_load((ROOT / "examples/kube-scheduler.yaml").read_text())
    extender = config["extenders"][0]
    extender["urlPrefix"] = extender["urlPrefix"].replace("127.0.0.1:8090", address)
    config["clientConnection"] = {"kubeconfig": str(kube.kubeconfig)}
    config["leaderElection"] = {"leaderElect": False}
    file = folder / "kube-scheduler.yaml"
    file.write_text(yaml.safe_dump(config))
    return Process([tool("kube-scheduler"), f"--config={file}", "--secure-port=0"], folder)


def start_controller_manager(kube, folder):
    """The other controllers would find that our nodes have no kubelet."""
    flags = ["--controllers=disruption,replicaset", "--leader-elect=false", "--secure-port=0"]
    command = [tool("kube-controller-manager"), f"--kubeconfig={kube.kubeconfig}", *flags]
    return Process(command, folder)


def add_urgent_class(kube):
    kube.request("POST", path_of("PriorityClass"), {"metadata": {"name": "urgent"}, "value": 1000})


def add_node(kube, name, pods=1):
    room = {"pods": str(pods), "cpu": "1", "memory": "1Gi"}
    status = {"capacity": room, "allocatable": room}
    kube.create({"kind": "Node", "metadata": {"name": name}, "status": status})
    kube.patch("Node", None, name, {"spec": {"taints": None}})


class Alternator:
    """The worst that a Service can do: it gives each call to the next of `addresses`."""

    def __init__(self, addresses):
        turns = itertools.cycle(addresses)

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                response = web.request(next(turns), "POST", self.path, body)
                self.send_response(response.status)
                self.end_headers()
                self.wfile.write(response.text.encode())

            def log_message(self, *_):
                pass

        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def volcano_task(pod, job, cpus=1):
    """The fields of Volcano's TaskInfo that its preempt action reads."""
    request = {"MilliCPU": 1000 * cpus, "Memory": 0, "ScalarResources": {"pods": 1}}
    name = pod["metadata"]["name"]
    return {
        "UID": f"uid-{name}",
        "Job": f"{NAMESPACE}/{job}",
        "Name": name,
        "Namespace": NAMESPACE,
        "Resreq": request,
        "InitResreq": request,
        "Preemptable": True,
        "Pod": pod,
    }


def volcano_session(address, gang, min_available, nodes):
    """One session of Volcano's preempt action on full `nodes`, each a list of tasks.

    Like Volcano, it asks for each task about one node after another until one has room, evicts
    only in its own view, and commits once `min_available` tasks are placed. Returns the names of
    the pods that it then deletes. Volcano orders the nodes anew for each task, and a node's pods
    at random.
    """
    order = random.Random(gang[0]["Job"])

    def cpus(task):
        return task["Resreq"]["MilliCPU"]

    def ask(task, evictees):
        body = {"evictor": task, "evictees": evictees or None}
        response = web.request(address, "POST", "/volcano/preemptable", body)
        assert response.status == 200, response
        return response.json()["victims"]

    evicted, pending = [], []
    for task in gang:
        for running in order.sample(nodes, len(nodes)):
            left = [each for each in running if each not in evicted]
            victims = ask(task, order.sample(left, len(left)))
            freed = itertools.accumulate(map(cpus, victims))
            if needed := next((i for i, total in enumerate(freed, 1) if total >= cpus(task)), 0):
                evicted += victims[:needed]
                break
        else:
            pending.append(task)
    if len(gang) - len(pending) < min_available:
        evicted, pending = [], gang
    # Then it tries the first task that is left against the job's own, of which none runs.
    for task, _ in itertools.product(pending[:1], nodes):
        ask(task, [])
    return [task["Name"] for task in evicted]
