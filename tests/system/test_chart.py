"""What the Helm chart renders, and what a real API server makes of it."""

import copy
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import ROOT, wait_for, web
from harness.chart import CHART, RELEASED_CHART, HelmError, Release, helm, make_parent_chart, render
from harness.controller import documented_roles
from harness.kube_api import path_of
from harness.paths import tool
from harness.ports import reserve_port

REMOTE = {"scheduler": {"url": "https://scheduler.example", "secretName": "scheduler"}}
OWN_KEYS = {"keys": {"secretName": "own-keys"}}
HUB = {"url": "https://hub.example", "preset": "acm"}
LOGIN = {"username": "reader", "secretName": "login"}
GUIDE = [
    yaml.safe_load(block)
    for block in re.findall(r"(?s)```yaml\n(.*?) *```", (ROOT / "docs/deploy.md").read_text())
]
APPLICATION = yaml.safe_load((ROOT / "examples/argocd-application.yaml").read_text())
GITOPS = APPLICATION["spec"]["source"]["helm"]["valuesObject"]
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
        "state": {"enabled": False},
        "monitoring": {"basicAuth": False, "alerts": {"enabled": True}},
    },
    "filter-alone": {"controller": {"enabled": False}, "disruption": {"enabled": True}},
    "guide": GUIDE[0],
    **{f"guide-{i}": REMOTE | block for i, block in enumerate(GUIDE[1:], 1)},
    "gitops": GITOPS,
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
SIDECAR = {
    "image": "sidecar",
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}
EXTRAS = {
    "extraVolumes": [{"name": "scratch", "emptyDir": {}}],
    "extraVolumeMounts": [{"name": "scratch", "mountPath": "/scratch"}],
    "extraContainers": [SIDECAR | {"name": "beside"}],
    "extraInitContainers": [SIDECAR | {"name": "before"}],
}
VALUES["platform"] = {
    "fullnameOverride": "scoring",
    "commonLabels": {"team": "1", "app.kubernetes.io/name": "would-break-the-selector"},
    "commonAnnotations": {"example.com/owner": "true"},
    "extraObjects": [
        {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "{{ .Release.Name }}-a", "namespace": "{{ .Release.Namespace }}"},
        },
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n"
        "  name: b\n  namespace: {{ .Release.Namespace }}",
    ],
    "scheduler": REMOTE["scheduler"] | {"capacityConfigMap": "capacity"},
    "prometheus": {"clusterRole": "view", "caConfigMap": "ca"},
    "tls": {"secretName": "server"},
    "proxy": EXTRAS | {"service": {"type": "LoadBalancer", "annotations": {"a": "b"}}},
    "controller": EXTRAS | {"policy": "balanced", "claimSize": "cpu=6,memory=24Gi"},
    "ingress": {"enabled": True, "host": "s.example", "className": "nginx", "tlsSecretName": "s"},
    "route": {"enabled": True, "host": "s.apps.example", "annotations": {"a": "b"}},
    "monitoring": VALUES["everything"]["monitoring"],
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
def other_kinds(kube):
    """Stand-ins for the kinds of the Prometheus Operator and OpenShift, which take any spec."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    for group, kind in [
        ("monitoring.coreos.com", "ServiceMonitor"),
        ("monitoring.coreos.com", "PrometheusRule"),
        ("route.openshift.io", "Route"),
    ]:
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
@pytest.mark.usefixtures("other_kinds")
def test_the_api_server_accepts_each_object_and_pod_as_restricted(kube, release, values):
    objects = render(values, release.namespace)
    for item in objects:
        response = try_to_create(kube, item)
        assert response.status == 201 and "Warning" not in response.headers, response

    # Pod Security is enforced on pods only, and no controller here would make any.
    deployments = of_kind(objects, "Deployment")
    assert "scoring-proxy" in deployments
    for name, deployment in (deployments | of_kind(objects, "Job")).items():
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
    assert len(set(both)) == 10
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
    "version", [[], ["--kube-version=1.29.9"], ["--kube-version=1.30.1-eks-1"]]
)
def test_the_pre_stop_pause_needs_no_knowledge_of_the_version(version):
    """Kubernetes 1.29 drops the `sleep` action, and then refuses the hook as empty."""
    objects = filter(
        None, yaml.safe_load_all(helm("template", "scoring", CHART, *version, values=REMOTE))
    )
    [container] = pod_spec(objects, "scoring-proxy")["containers"]
    assert container["lifecycle"] == {"preStop": {"exec": {"command": ["sleep", "5"]}}}


def test_the_proxy_has_no_access_to_kubernetes_without_the_filter_or_shared_state():
    objects = render(VALUES["proxy-alone"] | OWN_KEYS)
    assert not [item for item in objects if "Role" in item["kind"]]
    assert not pod_spec(objects, "scoring-proxy")["automountServiceAccountToken"]
    # Some of the proxy's alerts also cover a controller, if there is one.
    assert "scoring-controller" not in json.dumps(
        [item for item in objects if item["kind"] != "PrometheusRule"]
    )


def test_the_controller_gets_the_verbs_of_its_manual_and_no_others():
    def verbs(rules):
        return {(name, verb) for r in rules for name in r["resources"] for verb in r["verbs"]}

    objects = render(REMOTE | OWN_KEYS | {"state": {"enabled": False}})
    for kind, rules in documented_roles(events=True).items():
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


@pytest.mark.parametrize("tag", ["0351500", "1.10", "1234e56", "0x1f", "0"])
def test_a_tag_is_kept_as_typed_or_refused_with_the_fix(tag, tmp_path):
    def rendered(*arguments):
        return helm("template", CHART, "--set=image.repository=r", *arguments, values=REMOTE)

    file = tmp_path / "values.yaml"
    file.write_text(f"image: {{tag: {tag}}}")
    with pytest.raises(HelmError, match="put it in quotes"):
        rendered("-f", file)
    file.write_text(f'image: {{tag: "{tag}"}}')
    assert f'image: "r:{tag}"' in rendered("-f", file)
    assert f'image: "r:{tag}"' in rendered(f"--set=image.tag={tag}")


@pytest.mark.parametrize(
    ("values", "prefix"),
    [
        ({"nameOverride": "east"}, "scoring-east"),
        ({"nameOverride": "scoring"}, "scoring"),
        ({"nameOverride": "east", "fullnameOverride": "rank"}, "rank"),
    ],
)
def test_an_override_renames_every_object(values, prefix):
    def names(objects):
        found = (item["metadata"]["name"].removeprefix("scoring:") for item in objects)
        return [re.sub(r"-[0-9a-f]{8}$", "", name) for name in found]

    expected = [name.replace("scoring", prefix, 1) for name in names(render(REMOTE))]
    assert names(render(REMOTE | values)) == expected


def test_common_labels_and_annotations_reach_every_object_and_pod():
    objects = render(VALUES["platform"])
    assert {"scoring-a", "b"} <= of_kind(objects, "ConfigMap").keys()
    ours = [item for item in objects if item["metadata"]["name"] not in ("scoring-a", "b")]
    pods = [item["spec"]["template"] for item in of_kind(objects, "Deployment").values()]
    for metadata in (item["metadata"] for item in ours + pods):
        assert metadata["labels"]["team"] == "1"
        assert metadata["labels"]["app.kubernetes.io/name"].startswith("scoring-")
        assert metadata["annotations"]["example.com/owner"] == "true"
    for spec in (pod["spec"] for pod in pods):
        assert spec["containers"][1:] == EXTRAS["extraContainers"]
        assert spec["initContainers"] == EXTRAS["extraInitContainers"]
        assert spec["containers"][0]["volumeMounts"][1:] == EXTRAS["extraVolumeMounts"]


def test_the_ingress_and_the_route_carry_grpc_to_the_api_port():
    def backend_protocol(objects):
        annotations = of_kind(objects, "Ingress")["scoring-proxy"]["metadata"]["annotations"]
        return annotations["nginx.ingress.kubernetes.io/backend-protocol"]

    objects = render(VALUES["platform"])
    assert backend_protocol(objects) == "GRPCS"
    assert backend_protocol(render(REMOTE | {"ingress": VALUES["platform"]["ingress"]})) == "GRPC"
    service = of_kind(objects, "Service")["scoring-proxy"]["spec"]
    assert (service["type"], service["ports"][0]["name"]) == ("LoadBalancer", "api")
    [rule] = of_kind(objects, "Ingress")["scoring-proxy"]["spec"]["rules"]
    [path] = rule["http"]["paths"]
    assert path["backend"]["service"] == {"name": "scoring-proxy", "port": {"name": "api"}}
    route = of_kind(objects, "Route")["scoring-proxy"]["spec"]
    assert (route["to"]["name"], route["port"]["targetPort"]) == ("scoring-proxy", "api")
    assert route["tls"] == {"termination": "passthrough"}
    policy = of_kind(objects, "NetworkPolicy")["scoring-proxy"]
    assert "policy-group.network.openshift.io/ingress" in json.dumps(policy)


@pytest.mark.parametrize("values", [REMOTE, GITOPS], ids=["defaults", "gitops"])
def test_each_render_is_the_same_and_holds_no_key(values):
    assert ROOT / APPLICATION["spec"]["source"]["path"] == CHART
    first, second = (helm("template", "scoring", CHART, values=values) for _ in range(2))
    assert first == second
    assert list(of_kind(render(values), "ConfigMap")) == ["scoring-proxy"]
    assert "WARNING" not in first
    assert not of_kind(render(values), "Secret")


def test_a_rollback_works_after_a_rotation_and_keeps_the_new_key(kube, release, tmp_path):
    release.apply(REMOTE, chart=RELEASED_CHART)
    release.apply(REMOTE)
    release.apply(REMOTE | {"commonLabels": {"changed": "yes"}})
    before = release.entries("Secret", "scoring-keys")["api-keys"]
    runbook = re.search(
        r"```sh\n([^`]*>api-keys[^`]*)```", (ROOT / "docs/operations.md").read_text()
    )
    script = runbook[1].replace("-n scoring", f"-n {release.namespace}")
    path = f"{Path(tool('kubectl')).parent}:/usr/bin:/bin"
    env = {"PATH": path, "HOME": tmp_path, "KUBECONFIG": kube.kubeconfig}
    subprocess.run(["bash", "-euc", script], cwd=tmp_path, env=env, check=True)
    rotated = release.entries("Secret", "scoring-keys")
    assert rotated["api-keys"].startswith(before) and rotated["api-keys"] != before

    release.helm("rollback", "scoring", 2)
    release.run_jobs()
    assert "changed" not in release.get("Deployment", "scoring-proxy")["metadata"]["labels"]
    assert release.entries("Secret", "scoring-keys") == rotated
    assert rotated["admin-key"] not in release.helm("get", "all", "scoring")

    release.apply(REMOTE, chart=RELEASED_CHART)
    assert release.entries("Secret", "scoring-keys") == rotated


@pytest.mark.parametrize("kind", ["LoadBalancer", "NodePort"])
def test_keys_leave_the_cluster_only_under_tls(kind):
    with pytest.raises(HelmError, match=r"set tls\.secretName, or proxy\.service\.externalTLS"):
        render(REMOTE | {"proxy": {"service": {"type": kind}}})
    for values in [
        {"proxy": {"service": {"type": kind}}, "tls": {"secretName": "server"}},
        {"proxy": {"service": {"type": kind, "externalTLS": True}}},
    ]:
        assert of_kind(render(REMOTE | values), "Service")["scoring-proxy"]["spec"]["type"] == kind


@pytest.mark.parametrize("program", ["proxy", "controller"])
def test_one_service_account_can_have_annotations_of_its_own(program):
    annotations = {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/reader"}
    objects = render(REMOTE | {program: {"serviceAccount": {"annotations": annotations}}})
    annotated = [item for item in objects if "role-arn" in json.dumps(item)]
    assert annotated == [of_kind(objects, "ServiceAccount")[f"scoring-{program}"]]
    assert annotated[0]["metadata"]["annotations"] == annotations


def test_relabelings_reach_each_service_monitor():
    rules = {
        "relabelings": [{"targetLabel": "site", "replacement": "east"}],
        "metricRelabelings": [{"action": "labeldrop", "regex": "cluster_domain"}],
    }
    objects = render(REMOTE | {"monitoring": {"serviceMonitor": rules | {"enabled": True}}})
    endpoints = [item["spec"]["endpoints"] for item in of_kind(objects, "ServiceMonitor").values()]
    assert [{key: endpoint[key] for key in rules} for [endpoint] in endpoints] == [rules] * 2


def test_the_policy_is_balanced_and_the_guide_starts_with_the_proxy_alone():
    [container] = pod_spec(render(REMOTE), "scoring-controller")["containers"]
    assert {"name": "SCORING_POLICY", "value": "balanced"} in container["env"]
    assert list(of_kind(render(GUIDE[0]), "Deployment")) == ["scoring-proxy"]


def test_a_parent_chart_can_turn_it_off_or_hold_it_twice(tmp_path):
    parent = make_parent_chart(tmp_path, ["east", "west"])
    values = {name: REMOTE | {"enabled": True, "nameOverride": name} for name in ("east", "west")}
    objects = render(values | {"global": {"anything": 1}}, chart=parent)
    assert len({(item["kind"], item["metadata"]["name"]) for item in objects}) == len(objects)
    deployments = of_kind(objects, "Deployment").values()
    pods = [item["spec"]["template"]["metadata"]["labels"] for item in deployments]
    for service in of_kind(objects, "Service").values():
        assert sum(service["spec"]["selector"].items() <= pod.items() for pod in pods) == 1
    assert render({name: {"enabled": False} for name in values}, chart=parent) == []


@pytest.mark.parametrize("name", ["defaults", "filter-alone", "everything"])
def test_released_values_give_every_object_that_they_gave(name):
    def identities(objects):
        return {
            (item["kind"], item["metadata"]["name"], str(item.get("spec", {}).get("selector")))
            for item in objects
            if item["kind"] != "Secret"  # a Job makes it, and an upgrade keeps it
        }

    assert identities(render(VALUES[name], chart=RELEASED_CHART)) <= identities(
        render(VALUES[name])
    )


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
        ({"scheduler": {"capacity": "clusters: []", "capacityConfigMap": "c"}}, "only one of"),
        ({"prometheus": {"url": "http://p"}}, "need each other"),
        ({"prometheus": {"url": "http://p", "preset": "amc"}}, "preset"),
        ({"prometheus": {"tokenSecretName": "t"}}, "needs prometheus.url"),
        (GITOPS | {"prometheus": GITOPS["prometheus"] | {"clusterRole": "r"}}, "own token"),
        ({"prometheus": {"headers": {"X-Scope-OrgID": "a"}}}, "need prometheus.url"),
        ({"prometheus": {"clientSecretName": "c"}}, "needs prometheus.url"),
        ({"prometheus": HUB | {"basicAuth": {"username": "u"}}}, "need each other"),
        ({"prometheus": HUB | {"basicAuth": LOGIN, "tokenSecretName": "t"}}, "not both"),
        ({"controller": {"settings": {"spread": 5}}}, "has no --spread"),
        ({"controller": {"settings": {"max-watches": 5}}}, "has no --max-watches"),
        ({"controller": {"policy": "balance"}}, "policy"),
        ({"controller": {"claimSize": "6"}}, "claimSize"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
        ({"route": {"enabled": True}}, "needs tls.secretName"),
        ({"fullnameOverride": "Scoring"}, "fullnameOverride"),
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


def test_the_images_run_line_serves_the_published_port(programs, tmp_path):
    """With no container: its command runs here, on loopback and with this checkout's files."""
    line = re.search(r"(?s)\$ podman run (.*?)\n\$", (ROOT / "docs/install.md").read_text())[1]
    words = shlex.split(line.replace("\\\n", ""))
    options, command = words[: words.index("scoring-proxy")], words[words.index("scoring-proxy") :]
    published = options[options.index("-p") + 1].rpartition(":")[2]
    volume = options[options.index("-v") + 1].partition(":")[2]
    assert f"ENV STATE_DIRECTORY={volume}\n" in (ROOT / "deploy/Containerfile").read_text()

    address = f"127.0.0.1:{reserve_port()}"
    command[command.index(f":{published}")] = address
    command = [word.replace("/usr/share/scoring-proxy", str(ROOT)) for word in command[1:]]
    assert "--allow-anonymous" in command
    admin = f"--admin-listen=127.0.0.1:{reserve_port()}"
    proxy = programs.start(*command, admin, env={"STATE_DIRECTORY": tmp_path})
    proxy.wait_log("listening")
    wait_for(lambda: "ocpv05" in web.request(address, "GET", "/api/v1/clusters").text)
