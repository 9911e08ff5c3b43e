"""The programs, run with just what the installed chart gives them."""

import re

import pytest
import yaml

from harness import ROOT, SAMPLE_SCORES, fleet, rpc, wait_equal, wait_for, web
from harness.chart import RELEASED_CHART, Release, make_parent_chart, render
from harness.kube_api import path_of
from harness.kube_user import rule
from harness.prometheus import GI, Front, Monitored, Node, Pod, Prometheus


@pytest.fixture
def release(kube, programs):
    return Release(kube, programs)


def install(release, scheduler, **values):
    release.create("Secret", "scheduler", {"api-key": scheduler.key + "\n"})
    remote = {"url": scheduler.url, "secretName": "scheduler"}
    if scheduler.tls:
        release.create("ConfigMap", "scheduler-ca", {"ca.crt": scheduler.tls.ca})
        remote["caConfigMap"] = "scheduler-ca"
    controller = {"policy": "exact"} | values.pop("controller", {})
    release.apply({"scheduler": remote, "controller": controller} | values)


def evaluate(release, key):
    body = {"candidates": rpc.candidates(SAMPLE_SCORES)}
    address = release.resolve("scoring-proxy", 8080)
    return web.request(address, "POST", "/api/v1/evaluate/clusters", body, {"X-API-Key": key})


def may(kube, release, program, verb, resource, namespace, name=None):
    plural, _, group = resource.partition(".")
    asked = {"verb": verb, "group": group, "resource": plural, "namespace": namespace, "name": name}
    user = f"system:serviceaccount:{release.namespace}:scoring-{program}"
    review = {"spec": {"user": user, "resourceAttributes": asked}}
    return kube.call("POST", path_of("SubjectAccessReview"), review)["status"]["allowed"]


def test_handles_get_scored_and_a_drain_needs_no_restart(kube, scheduler, release):
    kube.create_all(fleet.sample())
    install(release, scheduler, controller={"settings": {"scope": "fleet"}})
    proxy = release.run("scoring-proxy")
    controllers = [release.run("scoring-controller") for _ in range(2)]

    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    assert release.get("Lease", "poolboy-scoring")["spec"]["holderIdentity"]
    controllers[0].execute("scoring-controller", "check")
    assert "73.69" in controllers[0].execute("scorectl", "rank", "ocpv06").stdout
    explanation = controllers[0].execute("scoring-controller", "explain", "guid-subject").stdout
    # Without the running controller's --scope, explain would have asked about one pool alone.
    assert "73.69 among the clusters of all pools" in explanation
    keys = release.entries("Secret", "scoring-keys")
    assert evaluate(release, keys["client-key"]).scores() == SAMPLE_SCORES
    assert evaluate(release, scheduler.key).status == 401

    before = release.get("Deployment", "scoring-proxy")["spec"]
    release.apply(None, "--reuse-values", "--set", "drain={ocpv06}")
    assert release.get("Deployment", "scoring-proxy")["spec"] == before
    proxy.sync()
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER | {"guid-subject": None})


@pytest.mark.parametrize("reuse", [False, True], ids=["values-file", "reuse-values"])
def test_an_upgrade_from_the_released_chart_keeps_keys_scores_and_state(
    kube, scheduler, release, reuse
):
    kube.create_all(fleet.sample())
    release.create("Secret", "scheduler", {"api-key": scheduler.key})
    values = {"scheduler": {"url": scheduler.url, "secretName": "scheduler"}}
    values["scheduler"]["capacity"] = (ROOT / "examples/capacity.yaml").read_text()
    release.apply(values, chart=RELEASED_CHART)
    pods = [release.run("scoring-proxy"), release.run("scoring-controller")]
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    keys = release.entries("Secret", "scoring-keys")
    work = {"resources": {"cpu": 4}, "hold": "1h"}
    placed = wait_for(lambda: call(release, "POST", "placements", work).json().get("id"))
    drain = {"reason": "repair", "force": True}
    assert call(release, "PUT", "drains/spare", drain).status == 200

    def generations():
        return [item["metadata"]["generation"] for item in kube.list("ResourceHandle", "poolboy")]

    before = generations()
    exact = values | {"controller": {"policy": "exact"}}
    release.apply(*((None, "--reuse-values") if reuse else (exact,)))
    for pod in reversed(pods):
        pod.process.stop()
    assert "SCORING_STATE" in str(release.get("Deployment", "scoring-proxy"))
    release.run("scoring-proxy")
    controller = release.run("scoring-controller")
    assert release.entries("Secret", "scoring-keys") == keys
    assert evaluate(release, keys["client-key"]).scores() == SAMPLE_SCORES

    kube.create(fleet.handle("guid-z", "workshop", placements=["ocpv05"]))
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER | {"guid-z": 65.58})
    assert generations()[:-1] == before
    assert clusters(release)["spare"]["drain"]["reason"] == "repair"
    assert call(release, "DELETE", f"placements/{placed}").status == 200
    controller.execute("scoring-controller", "check")


