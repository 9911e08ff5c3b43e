"""Figures from a real Prometheus: the presets, the capacity file's section, and every failure."""

import os
import time
from dataclasses import replace

import pytest
import yaml

from harness import ROOT, fleet, replace_file, wait_equal, wait_for
from harness.controller import Controller
from harness.hub import (
    LOADS,
    QUERIES,
    SCORES,
    clusters,
    figures,
    problem,
    reasons,
    scores,
    seconds,
    simple,
)
from harness.pki import Authority
from harness.prometheus import GI, Front, Monitored, Node, Pod

pytest_plugins = ["harness.hub_fixtures"]

NODES = [
    Node("control", 8, 32 * GI, role="control-plane"),
    Node("one", 32, 128 * GI),
    Node("two", 32, 128 * GI),
    Node("cordoned", 32, 128 * GI, cordoned=True),
    Node("broken", 32, 128 * GI, ready=False),
]
PODS = [
    Pod("etcd", "control", 2, 4 * GI),
    Pod("lab", "one", 10, 20 * GI),
    Pod("to-be-moved", "cordoned", 6, 8 * GI),
    Pod("waiting", "", 4, 4 * GI, "Pending"),
    Pod("finished", "two", 50, 200 * GI, "Succeeded"),
    Pod("crashed", "two", 50, 200 * GI, "Failed"),
]
# Requests are what runs out in east's CPU and west's memory, and real use in the other two.
EAST = Monitored(NODES, PODS, cpu_in_use=0.125, memory_in_use=0.5)
WEST = Monitored(NODES, PODS, cpu_in_use=0.75, memory_in_use=0.0625)
# Cores, cores used, GiB, GiB used. Two workers have room; their pods ask for 10 + 4 cores and
# 20 + 4 GiB. An ACM hub also counts the control plane's node, and the pods on every node.
WORKERS = {"east": (64, 14, 256, 0.5 * 256), "west": (64, 0.75 * 64, 256, 24)}
ALL_NODES = {"east": (72, 22, 288, 0.5 * 288), "west": (72, 0.75 * 72, 288, 36)}


@pytest.mark.parametrize(
    ("preset", "expected"),
    [("openshift", WORKERS), ("kube-prometheus", WORKERS), ("acm", ALL_NODES)],
)
def test_a_preset_gives_the_figures_worked_out_by_hand(prometheus, start, preset, expected):
    closed = replace(EAST, nodes=[replace(node, cordoned=True) for node in NODES])
    prometheus.show({"east": EAST, "west": WEST, "closed": closed})
    proxy = start({"url": prometheus.url, "preset": preset})
    wait_equal(lambda: figures(proxy), expected)
    names = ["east", "west", "closed"]
    wait_equal(lambda: scores(proxy, names), {"east": 100, "west": 75})
    wait_equal(lambda: reasons(proxy, names), {"closed": "no capacity left: cpu is 0"})


def test_a_clusters_own_server_needs_no_label_and_a_hub_does(prometheus, start):
    prometheus.show({"": EAST})
    own = {"name": "east", "prometheus": {"url": prometheus.url}}
    proxy = start({"preset": "openshift"}, [own])
    wait_equal(lambda: figures(proxy), {"east": WORKERS["east"]})

    proxy = start({"url": prometheus.url, "preset": "openshift"})
    words = 'query timestampQuery: no series has a cluster\'s name in the label "cluster"'
    wait_for(lambda: words in problem(proxy))


def test_a_printed_preset_can_be_pasted_into_the_file(prometheus, start, programs):
    printed = programs.run("scoring-proxy", "--print-preset=acm").stdout
    assert printed == (ROOT / "lib/capacity/presets/acm.yaml").read_text()
    prometheus.show({"east": EAST, "west": WEST})
    proxy = start({"url": prometheus.url} | yaml.safe_load(printed))
    wait_equal(lambda: figures(proxy), ALL_NODES)
    refusal = programs.run("scoring-proxy", "--print-preset=amc", status=2)
    assert "use acm, kube-prometheus or openshift" in refusal.stderr


