"""`scorectl victims`, on what a real kubectl prints."""

import json

import pytest
import yaml

from harness.budgets import budget, filter_flags, pod, pod_object, settle
from harness.library import GrpcServer
from harness.rpc import pb

WEB = pod_object(pod("web-0"))


def test_kubectl_output_is_filtered(programs, start_proxy, kube):
    pods = [pod("web-0"), pod("web-1", phase="Succeeded"), pod("web-2"), pod("zoo-0")]
    kube.create_all([budget("web", 1), *map(pod_object, pods)])
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    settle(kube, proxy)

    def victims(form, *flags):
        listed = kube.kubectl("get", "pods", "--all-namespaces", "-o", form)
        options = {"env": proxy.client_env, "stdin": listed, "status": 0}
        return programs.run("scorectl", "victims", "-", *flags, **options).stdout

    assert victims("yaml").splitlines() == [
        "NAMESPACE  POD    VERDICT    BUDGET  REASON",
        "shop       web-0  victim",
        "shop       web-1  victim",
        "shop       zoo-0  victim",
        "shop       web-2  protected  web     budget_exhausted",
        "3 may go, 1 must stay.",
    ]
    kept = {"namespace": "shop", "name": "web-2"}
    assert json.loads(victims("json", "--output=json")) == {
        "victims": [{"namespace": "shop", "name": name} for name in ("web-0", "web-1", "zoo-0")],
        "protected": [{"pod": kept, "budget": "web", "reason": "budget_exhausted"}],
        "filtered": True,
    }


def deployed(namespace, number):
    """A pod with the labels that a Helm chart's Deployment gives it."""
    message = pod(f"web-7d9c6b5f48-{number:05}", namespace=namespace)
    for key in ("name", "instance", "component", "part-of", "managed-by", "version"):
        message["labels"][f"app.kubernetes.io/{key}"] = "storefront-checkout"
    message["labels"]["pod-template-hash"] = "7d9c6b5f48"
    return pod_object(message)


def test_a_list_past_one_request_keeps_its_order_and_its_budgets(programs, start_proxy, kube):
    namespaces = ["east", "west", "north"]
    kube.create_all([budget("web", 1000, namespace=name) for name in namespaces])
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    settle(kube, proxy)

    def victims(pods, status):
        options = {"env": proxy.client_env, "stdin": json.dumps({"items": pods}), "status": status}
        return programs.run("scorectl", "victims", "-", "--output=json", "--timeout=1m", **options)

    pods = [deployed(name, number) for number in range(1200) for name in namespaces]
    names = [{key: each["metadata"][key] for key in ("namespace", "name")} for each in pods]
    answer = json.loads(victims(pods, 0).stdout)
    assert answer["victims"] == names[:3000]
    assert [row["pod"] for row in answer["protected"]] == names[3000:]

    done = victims([deployed("west", 0)] + [deployed("east", n) for n in range(3600)], 1)
    assert "all the pods of the namespace east" in done.stderr
    assert json.loads(done.stdout)["code"] == "RESOURCE_EXHAUSTED"


def test_an_answer_about_other_pods_is_refused(programs, cleanup):
    stranger = pb.FilterVictimsResponse(victims=[pb.Pod(**pod("db-0"))], filtered=True)
    server = GrpcServer(lambda *_: iter([stranger.SerializeToString()]))
    cleanup.callback(server.close)
    options = {"stdin": json.dumps(WEB), "status": 1}
    done = programs.run("scorectl", "victims", "-", "--proxy", server.url, **options)
    assert "not those of the request" in done.stderr and not done.stdout


def test_a_proxy_without_the_filter_names_its_flag(programs, proxy):
    options = {"env": proxy.client_env, "stdin": json.dumps(WEB), "status": 1}
    assert "--disruption-config" in programs.run("scorectl", "victims", "-", **options).stderr