def test_as_a_subchart_with_its_capacity_in_an_existing_configmap(kube, release, tmp_path):
    kube.create_all(fleet.pool_on("lab", ["ocpv10", "ocpv06"]))
    release.create("ConfigMap", "fleet", {"sizes": ROOT / "examples/capacity.yaml"})
    values = {
        "enabled": True,
        "fullnameOverride": "rank",
        "scheduler": {"capacityConfigMap": "fleet", "capacityKey": "sizes"},
        "controller": {"policy": "exact"},
    }
    release.apply({"scoring-proxy": values}, chart=make_parent_chart(tmp_path / "parent"))
    release.run("rank-proxy")
    release.run("rank-controller")
    wait_for(lambda: None not in fleet.scores(kube).values(), "scores")
    assert fleet.score(kube, "guid-lab-1") == 100 > fleet.score(kube, "guid-lab-0")


def call(release, method, path, body=None, entry="admin-key"):
    key = release.entries("Secret", "scoring-keys")[entry]
    address = release.resolve("scoring-proxy", 8080)
    return web.request(address, method, f"/api/v1/{path}", body, {"X-API-Key": key})


def clusters(release):
    return {row["name"]: row for row in call(release, "GET", "clusters").json().get("clusters", [])}


def test_a_drain_outlives_an_upgrade_a_reinstall_and_every_pod(kube, release):
    values = {"scheduler": {"capacity": (ROOT / "examples/capacity.yaml").read_text()}}
    release.apply(values)
    first = release.run("scoring-proxy")
    wait_equal(lambda: call(release, "PUT", "drains/ocpv06", {"reason": "repair"}).status, 200)
    first.process.stop()

    release.apply(values | {"commonLabels": {"changed": "yes"}})
    release.uninstall()
    release.apply(values)
    release.run("scoring-proxy")
    wait_equal(lambda: clusters(release).get("ocpv06", {}).get("drain", {}).get("reason"), "repair")

    # Argo CD prunes what bears its release's label, and Helm what it is said to manage.
    labels = release.get("ConfigMap", "scoring-state")["metadata"]["labels"]
    assert "app.kubernetes.io/instance" not in labels and "Helm" not in labels.values()
    for denied in [
        ("get", "configmaps", release.namespace, "scoring-proxy"),
        ("list", "configmaps", release.namespace),
        ("delete", "configmaps", release.namespace, "scoring-state"),
        ("create", "configmaps", "default"),
    ]:
        assert not may(kube, release, "proxy", *denied), denied


@pytest.fixture
def prometheus_front(cleanup, tmp_path_factory, authority):
    prometheus = Prometheus(tmp_path_factory.mktemp("prometheus"))
    cleanup.callback(prometheus.close)
    nodes = [Node("worker", cpu=100, memory=100 * GI)]
    loads = {"busy": 0.7, "idle": 0.2}
    prometheus.show(
        {
            name: Monitored(nodes, [Pod("lab", "worker", 100 * load, GI)], load, 0.1)
            for name, load in loads.items()
        }
    )
    front = Front(prometheus, tls=authority.issue()).start()
    cleanup.callback(front.kill)
    return front