def test_the_file_adds_resources_labels_and_limits_and_its_figures_win(prometheus, start):
    vms = [("vms", {"cluster": name}, 360) for name in "ab"]
    prometheus.show(series=[(n, {"site": has["cluster"]}, v) for n, has, v in simple(LOADS) + vms])
    queries = {
        "cpu": {"capacity": "max by (site) (size)", "used": "max by ($clusterLabel) (taken)"},
        "vms": {"used": "max by (site) (vms)"},
    }
    listed = [
        {"name": "a", "labels": {"gpu": True}, "resources": {"vms": {"capacity": 400}}},
        {"name": "c", "cpu": {"capacity": 200}, "limits": {"cpu": 60}},
    ]
    section = {"url": prometheus.url, "clusterLabel": "site", "queries": queries}
    proxy = start(section, listed, limits={"cpu": 75})
    wait_equal(lambda: scores(proxy), {"c": 100, "b": 90, "a": 50})
    found = clusters(proxy)
    assert found["a"]["labels"] == {"gpu": "true"}
    assert [found[name]["resources"]["cpu"]["limit"] for name in "abc"] == [75, 75, 60]
    assert "capacity" not in found["b"]["resources"]["vms"]
    assert proxy.evaluate(["a"]).json()["ranked"][0]["scores"] == {"cpu": 80, "vms": 10}


@pytest.mark.threads
def test_rising_load_reaches_the_handles_with_no_file_edited(prometheus, start, programs, kube):
    def show(east_requests):
        nodes = [Node("one", 100, 100 * GI)]
        loads = {"east": east_requests, "west": 40}
        prometheus.show(
            {n: Monitored(nodes, [Pod("labs", "one", cpu, GI)]) for n, cpu in loads.items()}
        )

    show(10)
    proxy = start({"url": prometheus.url, "preset": "openshift"})
    kube.create_all(fleet.pool_on("lab", ["east", "west"]))
    Controller(programs, kube, proxy).start()
    wait_equal(lambda: [*fleet.scores(kube).values()], [100, 70])
    show(90)
    wait_equal(lambda: [*fleet.scores(kube).values()], [50, 100])


def test_before_the_first_poll_no_cluster_is_called_unknown(hub, start):
    hub.flowing.clear()
    proxy = start({"url": hub.url, "queries": QUERIES})
    assert "no figures to rank from: Prometheus: " in scores(proxy)
    hub.flowing.set()
    wait_equal(lambda: scores(proxy), SCORES)


def test_an_answer_says_when_its_figures_were_sampled(hub, start):
    sampled = int(time.time()) - 300
    section = {"url": hub.url, "queries": QUERIES}
    proxy = start(section | {"timestampQuery": f"0 * max by (cluster) (size) + {sampled}"})
    wait_equal(lambda: scores(proxy), SCORES)
    assert seconds(proxy.evaluate(LOADS).json()["observed_at"]) == sampled

    proxy = start(section | {"timestampQuery": "0 * max by (cluster) (size) + 1000"})
    cause = "figures are older than 15m: Prometheus has no newer samples"
    wait_equal(lambda: reasons(proxy), dict.fromkeys(LOADS, cause))


def test_a_static_files_figures_are_as_old_as_the_file(start_proxy, tmp_path):
    path = replace_file(tmp_path / "capacity.yaml", ROOT / "examples/capacity.yaml")
    written = int(time.time()) - 40 * 86400
    os.utime(path, (written, written))
    proxy = start_proxy(capacity_file=path)
    answer = proxy.evaluate(["ocpv05", "ocpv06"])
    assert answer.scores() == {"ocpv06": 100, "ocpv05": 78.84}
    assert seconds(answer.json()["observed_at"]) == written
    assert problem(proxy) == ""
    assert proxy.metrics().value("scoring_proxy_old_figures_clusters") == 4

    path.touch()
    touched = int(path.stat().st_mtime)
    wait_equal(lambda: seconds(proxy.evaluate(["ocpv05", "ocpv06"]).json()["observed_at"]), touched)
    assert proxy.metrics().value("scoring_proxy_old_figures_clusters") == 0


