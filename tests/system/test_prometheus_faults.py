"""A proxy that starts, or is replaced, while Prometheus is in trouble; and how it keeps asking."""

import os
import time
from functools import partial

import pytest

from harness import ROOT, holds, replace_file, wait_equal, wait_for
from harness.hub import LOADS, QUERIES, SCORES, clusters, place, problem, scores, seconds, simple
from harness.prometheus import Front
from harness.state import ConfigMapStore, FileStore
from harness.turmoil import Activity

pytest_plugins = ["harness.hub_fixtures"]

WARNING = "receive series from Addr: 10.0.0.7:10901 LabelSets: {} MinTime: 0 MaxTime: 9: EOF"


def is_ready(proxy):
    return proxy.admin("/readyz").status == 200


def doubted(proxy):
    return proxy.metrics().value("scoring_proxy_doubtful_figures_clusters")


def warn(front, labels='{receive="true"}'):
    front.edit = lambda _, answer: answer.update(warnings=[WARNING.format(labels)])


def test_a_store_that_names_its_cluster_leaves_the_others_following(prometheus, hub, start):
    proxy = start({"url": hub.url, "queries": QUERIES})
    wait_equal(lambda: scores(proxy), SCORES)
    warn(hub, '{cluster="b", replica="0"}')
    wait_equal(lambda: doubted(proxy), 1)
    prometheus.show(series=simple({"a": 20, "b": 1, "c": 10}))
    wait_equal(lambda: scores(proxy), {"c": 100, "a": 90, "b": 60})


def test_under_a_lasting_warning_the_true_age_shows_until_the_caution_ends(prometheus, hub, start):
    proxy = start({"url": hub.url, "queries": QUERIES, "maxAge": "4s"})
    wait_equal(lambda: scores(proxy), SCORES)
    warn(hub)
    wait_equal(lambda: doubted(proxy), 3)
    warned = time.time()
    prometheus.show(series=simple(LOADS | {"c": 10}))

    def has_fallen():
        c = clusters(proxy)["c"]
        is_held = c["resources"]["cpu"]["used"] == 80
        assert c["eligible"] and not (
            is_held and "held" in c["figures_warning"] and seconds(c["observed_at"]) > warned
        )
        return not is_held

    wait_for(has_fallen)
    prometheus.show(series=simple(LOADS | {"c": 5}))
    wait_equal(lambda: scores(proxy), {"c": 100, "a": 85, "b": 55})
    assert doubted(proxy) == 3


def test_a_cluster_whose_series_vanish_goes_last_at_once(prometheus, hub, start):
    proxy = start({"url": hub.url, "queries": QUERIES})
    wait_equal(lambda: scores(proxy), SCORES)
    prometheus.show(series=simple({"b": 50, "c": 80}))
    wait_equal(lambda: scores(proxy), {"b": 100, "c": 70, "a": 69})
    assert place(proxy, {"cpu": 1}).json()["cluster"] == "b"
    a = clusters(proxy)["a"]
    assert a["figures_stale"] and "has no series" in a["figures_warning"]
    prometheus.show(series=simple(LOADS))
    wait_equal(lambda: scores(proxy), SCORES)


def test_retry_after_is_honoured_and_other_failures_back_off(hub, start):
    times = []

    def refuse(*_):
        times.append(time.monotonic())
        return (429, "slow down", {"Retry-After": "2"}) if len(times) == 1 else (500, "broken")

    hub.edit = refuse
    start({"url": hub.url, "queries": QUERIES})
    wait_for(lambda: len(times) >= 4)
    assert times[1] - times[0] > 1.9
    assert times[3] - times[2] > 0.39, "twice the interval"


def test_a_failure_is_retried_before_the_interval_unless_it_is_a_429(start, start_front):
    busy, broken = start_front(), start_front()
    for front, status in (busy, 429), (broken, 500):
        _answering(status, "no")(front)
        start({"url": front.url, "queries": QUERIES, "interval": "10m"})
        wait_for(lambda front=front: front.queries)
    wait_for(lambda: len(broken.queries) > 1)
    assert len(busy.queries) == 1


def test_a_clock_that_is_behind_is_named(hub, start, programs, tmp_path):
    def set_back(query, answer):
        for row in answer["data"]["result"]:
            at, value = row["value"]
            row["value"] = [at - 965, str(float(value) - 965) if "timestamp" in query else value]

    hub.edit = set_back
    timestamps = "max by (cluster) (timestamp(size))"
    proxy = start({"url": hub.url, "queries": QUERIES, "timestampQuery": timestamps})
    wait_for(lambda: "Prometheus's clock is 16m" in problem(proxy))
    assert "clock is 16m" in proxy.evaluate(LOADS).text
    assert "clock is 16m" in place(proxy, {"cpu": 1}).text
    flag = f"--capacity-file={tmp_path}/capacity.yaml"
    assert "set both by NTP" in programs.run("scoring-proxy", "check", flag, status=1).stdout


def test_a_proxy_with_no_figures_is_not_ready_and_one_that_was_ready_stays_so(hub, start):
    hub.kill()
    proxy = start({"url": hub.url, "queries": QUERIES, "maxAge": "1s"})
    proxy.process.wait_log("a Prometheus poll failed")
    holds(lambda: not is_ready(proxy), 0.5)
    hub.start()
    wait_for(lambda: is_ready(proxy))
    hub.kill()
    wait_for(lambda: "figures are older than 1s" in problem(proxy))
    assert "no figures to rank from" in scores(proxy, ["a"])
    assert is_ready(proxy)