def test_the_gitops_example_gives_balanced_scores_from_prometheus(
    kube, release, prometheus_front, authority
):
    """With its render applied as Argo CD would."""
    kube.create_all(fleet.pool_on("lab", ["busy", "idle", "idle"]))
    prometheus_front.token = "the-token"
    release.create("Secret", "prometheus", {"token": "the-token\n"})
    release.create("ConfigMap", "ca", {"ca.crt": authority.cert})
    application = yaml.safe_load((ROOT / "examples/argocd-application.yaml").read_text())
    values = application["spec"]["source"]["helm"]["valuesObject"]
    values["prometheus"] |= {"url": prometheus_front.url, "caConfigMap": "ca"}
    kube.kubectl("apply", "-f-", stdin=yaml.safe_dump_all(render(values, release.namespace)))
    release.run_jobs()
    release.run("scoring-proxy")
    controller = release.run("scoring-controller")

    wait_for(lambda: None not in fleet.scores(kube).values(), "scores")
    busy, *idle = (fleet.score(kube, f"guid-lab-{i}") for i in range(3))
    assert len({busy, *idle}) == 3 and max(idle) > busy
    assert list(clusters(release)) == ["idle", "busy"]
    controller.execute("scorectl", "clusters")
    plan = controller.execute("scoring-controller", "plan").stdout
    assert "0 to patch" in plan