def test_check_notes_an_old_static_file_and_passes(kube, programs, start_proxy, tmp_path):
    path = replace_file(tmp_path / "capacity.yaml", ROOT / "examples/capacity.yaml")
    os.utime(path, (1e9, 1e9))
    controller = Controller(programs, kube, start_proxy(capacity_file=path))
    report = controller.run("check", status=0).stdout
    assert "note  clusters with figures that are too old, at over a day: 5." in report
    assert "current figures" not in report


def test_a_rejected_file_is_reported_until_it_is_mended(start_proxy, tmp_path):
    example = (ROOT / "examples/capacity.yaml").read_text()
    path = replace_file(tmp_path / "capacity.yaml", example)
    proxy = start_proxy(capacity_file=path)

    def rejected():
        return proxy.metrics().value("scoring_proxy_capacity_file_rejected")

    assert (rejected(), problem(proxy)) == (0, "")
    replace_file(path, example.replace("memory:", "memroy:"))
    wait_equal(rejected, 1)
    assert 'did you mean "memory"' in problem(proxy)

    replace_file(path, example.replace("capacity: 256", "capacity: 0"))
    wait_equal(lambda: reasons(proxy, ["ocpv10"]), {"ocpv10": "no capacity left: cpu is 0"})
    assert (rejected(), problem(proxy)) == (0, "")


def _spoil_c(change):
    def edit(query, answer):
        rows = answer["data"]["result"]
        if "taken" in query:
            [row] = [row for row in rows if row["metric"]["cluster"] == "c"]
            change(rows, row)

    return edit


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows, row: rows.remove(row), "has no series for it"),
        (lambda _, row: row.update(value=[0, "NaN"]), "gives NaN"),
        (lambda rows, row: rows.append(row | {"value": [0, "1"]}), "gives several series"),
    ],
    ids=["absent", "nan", "twice"],
)
def test_one_clusters_bad_figures_cost_only_that_cluster(hub, start, change, cause):
    proxy = start({"url": hub.url, "queries": QUERIES, "maxAge": "2s"})
    wait_equal(lambda: scores(proxy), SCORES)
    hub.edit = _spoil_c(change)

    def is_excluded():
        answer = proxy.evaluate(LOADS)
        if "a" in answer.scores():
            assert answer.scores().get("c", 40) == 40
        return answer.scores() == {"a": 100, "b": 70} and f"query cpu.used {cause}" in answer.text

    wait_for(is_excluded)
    wait_for(lambda: "cluster c: figures are older than 2s" in problem(proxy))
    hub.edit = None
    wait_equal(lambda: scores(proxy), SCORES)


def test_a_partial_answer_can_only_make_a_cluster_look_fuller(hub, start):
    def edit(query, answer):
        answer["warnings"] = ["store 10.0.0.7 is unreachable"]
        for row in answer["data"]["result"] if "taken" in query else []:
            row["value"][1] = {"a": "20", "b": "60", "c": "1"}[row["metric"]["cluster"]]

    proxy = start({"url": hub.url, "queries": QUERIES})
    wait_equal(lambda: scores(proxy), SCORES)
    hub.edit = edit
    wait_equal(lambda: scores(proxy), {"a": 100, "b": 60, "c": 40})
    assert "store 10.0.0.7 is unreachable" in problem(proxy)


def test_a_proxy_that_starts_during_a_warning_serves(hub, start):
    hub.edit = lambda _, answer: answer.update(warnings=["store 10.0.0.7 is unreachable"])
    proxy = start({"url": hub.url, "queries": QUERIES})
    wait_equal(lambda: proxy.admin("/readyz").status, 200)
    assert scores(proxy) == SCORES
    assert "store 10.0.0.7 is unreachable" in problem(proxy)