@pytest.fixture
def send(programs, cleanup, tmp_path):
    """Runs the command on a file's contents. Returns it, and the requests that a server got."""
    requests = []

    def answer(request, _):
        requests.append(pb.FilterVictimsRequest.FromString(request))
        yield pb.FilterVictimsResponse(victims=requests[-1].pods).SerializeToString()

    server = GrpcServer(answer)
    cleanup.callback(server.close)

    def run(contents, *flags, status=0):
        requests.clear()
        (tmp_path / "pods").write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
        done = programs.run(
            "scorectl", "victims", "pods", "--proxy", server.url, *flags, status=status
        )
        return done, requests

    return run


def test_every_field_that_a_budget_needs_is_sent(send):
    text = """
metadata: {namespace: 007, name: manifest, labels: {version: 1.10, canary: true, empty: }}
---
kind: Pod
metadata: {namespace: a, name: leaving, deletionTimestamp: 2026-01-02T03:04:05Z}
status: {phase: Running, conditions: [{type: Ready, status: True}, {type: Other, status: "False"}]}
---
kind: Pod
metadata: {namespace: a, name: unready, deletionTimestamp: null}
status: {phase: Unknown}
"""
    done, [request] = send(text, "--action=shuffle")
    labels = {"version": "1.10", "canary": "true", "empty": ""}
    assert request == pb.FilterVictimsRequest(
        action=pb.ACTION_SHUFFLE,
        pods=[
            pb.Pod(namespace="007", name="manifest", labels=labels, phase=2, ready=True),
            pb.Pod(namespace="a", name="leaving", phase=2, ready=True, deleting=True),
            pb.Pod(namespace="a", name="unready", phase=pb.POD_PHASE_UNKNOWN, ready=False),
        ],
    )
    assert "No budget was checked" in done.stdout


def test_every_form_of_a_list_reads_the_same(send):
    listed = {"kind": "List", "items": [WEB | {"spec": {"containers": [{"args": ["-d\0"]}]}}]}
    expected = [pb.Pod(**pod("web-0"), phase=pb.POD_PHASE_RUNNING, ready=True)]
    for contents in (
        json.dumps(WEB),
        json.dumps([WEB]),
        json.dumps({"kind": "PodList", "items": [WEB | {"kind": None}]}),
        json.dumps(listed, indent=4).replace("\n", "\r\n").encode("utf-16"),
        ("# saved\n" + yaml.safe_dump(listed)).encode("utf-8-sig"),
    ):
        assert list(send(contents)[1][0].pods) == expected
    assert not send('{"kind": "List", "items": []}')[1][0].pods
    # As `jq '.items[]'` prints them.
    second = pod_object(pod("web-1"))
    _, [request] = send(f"{json.dumps(WEB, indent=2)}\n{json.dumps(second, indent=2)}\n")
    assert [each.name for each in request.pods] == ["web-0", "web-1"]


def test_a_malformed_pod_is_named_and_nothing_is_sent(send):
    def meta(**fields):
        return {"metadata": WEB["metadata"] | fields}

    for change, complaint in [
        ({"kind": "Service"}, "not a Pod"),
        (meta(namespace=None), "metadata.namespace is missing"),
        (meta(lables={"app": "web"}), "misspelling of labels"),
        (meta(labels=["app"]), "metadata.labels"),
        (meta(labels={"app": ["web"]}), "metadata.labels"),
        (meta(deletionTimestamp=False), "deletionTimestamp"),
        ({"status": {"phase": "Done"}}, "phase must be"),
        ({"status": {"conditions": "Ready"}}, "status.conditions"),
        ({"status": {"conditions": [{"type": "Ready"}]}}, "Ready condition"),
        ({"status": {"conditions": [{"type": "Ready", "status": "Ture"}]}}, "Ready condition"),
    ]:
        done, requests = send(json.dumps({"kind": "List", "items": [WEB, WEB | change]}), status=1)
        assert "pods: item 2: " in done.stderr and complaint in done.stderr and not requests
    assert "it is empty" in send("", status=1)[0].stderr
    assert "kubectl get pods -o json" in send("NAME READY\nweb-0 1/1\n", status=1)[0].stderr