def test_a_proxy_that_starts_in_an_outage_serves_the_stored_totals(hub, start, tmp_path):
    sampled = int(time.time()) - 300
    timestamps = f"0 * max by (cluster) (size) + {sampled}"
    section = {"url": hub.url, "queries": QUERIES, "timestampQuery": timestamps}
    proxy = start(section, **FileStore(tmp_path).settings)
    wait_equal(lambda: scores(proxy), SCORES)
    hub.kill()
    proxy.restart()
    wait_for(lambda: is_ready(proxy))
    assert scores(proxy, ["b", "c", "tenant"]) == {"b": 100, "c": 70}
    assert seconds(clusters(proxy)["a"]["observed_at"]) == sampled
    assert place(proxy, {"cpu": 1}).json()["cluster"] == "a"


def test_the_same_file_with_a_later_time_keeps_its_age(start_proxy, tmp_path):
    path = replace_file(tmp_path / "capacity.yaml", ROOT / "examples/capacity.yaml")
    written = int(time.time()) - 3600
    os.utime(path, (written, written))
    proxy = start_proxy(capacity_file=path, **FileStore(tmp_path).settings)
    for addition, is_kept in (("", True), ("# edited\n", False)):
        proxy.stop()
        replace_file(path, path.read_text() + addition)
        proxy.start()
        assert (seconds(clusters(proxy)["ocpv05"]["observed_at"]) == written) == is_kept


def _answering(*answer):
    return lambda front: setattr(front, "edit", lambda *_: answer)


def _lose_everything(front):
    front.edit = lambda _, answer: answer["data"].update(result=[])


def _lose_a(front):
    def edit(_, answer):
        rows = [row for row in answer["data"]["result"] if row["metric"]["cluster"] != "a"]
        answer.update(isPartial=True, data={"resultType": "vector", "result": rows})

    front.edit = edit


FAULTS = {
    "stopped": Front.kill,
    "hung": lambda front: front.flowing.clear(),
    "429": _answering(429, "slow down", {"Retry-After": "120"}),
    "403": _answering(403, "Forbidden"),
    "empty": _lose_everything,
    "warning": warn,
    "partial": _lose_a,
}


def _roll(start_replica, call, store, stored_kinds, begin_fault):
    """As a Deployment does it: a new replica takes calls once it is Ready, and an old one stops."""

    def replica():
        proxy = start_replica()
        wait_for(lambda: is_ready(proxy))
        return proxy

    def call_each():
        for proxy in serving:
            call(proxy)
        rounds.append(1)

    def wait_for_calls():
        goal = len(rounds) + 2
        wait_for(lambda: len(rounds) >= goal or not callers.is_alive())

    serving, rounds = (replica(), replica()), []
    with Activity(call_each, 0.02) as callers:
        wait_for(lambda: all(store.records("rankings", kind) for kind in stored_kinds))
        wait_for_calls()
        begin_fault()
        for _ in range(2):
            old, serving = serving[0], (serving[1], replica())
            wait_for_calls()
            old.stop()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_rolling_restart_during_a_fault_fails_no_call(hub, start, kube, fault):
    def call(proxy):
        assert set(scores(proxy)) == set(LOADS)
        assert scores(proxy, ["b", "c", "tenant"]) == {"b": 100, "c": 70}
        assert place(proxy, {"cpu": 1}).status == 200

    store, section = ConfigMapStore(kube), {"url": hub.url, "queries": QUERIES}
    replica = partial(start, section, **store.settings)
    _roll(replica, call, store, ["figures"], partial(FAULTS[fault], hub))


def test_an_outage_of_the_store_pauses_a_rolling_restart(hub, start, kube, start_relay):
    store, relay = ConfigMapStore(kube), start_relay(kube.port)
    settings = store.settings | {"kubeconfig": store.kubeconfig(relay.port)}
    replica = partial(start, {"url": hub.url, "queries": QUERIES}, **settings)
    old = replica()
    wait_equal(lambda: scores(old), SCORES)
    relay.kill()
    new = replica()
    hub.wait_for_polls(4)
    holds(lambda: is_ready(old) and scores(old) == SCORES and not is_ready(new), 0.5)
    relay.start()
    wait_for(lambda: is_ready(new))
    assert scores(new) == SCORES


@pytest.mark.parametrize("failing", ["scheduler", "hub"])
def test_a_rolling_restart_with_a_scheduler_too_fails_no_call(hub, start, kube, scheduler, failing):
    def call(proxy):
        assert scores(proxy) == SCORES
        answer = place(proxy, {"cpu": 1})
        assert answer.status == 200, answer.text

    scheduler.set_scores(SCORES)
    store, section = ConfigMapStore(kube), {"url": hub.url, "queries": QUERIES}
    env = {"CLUSTER_SCHEDULER_API_KEY": scheduler.key}
    replica = partial(start, section, scheduler_url=scheduler.url, env=env, **store.settings)
    server = scheduler if failing == "scheduler" else hub
    _roll(replica, call, store, ["figures", "ranking"], server.kill)