def _answer(status, body):
    return lambda front: setattr(front, "edit", lambda *_: (status, body))


NOTHING = {"status": "success", "data": {"resultType": "vector", "result": []}}


@pytest.mark.parametrize(
    ("break_it", "words"),
    [
        (Front.kill, "Prometheus: query cpu."),
        (lambda front: front.flowing.clear(), "Prometheus"),
        (lambda front: setattr(front, "edit", lambda *_: time.sleep(0.6)), "no answer in time"),
        (_answer(200, "<html>Sign in</html>"), "HTTP 200, but not a query's result: <html>Sign in"),
        (lambda front: setattr(front, "token", "other"), "HTTP 403: Forbidden (user=nobody"),
        (_answer(200, NOTHING), "no series"),
        (_answer(200, " " * (16 * 2**20 + 1)), "past the limit on its size"),
    ],
    ids=["stopped", "hung", "slow", "html", "403", "empty", "huge"],
)
def test_an_outage_is_ridden_out_on_stale_answers(hub, start, tmp_path, break_it, words):
    proxy = start({"url": hub.url, "queries": QUERIES, "maxAge": "1s"})
    wait_equal(lambda: scores(proxy), SCORES)
    break_it(hub)

    def is_stale():
        answer = proxy.evaluate(LOADS)
        assert answer.scores() == SCORES
        return answer.headers["X-Cache"] == "STALE" and words in scores(proxy, ["a", "new"])

    wait_for(is_stale)
    assert words in problem(proxy)

    # A new version of the file must not end the outage with every cluster excluded.
    path = tmp_path / "capacity.yaml"
    replace_file(path, path.read_text() + "# edited\n")
    proxy.process.wait_log("reloaded")
    assert scores(proxy) == SCORES

    hub.kill()
    hub.edit = hub.token = None
    hub.start()
    wait_equal(lambda: scores(proxy, ["a", "c"]), {"a": 100, "c": 40})


def test_figures_outlast_a_short_outage_and_a_new_file(hub, start, tmp_path):
    proxy = start({"url": hub.url, "queries": QUERIES})
    wait_equal(lambda: scores(proxy), SCORES)
    hub.kill()
    proxy.process.wait_log("a Prometheus poll failed")
    path = tmp_path / "capacity.yaml"
    closed = "clusters: [{name: a, maintenance: true}]"
    replace_file(path, path.read_text().replace("clusters: []", closed))
    wait_equal(lambda: scores(proxy), {"b": 100, "c": 70})
    wait_equal(lambda: proxy.metrics().value("scoring_proxy_prometheus_failing_servers"), 1)


def test_one_clusters_server_being_down_is_no_outage(hub, start, start_front):
    other = start_front()
    servers = {"a": hub, "b": hub, "c": other}
    listed = [{"name": name, "prometheus": {"url": front.url}} for name, front in servers.items()]
    proxy = start({"queries": QUERIES, "maxAge": "2s"}, listed)
    wait_equal(lambda: scores(proxy), SCORES)
    other.kill()
    cause = "figures are older than 2s: Prometheus is not answering"
    wait_equal(lambda: reasons(proxy), {"c": cause})
    assert "Prometheus of c: query cpu." in problem(proxy)


def test_a_hubs_outage_spares_the_clusters_that_do_not_need_it(hub, start, start_front):
    listed = [
        {"name": "c", "prometheus": {"url": start_front().url}},
        {"name": "fixed", "cpu": {"capacity": 100, "used": 90}},
    ]
    spared = {"c": 100, "fixed": 90}

    def fleet_scores():
        return {n: c.get("score") for n, c in clusters(proxy).items() if "eligible" in c}

    def place():
        return proxy.http("POST", "/api/v1/placements", {"resources": {"cpu": 1}, "dry_run": True})

    proxy = start({"url": hub.url, "queries": QUERIES, "maxAge": "2s"}, listed)
    wait_equal(lambda: scores(proxy), SCORES)
    hub.kill()
    wait_equal(fleet_scores, spared)
    wait_equal(lambda: scores(proxy, ["c", "fixed", "tenant"]), spared)
    answer = proxy.evaluate(LOADS)
    assert answer.headers["X-Cache"] == "STALE"
    assert "a" in answer.scores()

    # A new process cannot tell the hub's clusters from a tenant's.
    proxy = start({"url": hub.url, "queries": QUERIES}, listed)
    wait_equal(lambda: scores(proxy, spared), spared)
    assert "no figures to rank from" in scores(proxy, ["a", "c"])
    assert place().json()["cluster"] == "c"


