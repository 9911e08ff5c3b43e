"""The budget filter on the main port, fed by a real API server."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import SAMPLE_SCORES, replace_file, wait_equal, wait_for
from harness.api_front import ApiFront
from harness.budgets import (
    CONFIG,
    NAMESPACE,
    ROLE,
    ask,
    budget,
    extend,
    filter_flags,
    pod,
    pod_object,
    protected,
    settle,
)
from harness.rpc import failure, pb

WEB = [pod("web-1"), pod("web-2")]
BOTH = {"web-1": "budget_exhausted", "web-2": "budget_exhausted"}
SECOND = {"web-2": "budget_exhausted"}


@pytest.fixture
def start_filter(kube, start_proxy):
    def start(kubeconfig=kube.kubeconfig, **settings):
        proxy = start_proxy(**filter_flags(kubeconfig) | settings)
        settle(kube, proxy)
        return proxy

    return start


def allow(kube, name, count):
    kube.patch_status("PodDisruptionBudget", NAMESPACE, name, {"disruptionsAllowed": count})


def test_every_way_in_gives_the_same_answer_with_no_api_call(kube, start_filter):
    kube.create(budget("web", 1))
    user = kube.user(ROLE)
    proxy = start_filter(user.kubeconfig, upstream=None, watch_timeout="1h")
    calls = len(user.requests())
    pods = [pod("web-0", deleting=True), *WEB, pod("db-1")]
    expected = {
        "victims": [pods[0], pods[1], pods[3]],
        "protected": [{"pod": pods[2], "budget": "web", "reason": "budget_exhausted"}],
        "filtered": True,
    }
    request = {"action": "ACTION_PREEMPT", "pods": pods}

    for http2 in (False, True):
        assert proxy.curl("/api/v1/victims", body=request, http2=http2).json() == expected
    called = proxy.grpcurl("scoring.v1.DisruptionService/FilterVictims", data=request)
    assert json.loads(called.stdout) == expected
    assert proxy.grpc.FilterVictims(**request) == pb.FilterVictimsResponse(**expected)
    assert proxy.http("POST", "/api/v1/victims", request, key=None).status == 401
    assert len(user.requests()) == calls

    before = proxy.metrics()
    ask(proxy, pods)
    after = proxy.metrics()
    prefix = "scoring_proxy_disruption_"
    for name, labels, growth in [
        ("protected_total", {"reason": "budget_exhausted"}, 1),
        ("protected_total", {"reason": "multiple_budgets"}, 0),
        ("victims_total", {}, 3),
    ]:
        assert (
            after.value(prefix + name, **labels) - before.value(prefix + name, **labels) == growth
        )
    assert after.value(prefix + "budgets") == after.value(prefix + "available") == 1


@pytest.mark.parametrize("is_mutual", [False, True], ids=["tls", "mutual-tls"])
def test_every_client_is_answered_over_tls(kube, start_filter, authority, is_mutual):
    kube.create(budget("web", 1))
    client = authority.issue("caller") if is_mutual else None
    proxy = start_filter(tls=authority.issue(), client=client)
    request = {"action": "ACTION_RECLAIM", "pods": WEB}
    expected = {
        "victims": WEB[:1],
        "protected": [{"pod": WEB[1], "budget": "web", "reason": "budget_exhausted"}],
        "filtered": True,
    }
    for http2, version in ((False, "1.1"), (True, "2")):
        response = proxy.curl("/api/v1/victims", body=request, http2=http2)
        assert (response.json(), response.version) == (expected, version)
    called = proxy.grpcurl("scoring.v1.DisruptionService/FilterVictims", data=request)
    assert json.loads(called.stdout) == expected
    assert proxy.grpc.FilterVictims(**request) == pb.FilterVictimsResponse(**expected)


def test_changes_show_with_no_restart_also_after_the_api_server_restarts(kube, start_filter):
    proxy = start_filter(disruption_max_stale="1s")
    assert protected(proxy, WEB) == {}
    kube.create(budget("web", 0))
    wait_equal(lambda: protected(proxy, WEB), BOTH)
    allow(kube, "web", 1)
    wait_equal(lambda: protected(proxy, WEB), SECOND)

    kube.kill()
    wait_equal(lambda: protected(proxy, WEB), 503)
    refusal = failure(proxy.grpc.FilterVictims, action="ACTION_RECLAIM", pods=WEB)
    assert refusal.code() == grpc.StatusCode.UNAVAILABLE
    assert proxy.metrics().value("scoring_proxy_disruption_available") == 0
    assert proxy.evaluate(SAMPLE_SCORES).status == 200
    assert proxy.admin("/readyz").status == 200

    kube.compact()
    kube.start()
    wait_equal(lambda: protected(proxy, WEB), SECOND)
    kube.patch("PodDisruptionBudget", NAMESPACE, "web", {"spec": {"minAvailable": 2}})
    wait_equal(lambda: protected(proxy, WEB), dict.fromkeys(BOTH, "budget_outdated"))
    kube.delete("PodDisruptionBudget", NAMESPACE, "web")
    wait_equal(lambda: protected(proxy, WEB), {})


def test_changes_made_while_it_cannot_watch_are_caught_up(kube, start_filter, start_relay):
    kube.create(budget("web", 0))
    relay = start_relay(kube.port)
    kubeconfig = kube.write_kubeconfig(kube.token, port=relay.port)
    proxy = start_filter(kubeconfig, watch_timeout="1s", disruption_max_stale="1h", debug=True)

    relay.silence()
    allow(kube, "web", 1)
    wait_equal(lambda: protected(proxy, WEB), SECOND)

    relay.kill()
    kube.delete("PodDisruptionBudget", NAMESPACE, "web")
    kube.create(budget("db", 0))
    proxy.process.wait_log("no answer from", count=3)
    assert protected(proxy, WEB) == SECOND
    relay.start()
    wait_equal(lambda: protected(proxy, [*WEB, pod("db-1")]), {"db-1": "budget_exhausted"})
    assert kube.token not in proxy.log


class RestoredAndBusy:
    """An API client whose data went back in time: watches are silent, and whole lists fail."""

    def __init__(self, api):
        self._api = api

    def request(self, method, path, *rest):
        response = self._api.request(method, path, *rest)
        if "watch=true" in path:
            return dataclasses.replace(response, body=b"")
        earlier = json.dumps({"metadata": {"resourceVersion": "1"}, "items": []}).encode()
        is_version_check = path.endswith("limit=1")
        return dataclasses.replace(response, status=200 if is_version_check else 500, body=earlier)


def test_it_refuses_from_when_it_finds_its_watch_blind_until_it_has_listed_again(
    kube, start_proxy, cleanup, tmp_path
):
    front = ApiFront(kube, kube.user(ROLE), tmp_path).start()
    cleanup.callback(front.kill)
    flags = filter_flags(front.kubeconfig)
    proxy = start_proxy(**flags, watch_timeout="1s", disruption_max_stale="1s")
    wait_equal(lambda: protected(proxy, WEB), {})

    healthy, front.api = front.api, RestoredAndBusy(front.api)
    wait_for(lambda: proxy.metrics().value("scoring_proxy_kube_rollbacks_total"), "a rollback")
    kube.create(budget("web", 0))
    wait_equal(lambda: protected(proxy, WEB), 503)
    tasks = [{"Pod": pod_object(WEB[0])}]
    assert extend(proxy, "/volcano/preemptable", {"evictees": tasks}).status == 503
    assert proxy.metrics().value("scoring_proxy_disruption_available") == 0

    front.api = healthy
    wait_equal(lambda: protected(proxy, WEB), BOTH)


def test_it_refuses_until_the_first_list_and_says_why(kube, start_proxy):
    proxy = start_proxy(**filter_flags(kube.user([]).kubeconfig))
    wait_for(lambda: "forbidden" in ask(proxy, WEB).text, "the cause of the refusal")
    response = ask(proxy, WEB)
    assert (response.status, response.headers["Retry-After"]) == (503, "1")
    assert 'cannot list resource "poddisruptionbudgets"' in response.json()["detail"]
    tasks = [{"Pod": pod_object(WEB[0])}]
    assert extend(proxy, "/volcano/preemptable", {"evictees": tasks}).status == 503
    assert proxy.evaluate(SAMPLE_SCORES).status == 200


def test_a_server_without_policy_v1_is_too_old(kube, start_proxy):
    kube.kill()
    kube.start("--runtime-config=policy/v1=false")
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    proxy.process.wait_log(r"Kubernetes 1\.21")
    assert "Kubernetes 1.21" in ask(proxy, WEB).json()["detail"]


def test_the_configuration_picks_the_actions_and_is_reread(kube, start_filter, tmp_path):
    kube.create(budget("web", 0))
    name = "volcano-scheduler.conf"
    source = f"--from-file={name}={CONFIG}"
    wrapped = kube.kubectl("create", "configmap", "volcano", source, "--dry-run=client", "-oyaml")
    file = replace_file(tmp_path / "config.yaml", wrapped.replace("\n", "\r\n").encode("utf-16"))
    proxy = start_filter(disruption_config=file)
    assert protected(proxy, WEB, "shuffle") == BOTH

    replace_file(file, CONFIG.read_text().replace("enabledVictim: true", "enabledVictim: false"))
    unfiltered = {"victims": WEB, "protected": [], "filtered": False}
    wait_equal(lambda: ask(proxy, WEB, "shuffle").json(), unfiltered)
    assert not proxy.grpc.FilterVictims(action="ACTION_SHUFFLE", pods=WEB).filtered

    replace_file(file, CONFIG.read_text().replace("reclaim,", "reclam,"))
    proxy.process.wait_log("did you mean")
    assert protected(proxy, WEB, "reclaim") == BOTH


def test_a_malformed_pod_gets_an_error_and_no_victims(kube, start_filter):
    kube.create(budget("web", 0))
    proxy = start_filter()
    for fields, cause in [
        ({"namespace": ""}, "no namespace"),
        ({"namespace": "Shop"}, "not a valid namespace"),
        ({"name": "x" * 254}, "253 bytes"),
        ({"labels": {"app": "web\n"}}, "label app"),
        ({"labels": {"app": "web\0x"}}, ""),
        ({"labels": {"": "web"}}, "label key"),
        ({"phase": 9}, "phase"),
    ]:
        pods = [WEB[0], WEB[1] | fields]
        response = ask(proxy, pods)
        assert (response.status, list(response.json())) == (400, ["detail"])
        assert cause in response.json()["detail"]
        refusal = failure(proxy.grpc.FilterVictims, action="ACTION_PREEMPT", pods=pods)
        assert refusal.code() == grpc.StatusCode.INVALID_ARGUMENT
        assert cause in refusal.details()
    assert "action" in failure(proxy.grpc.FilterVictims, pods=WEB).details()


@pytest.mark.threads
def test_workers_read_budgets_while_they_change(kube, start_filter):
    kube.create(budget("web", 0))
    proxy = start_filter()
    tasks = [{"Pod": pod_object(each)} for each in WEB]

    def change():
        for turn in range(40):
            kube.create(budget("other", 0))
            allow(kube, "web", turn % 2)
            kube.delete("PodDisruptionBudget", NAMESPACE, "other")

    def read(changing):
        while not changing.done():
            assert protected(proxy, WEB) in (BOTH, SECOND)
            answer = extend(proxy, "/volcano/reclaimable", {"evictees": tasks}).json()
            assert answer["victims"] in ([], tasks[:1])

    with ThreadPoolExecutor(3) as threads:
        changing = threads.submit(change)
        for job in [changing, threads.submit(read, changing), threads.submit(read, changing)]:
            job.result()
    wait_equal(lambda: protected(proxy, WEB), SECOND)


def test_without_the_flag_it_says_how_to_turn_it_on(proxy):
    response = ask(proxy, WEB)
    assert response.status == 501
    assert "--disruption-config" in response.text
    refusal = failure(proxy.grpc.FilterVictims, action="ACTION_PREEMPT")
    assert refusal.code() == grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--disruption-config=missing.yaml"], "missing.yaml"),
        ([f"--disruption-config={CONFIG}"], "--kubeconfig"),
        (
            ["--scheduler-url=http://127.0.0.1:1", "--extender-listen=127.0.0.1:0"],
            "--disruption-config",
        ),
    ],
)
def test_a_wrong_setting_is_named(programs, arguments, cause):
    ports = ["--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"]
    assert cause in programs.run("scoring-proxy", *ports, *arguments, status=2).stderr