def test_the_guides_install_needs_no_poolboy_and_has_a_key_that_only_reads(
    release, prometheus_front, authority
):
    guide = (ROOT / "docs/deploy.md").read_text()
    values = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?) *```", guide)[1])
    values["prometheus"] |= {"url": prometheus_front.url, "caConfigMap": "ca"}
    release.create("Secret", "prometheus", {"token": "the-token"})
    release.create("ConfigMap", "ca", {"ca.crt": authority.cert})
    release.apply(values)
    assert release.get("Deployment", "scoring-controller") is None
    proxy = release.run("scoring-proxy")
    check = re.search(r"exec deploy/scoring-proxy -- (.*)", guide)[1]
    assert "idle" in proxy.execute(*check.split()).stdout

    work = {"resources": {"cpu": 1}}
    assert call(release, "GET", "clusters", entry="read-key").status == 200
    assert call(release, "POST", "placements", work, "read-key").status == 403
    assert call(release, "POST", "placements", work, "client-key").json()["cluster"] == "idle"


def test_prometheus_can_be_asked_with_a_password_a_certificate_and_a_tenant(
    release, prometheus_front, authority
):
    client = authority.issue("proxy")
    release.create("Secret", "client", {"tls.crt": client.cert, "tls.key": client.key})
    release.create("Secret", "login", {"password": "s3cret\n"})
    release.create("ConfigMap", "ca", {"ca.crt": authority.cert})
    prometheus = {
        "url": prometheus_front.url,
        "preset": "acm",
        "basicAuth": {"username": "reader", "secretName": "login"},
        "headers": {"X-Scope-OrgID": "team-a"},
        "params": {"tenant": "team-b"},
        "ignoreClusters": ["busy"],
        "clientSecretName": "client",
        "caConfigMap": "ca",
    }
    release.apply({"prometheus": prometheus})
    release.run("scoring-proxy")
    wait_equal(lambda: list(clusters(release)), ["idle"])
    parameters, headers = prometheus_front.last
    assert (parameters["tenant"], headers["X-Scope-OrgID"]) == (["team-b"], "team-a")
    assert {"Authorization": headers["Authorization"]} == web.basic_auth("reader", "s3cret")
    section = yaml.safe_load(release.entries("ConfigMap", "scoring-proxy")["capacity.yaml"])
    assert {"certFile", "keyFile"} <= section["prometheus"].keys()


def test_prometheus_can_be_asked_with_the_proxys_own_token_and_role(
    kube, release, prometheus_front, authority
):
    role = {"kind": "ClusterRole", "metadata": {"name": release.namespace}}
    kube.create(role | {"rules": [rule("", "namespaces", "get")]})
    release.create("ConfigMap", "ca", {"service-ca.crt": authority.cert})
    prometheus = {
        "url": prometheus_front.url,
        "preset": "acm",
        "clusterRole": release.namespace,
        "caConfigMap": "ca",
        "caKey": "service-ca.crt",
    }
    release.apply({"prometheus": prometheus})
    release.run("scoring-proxy")
    wait_equal(lambda: list(clusters(release)), ["idle", "busy"])
    [authorization] = prometheus_front.authorizations
    caller = kube.acting_as(authorization.removeprefix("Bearer "))
    wait_equal(lambda: caller.request("GET", "/api/v1/namespaces/default").status, 200)


def test_the_controllers_key_can_be_rotated_while_it_runs(kube, scheduler, release):
    kube.create_all(fleet.sample())
    install(release, scheduler)
    pods = [release.run("scoring-proxy"), release.run("scoring-controller")]
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    old = release.entries("Secret", "scoring-keys")["controller-key"]

    def store(entries):
        kube.patch("Secret", release.namespace, "scoring-keys", {"stringData": entries})
        for pod in pods:
            pod.sync()

    store({"api-keys": f"controller {old}\ncontroller the-new-key\n"})
    wait_equal(lambda: evaluate(release, "the-new-key").status, 200)
    store({"controller-key": "the-new-key"})
    store({"api-keys": "controller the-new-key\n"})
    wait_equal(lambda: evaluate(release, old).status, 401)

    kube.create(fleet.handle("guid-new", "tenants", placements=["ocpv05"]))
    wait_equal(lambda: fleet.scores(kube)["guid-new"], SAMPLE_SCORES["ocpv05"])


def test_mutual_tls_with_own_keys_and_roles_confined_to_namespaces(
    kube, start_scheduler, authority, release
):
    kube.create_all(fleet.sample())
    kube.ensure_namespace("old-controller")
    for name in ("server", "client"):
        identity = authority.issue(name)
        release.create("Secret", name, {"tls.crt": identity.cert, "tls.key": identity.key})
    release.create("ConfigMap", "ca", {"service-ca.crt": authority.cert})
    release.create("Secret", "own", {"api-keys": "own-key-1\n", "controller-key": "own-key-1"})
    install(
        release,
        start_scheduler(tls=authority.issue()),
        keys={"secretName": "own"},
        monitoring={"basicAuth": False},
        tls={
            "secretName": "server",
            "clientSecretName": "client",
            "caConfigMap": "ca",
            "caKey": "service-ca.crt",
        },
        controller={
            "namespace": fleet.NAMESPACE,
            "subjectNamespaces": [fleet.SUBJECT_NAMESPACE],
            "lease": {"namespace": "old-controller"},
        },
    )
    release.run("scoring-proxy")
    controller = release.run("scoring-controller")

    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    assert kube.get("Lease", "old-controller", "poolboy-scoring")
    assert release.get("Secret", "scoring-keys") is None
    controller.execute("scoring-controller", "check")
    controller.execute("scoring-controller", "check", "--tls-cert=", "--tls-key=", status=1)

    handles = "resourcehandles.poolboy.gpte.redhat.com"
    subjects = "anarchysubjects.anarchy.gpte.redhat.com"
    assert may(kube, release, "controller", "patch", handles, fleet.NAMESPACE)
    for denied in [
        ("patch", handles, "default"),
        ("delete", handles, fleet.NAMESPACE),
        ("patch", "resourcepools.poolboy.gpte.redhat.com", fleet.NAMESPACE),
        ("list", subjects, fleet.SUBJECT_NAMESPACE),
        ("get", subjects, "default"),
        ("update", "leases.coordination.k8s.io", "old-controller", "another"),
        ("get", "secrets", release.namespace),
    ]:
        assert not may(kube, release, "controller", *denied), denied


def test_the_proxy_alone_with_the_built_in_scheduler_and_the_filter(kube, release):
    budget = {"selector": {}, "maxUnavailable": 0}
    metadata = {"name": "all", "namespace": "default"}
    kube.create({"kind": "PodDisruptionBudget", "metadata": metadata, "spec": budget})
    values = {
        "controller": {"enabled": False},
        "disruption": {"enabled": True, "extender": True},
        "networkPolicy": {"extenderFrom": [{"podSelector": {}}]},
    }
    release.apply(values, f"--set-file=scheduler.capacity={ROOT}/examples/capacity.yaml")
    release.run("scoring-proxy")

    key = release.entries("Secret", "scoring-keys")["client-key"]
    assert list(evaluate(release, key).scores()) == ["ocpv06", "ocpv05", "ocpv10"]

    tasks = [{"Pod": {"metadata": {"namespace": n, "name": "a"}}} for n in ("default", "other")]
    address = release.resolve("scoring-proxy-extender", 8082)

    def victims():
        body = {"evictor": {}, "evictees": tasks}
        response = web.request(address, "POST", "/volcano/preemptable", body)
        return response.status == 200 and response.json().get("victims")

    assert wait_for(victims, "the budgets to be listed") == tasks[1:]
    assert not may(kube, release, "proxy", "list", "pods", "default")
