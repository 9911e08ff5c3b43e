"""What the Helm chart renders, and what a real API server makes of it."""

import copy
import json
import re

import pytest
import yaml

from harness import ROOT, wait_for
from harness.chart import CHART, HelmError, Release, helm, render
from harness.controller import documented_roles
from harness.kube_api import path_of

REMOTE = {"scheduler": {"url": "https://scheduler.example", "secretName": "scheduler"}}
GUIDE = [
    yaml.safe_load(block)
    for block in re.findall(r"(?s)```yaml\n(.*?) *```", (ROOT / "docs/deploy.md").read_text())
]
PLACEMENT = {
    "env": [{"name": "NO_PROXY", "value": ".svc"}],
    "podAnnotations": {"example.com/note": "1"},
    "podLabels": {"team": "platform", "app.kubernetes.io/name": "would-break-the-selector"},
    "nodeSelector": {"node-role.kubernetes.io/infra": ""},
    "tolerations": [{"key": "infra", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
    "priorityClassName": "system-cluster-critical",
}
VALUES = {
    "defaults": REMOTE,
    "proxy-alone": {
        "scheduler": {"capacity": (ROOT / "examples/capacity.yaml").read_text()},
        "controller": {"enabled": False},
        "proxy": {"preStopSeconds": 0, "resources": None},
        "networkPolicy": {"enabled": False},
        "monitoring": {"basicAuth": False, "alerts": {"enabled": True}},
    },
    "filter-alone": {"controller": {"enabled": False}, "disruption": {"enabled": True}},
    "guide": GUIDE[0],
    "guide-migration": GUIDE[0] | GUIDE[1],
    "everything": {
        "image": {
            "repository": "r.example/s",
            "digest": "sha256:" + "0" * 64,
            "pullSecrets": ["1"],
        },
        "scheduler": REMOTE["scheduler"] | {"caConfigMap": "scheduler-ca"},
        "drain": ["ocpv05", "no", "#a:b"],
        "keys": {"secretName": "own-keys"},
        "tls": {"secretName": "server", "caConfigMap": "ca", "clientSecretName": "client"},
        "proxy": PLACEMENT
        | {"autoscaling": {"enabled": True}, "service": {"port": 443, "annotations": {"a": "b"}}},
        "controller": PLACEMENT
        | {
            "namespace": "default",
            "subjectNamespaces": ["default", "kube-public"],
            "lease": {"namespace": "default"},
        },
        "disruption": {"enabled": True, "extender": True},
        "networkPolicy": {
            "apiFrom": [],
            "metricsFrom": [],
            "extenderFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}],
        },
        "monitoring": {
            part: {"enabled": True, "labels": {"release": "prometheus"}}
            for part in ("serviceMonitor", "alerts", "dashboard")
        },
    },
}
each_set = pytest.mark.parametrize("values", VALUES.values(), ids=VALUES)


def of_kind(objects, kind):
    return {item["metadata"]["name"]: item for item in objects if item["kind"] == kind}


def pod_spec(objects, name):
    return of_kind(objects, "Deployment")[name]["spec"]["template"]["spec"]


@pytest.fixture
def release(kube, programs):
    return Release(kube, programs)


@pytest.fixture
def monitoring_kinds(kube):
    """Stand-ins for the Prometheus Operator's CRDs, which take any spec."""
    group = "monitoring.coreos.com"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for kind in ("ServiceMonitor", "PrometheusRule"):
        plural = kind.lower() + "s"
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        crd = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        assert kube.request("POST", path_of("CustomResourceDefinition"), crd).status in (201, 409)
        path = path_of(kind, api_version=f"{group}/v1")
        wait_for(lambda path=path: kube.request("GET", path).status == 200, kind)


def try_to_create(kube, item):
    path = path_of(item["kind"], item["metadata"].get("namespace"), None, item["apiVersion"])
    return kube.request("POST", f"{path}?dryRun=All&fieldValidation=Strict", item)


@pytest.mark.parametrize("values", [None, *VALUES.values()], ids=["none", *VALUES])
def test_lint_passes(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


@each_set
@pytest.mark.usefixtures("monitoring_kinds")
def test_the_api_server_accepts_each_object_and_pod_as_restricted(kube, release, values):
    objects = render(values, release.namespace)
    for item in objects:
        response = try_to_create(kube, item)
        assert response.status == 201 and "Warning" not in response.headers, response

    # Pod Security is enforced on pods only, and no controller here would make any.
    deployments = of_kind(objects, "Deployment")
    assert "scoring-proxy" in deployments
    for name, deployment in deployments.items():
        pod = {"apiVersion": "v1", "kind": "Pod"} | copy.deepcopy(deployment["spec"]["template"])
        pod["metadata"] |= {"name": name, "namespace": release.namespace}
        response = try_to_create(kube, pod)
        assert response.status == 201, response
        del pod["spec"]["securityContext"]
        assert "violates PodSecurity" in try_to_create(kube, pod).text


def test_the_longest_release_names_are_accepted_and_stay_apart(kube, release):
    first, second = (render(REMOTE, release.namespace, "a." + "b" * 50 + end) for end in "12")
    assert not of_kind(first, "Service").keys() & of_kind(second, "Service").keys()
    assert {try_to_create(kube, item).status for item in first} == {201}


def test_generated_keys_survive_an_upgrade(kube, programs, release):
    release.apply(REMOTE | {"controller": {"enabled": False}})
    keys = release.entries("Secret", "scoring-keys")
    assert release.get("Deployment", "scoring-controller") is None

    release.apply({"controller": {"enabled": True}}, "--reuse-values")
    assert release.get("Deployment", "scoring-controller")
    assert release.entries("Secret", "scoring-keys") == keys

    rotated = {"api-keys": keys["api-keys"] + "dashboard one-more-key\n"}
    kube.patch("Secret", release.namespace, "scoring-keys", {"stringData": rotated})
    notes = release.apply(REMOTE)
    assert release.entries("Secret", "scoring-keys") == keys | rotated

    release.apply(REMOTE | {"keys": {"secretName": "scoring-keys"}})
    assert release.entries("Secret", "scoring-keys") == keys | rotated

    other = Release(kube, programs)
    other.apply(REMOTE)
    generated = [name for name in keys if name.endswith(("-key", "-password"))]
    both = [s[name] for s in (keys, other.entries("Secret", "scoring-keys")) for name in generated]
    assert len(set(both)) == 8
    assert not [key for key in both if key in notes]


def test_the_defaults_survive_the_loss_of_a_node():
    objects = render(REMOTE)
    for name in ("scoring-proxy", "scoring-controller"):
        spec = of_kind(objects, "Deployment")[name]["spec"]
        assert spec["replicas"] == 2
        assert of_kind(objects, "PodDisruptionBudget")[name]["spec"]["selector"] == spec["selector"]
        spread = pod_spec(objects, name)["topologySpreadConstraints"][0]
        assert spread["topologyKey"] == "kubernetes.io/hostname"
        assert spread["labelSelector"] == spec["selector"]


def test_the_autoscaler_alone_sets_the_replicas():
    objects = render(VALUES["everything"])
    [autoscaler] = of_kind(objects, "HorizontalPodAutoscaler").values()
    target = of_kind(objects, "Deployment")[autoscaler["spec"]["scaleTargetRef"]["name"]]
    assert "replicas" not in target["spec"]


@pytest.mark.parametrize(
    ("version", "action"),
    [
        ("1.29.9", {"exec": {"command": ["sleep", "5"]}}),
        ("1.30.1-eks-1", {"sleep": {"seconds": 5}}),
    ],
)
def test_the_pre_stop_pause_suits_the_version(version, action):
    [container] = pod_spec(render(REMOTE, kube_version=version), "scoring-proxy")["containers"]
    assert container["lifecycle"] == {"preStop": action}


def test_the_proxy_has_no_access_to_kubernetes_without_the_filter():
    objects = render(VALUES["proxy-alone"])
    assert not [item for item in objects if "Role" in item["kind"]]
    assert not pod_spec(objects, "scoring-proxy")["automountServiceAccountToken"]
    assert "scoring-controller" not in json.dumps(objects)


def test_the_controller_gets_the_verbs_of_its_manual_and_no_others():
    def verbs(rules):
        return {(name, verb) for r in rules for name in r["resources"] for verb in r["verbs"]}

    objects = render(REMOTE)
    for kind, rules in documented_roles().items():
        granted = [rule for role in of_kind(objects, kind).values() for rule in role["rules"]]
        assert verbs(granted) == verbs(rules)


def test_an_empty_list_of_peers_admits_nobody():
    objects = render(VALUES["everything"])
    policies = of_kind(objects, "NetworkPolicy")
    controller = of_kind(objects, "Deployment")["scoring-controller"]["spec"]["selector"]
    assert not policies["scoring-controller"]["spec"]["ingress"]
    assert policies["scoring-proxy"]["spec"]["ingress"] == [
        {"ports": [{"port": "api"}], "from": [{"podSelector": controller}]},
        {"ports": [{"port": "extender"}], "from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
    ]


def test_values_reach_the_programs_as_written():
    settings = {"max-connections": 1000000, "rate-limit": 0.5, "debug": False, "cache-ttl": "1m"}
    objects = render(REMOTE | {"proxy": {"settings": settings}, "drain": ["no", "#a:b", "1"]})
    [container] = pod_spec(objects, "scoring-proxy")["containers"]
    wanted = {"--max-connections=1000000", "--rate-limit=0.5", "--debug=false", "--cache-ttl=1m"}
    assert wanted <= set(container["args"])
    overrides = of_kind(objects, "ConfigMap")["scoring-proxy"]["data"]["overrides.yaml"]
    assert yaml.safe_load(overrides) == {"drain": ["no", "#a:b", "1"]}


def test_a_tag_of_digits_stays_as_written():
    objects = render(REMOTE | {"image": {"repository": "r", "tag": 20261225}})
    assert pod_spec(objects, "scoring-proxy")["containers"][0]["image"] == "r:20261225"


@pytest.mark.parametrize(("settings", "grace"), [({}, 35), ({"shutdown-timeout": "1m30s"}, 110)])
def test_the_grace_period_outlasts_the_drain(settings, grace):
    objects = render(REMOTE | {"proxy": {"settings": settings}})
    assert pod_spec(objects, "scoring-proxy")["terminationGracePeriodSeconds"] == grace


def test_settings_cannot_name_a_flag_that_the_chart_sets():
    schema = json.loads((CHART / "values.schema.json").read_text())["properties"]
    defaults = yaml.safe_load((CHART / "values.yaml").read_text())
    objects = render(VALUES["everything"])
    for program in ("proxy", "controller"):
        [container] = pod_spec(objects, f"scoring-{program}")["containers"]
        flags = {argument[2:].partition("=")[0] for argument in container["args"]}
        refused = schema[program]["properties"]["settings"]["allOf"][1]["properties"]
        assert flags - refused.keys() == defaults[program]["settings"].keys()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"scheduler": {"url": ""}}, "nothing ranks the clusters"),
        ({"scheduler": {"url": "http://s", "capacity": "clusters: []"}}, "not both"),
        ({"scheduler": {"capacity": "clusters: []", "secretName": "s"}}, "need scheduler.url"),
        ({"scheduler": {"url": "scheduler.example"}}, "url"),
        ({"scheduler": {"capacity": "capacity.yaml"}}, "--set-file"),
        ({"drain": ["ocpv05 ocpv06"]}, "drain"),
        ({"proxy": {"replica": 3}}, "replica"),
        ({"proxy": {"settings": {"listen": ":1"}}}, "listen"),
        ({"proxy": {"autoscaling": {"enabled": True, "minReplicas": 9}}}, "above maxReplicas"),
        ({"tls": {"clientSecretName": "client"}}, "need tls.secretName"),
        ({"disruption": {"extender": True}}, "needs disruption.enabled"),
        ({"disruption": {"enabled": True, "extender": True}}, "networkPolicy.extenderFrom"),
    ],
)
def test_a_wrong_value_is_named(values, message):
    with pytest.raises(HelmError, match=re.escape(message)):
        render(REMOTE | values)


def test_the_chart_has_the_version_of_the_programs(programs):
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"]
    assert chart["appVersion"] in programs.run("scoring-proxy", "--version", status=0).stdout