def test_a_clusters_own_trouble_does_not_turn_a_hubs_pause_into_an_outage(hub, start, start_front):
    own = start_front()
    own.kill()
    proxy = start(
        {"url": hub.url, "queries": QUERIES}, [{"name": "c", "prometheus": {"url": own.url}}]
    )
    wait_equal(lambda: scores(proxy), {"a": 100, "b": 70})
    hub.kill()
    wait_for(lambda: "1 more servers" in problem(proxy))
    assert scores(proxy, ["b", "c"]) == {"b": 100}


def test_a_wrong_query_is_named_with_prometheuss_own_words(prometheus, start):
    prometheus.show(series=simple(LOADS))
    proxy = start({"url": prometheus.url, "queries": QUERIES | {"vms": {"used": "sum(vms"}}})
    proxy.process.wait_log(r"query vms\.used: HTTP 400: .*parse error: unclosed left parenthesis")
    assert "query vms.used: HTTP 400" in scores(proxy)
    assert proxy.metrics().value("scoring_proxy_prometheus_queries_total", result="error") >= 1


@pytest.mark.threads
def test_the_token_and_the_ca_may_rotate(prometheus, start, start_front, authority, tmp_path):
    prometheus.show(series=simple(LOADS))
    front, own = start_front(tls=authority.issue()), start_front()
    front.token = "first-s3cret"
    replace_file(tmp_path / "token", "first-s3cret\r\n")
    replace_file(tmp_path / "ca.crt", Authority(tmp_path, "other-ca").cert)
    section = {"url": front.url, "tokenFile": "token", "caFile": "ca.crt", "queries": QUERIES}
    proxy = start(section, [{"name": "c", "prometheus": {"url": own.url}}])
    wait_for(lambda: "certificate" in problem(proxy))
    replace_file(tmp_path / "ca.crt", authority.cert)
    wait_equal(lambda: scores(proxy), SCORES)

    front.token = "second-s3cret"
    wait_for(lambda: "HTTP 403" in problem(proxy))
    replace_file(tmp_path / "token", "second-s3cret")
    wait_equal(lambda: problem(proxy), "")
    assert own.authorizations == {None}

    front.edit = lambda *_: (502, "bad gateway; Authorization: Bearer second-s3cret")
    wait_for(lambda: "HTTP 502" in problem(proxy))
    assert "s3cret" not in problem(proxy) + proxy.log + proxy.admin("/").text
    (tmp_path / "token").unlink()
    wait_for(lambda: "tokenFile: " in problem(proxy))


def test_with_a_scheduler_too_it_ranks_and_prometheus_gives_the_load(hub, start, scheduler):
    scheduler.set_scores({"a": 10, "b": 20, "c": 30})
    env = {"CLUSTER_SCHEDULER_API_KEY": scheduler.key}
    section = {"url": hub.url, "queries": QUERIES}
    proxy = start(section, scheduler_url=scheduler.url, scheduler_timeout="1m", env=env)
    assert scores(proxy) == {"c": 30, "b": 20, "a": 10}

    def table():
        return {
            n: (c.get("score"), c["resources"]["cpu"]["used"])
            for n, c in clusters(proxy).items()
            if "resources" in c
        }

    wait_equal(table, {"c": (30, 80), "b": (20, 50), "a": (10, 20)})
    hub.wait_for_polls()
    assert proxy.evaluate(LOADS).headers["X-Cache"] == "HIT"
