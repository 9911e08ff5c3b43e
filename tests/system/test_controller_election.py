"""One writer: the Lease, between replicas and against a client-go program's record."""

import re
import signal
from datetime import UTC, datetime, timedelta

import pytest

from harness import fleet, holds, wait_equal, wait_for
from harness.controller import LEASE_NAME, LEASE_NAMESPACE, LONG_LEASE, Controller, metric

QUICK = {
    "leader_election_lease_duration": "3s",
    "leader_election_renew_deadline": "2s",
    "leader_election_retry_period": "100ms",
}


@pytest.fixture
def replica(programs, kube, controller):
    """A second controller, with a user of its own."""
    return Controller(programs, kube, controller.proxy)


def lease(kube):
    return kube.get("Lease", LEASE_NAMESPACE, LEASE_NAME)["spec"]


def go_record(age):
    """What client-go would have written that long ago by our clock."""
    when = (datetime.now(UTC) - age).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return {
        "holderIdentity": "poolboy-scoring-7d9c_0b5e",
        "leaseDurationSeconds": 15,
        "acquireTime": when,
        "renewTime": when,
        "leaseTransitions": 4,
    }


def create_lease(kube, spec, namespace=LEASE_NAMESPACE):
    metadata = {"name": LEASE_NAME, "namespace": namespace, "labels": {"kept": "yes"}}
    kube.create({"kind": "Lease", "metadata": metadata, "spec": spec})


def test_one_of_two_writes_and_hands_over_on_sigterm(kube, controller, replica):
    leader = controller.start(**LONG_LEASE)
    leader.wait_log("became the leader")
    standby = replica.start(**LONG_LEASE)
    standby.wait_log("standing by")
    kube.create_all(fleet.sample())
    wait_equal(lambda: fleet.scores(kube), fleet.SAMPLE_AFTER)
    assert (metric(leader, "leader"), metric(standby, "leader")) == (1, 0)
    assert replica.user.writes(None) == []
    first = lease(kube)

    assert leader.stop() == 0
    kube.create(fleet.handle("guid-new", "workshop", provisioned="ocpv06"))
    wait_equal(lambda: fleet.score(kube, "guid-new"), 73.69)
    assert {write.name for write in replica.user.writes()} == {"guid-new"}
    assert lease(kube)["leaseTransitions"] == first["leaseTransitions"] + 1
    assert lease(kube)["holderIdentity"] not in ("", first["holderIdentity"])


def test_the_lease_is_released_though_a_last_renewal_lands_late(kube, controller, front):
    settings = LONG_LEASE | {"leader_election_retry_period": "2m"}
    leader = controller.start(watch_timeout="1s", **settings)
    leader.wait_log("became the leader")
    renewals = [{"spec": {"renewTime": go_record(timedelta())["renewTime"]}}]

    def renew_first(method, _path):
        if method == "PUT" and renewals:
            kube.patch("Lease", LEASE_NAMESPACE, LEASE_NAME, renewals.pop())

    front.intercept = renew_first
    assert leader.stop() == 0
    assert not renewals and not lease(kube).get("holderIdentity")


def test_the_standby_takes_over_after_kill_9(kube, controller, replica):
    leader = controller.start(**QUICK)
    leader.wait_log("became the leader")
    leader.kill()
    last = lease(kube)
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    replica.start(**LONG_LEASE)
    wait_equal(lambda: fleet.score(kube, "guid-lab-0"), 73.69)
    times = [datetime.fromisoformat(t) for t in (last["renewTime"], lease(kube)["acquireTime"])]
    assert times[1] - times[0] >= timedelta(seconds=3)


def test_a_leader_paused_past_its_lease_starts_no_write(kube, controller, replica):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"] * 30), parallel=4)
    leader = controller.start(write_rate=1, **QUICK)
    # Between two writes: one that has already begun is not a new one.
    wait_for(lambda: metric(leader, "api_writes_total") > 0)
    leader.signal(signal.SIGSTOP)
    # The successor has nothing to score, so the patches that wait would still be accepted.
    idle = replica.start(namespace="empty", **LONG_LEASE)
    idle.wait_log("became the leader")
    writes = len(controller.user.writes())

    leader.signal(signal.SIGCONT)
    leader.wait_log("standing by")
    holds(lambda: len(controller.user.writes()) == writes, 1.5)
    assert idle.stop() == 0
    wait_for(lambda: len(controller.user.writes()) > writes, "the old leader to resume")


def test_a_leader_that_cannot_renew_steps_down(kube, controller, start_relay):
    relay = start_relay(kube.port)
    env = {"KUBECONFIG": kube.write_kubeconfig(controller.user.token, relay.port)}
    leader = controller.start(env=env, **QUICK)
    leader.wait_log("became the leader")
    relay.hold()
    wait_equal(lambda: metric(leader, "leader"), 0)
    relay.release()
    wait_equal(lambda: metric(leader, "leader"), 1)


def test_renews_without_reading_and_still_sees_a_change_by_another(kube, controller):
    leader = controller.start(**LONG_LEASE)

    def calls(verb):
        return sum((r.verb, r.resource) == (verb, "leases") for r in controller.user.requests())

    wait_for(lambda: calls("update") >= 3)
    assert calls("get") == 1
    identity = lease(kube)["holderIdentity"]

    kube.delete("Lease", LEASE_NAMESPACE, LEASE_NAME)
    wait_for(lambda: kube.list("Lease", LEASE_NAMESPACE), "the Lease to be made again")
    assert lease(kube)["holderIdentity"] == identity

    taken = go_record(timedelta()) | {"leaseDurationSeconds": 600}
    kube.patch("Lease", LEASE_NAMESPACE, LEASE_NAME, {"spec": taken})
    leader.wait_log("standing by")
    assert metric(leader, "leader") == 0
    assert lease(kube) == taken


def test_waits_for_the_go_controller_and_then_writes_its_kind_of_record(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    # By its clock this expired long ago; by ours, we have only just seen it.
    create_lease(kube, go_record(timedelta(hours=1)) | {"leaseDurationSeconds": 600})
    controller.start(leader_election_retry_period="100ms").wait_log("standing by")
    holds(lambda: controller.user.writes(None) == [], 0.5)

    released = {"holderIdentity": "", "leaseDurationSeconds": 1}
    kube.patch("Lease", LEASE_NAMESPACE, LEASE_NAME, {"spec": released})
    wait_equal(lambda: fleet.score(kube, "guid-lab-0"), 73.69)
    taken = kube.get("Lease", LEASE_NAMESPACE, LEASE_NAME)
    assert taken["metadata"]["labels"] == {"kept": "yes"}
    assert taken["spec"].keys() == go_record(timedelta()).keys()
    assert (taken["spec"]["leaseDurationSeconds"], taken["spec"]["leaseTransitions"]) == (15, 5)
    assert re.fullmatch(r".+_\w+", taken["spec"]["holderIdentity"])


@pytest.mark.parametrize("command", ["--once", "undo"])
def test_a_single_pass_refuses_while_a_controller_runs(kube, controller, replica, command):
    leader = replica.start(**LONG_LEASE)
    leader.wait_log("became the leader")
    assert "--leader-election=false" in controller.run(command, status=1).stderr
    controller.run(command, leader_election=False)
    controller.run(command, dry_run=True)
    assert leader.stop() == 0
    controller.run(command)
    assert controller.user.writes(None) == []


@pytest.mark.parametrize("namespace", [None, "misspelt"])
def test_a_single_pass_finds_the_lease_in_another_namespace(kube, controller, namespace):
    create_lease(kube, go_record(timedelta()) | {"leaseDurationSeconds": 600}, "scoring")
    person = {"env": {"KUBECONFIG": kube.kubeconfig}, "leader_election_namespace": namespace}
    assert f"scoring/{LEASE_NAME}" in controller.run("undo", status=1, **person).stderr
    controller.run("undo", leader_election_id="another", **person)
    assert "found no Lease" in controller.run("undo").stderr

    create_lease(kube, {"holderIdentity": ""})
    controller.run("undo", status=1, **person)
    controller.run("undo", **person | {"leader_election_namespace": LEASE_NAMESPACE})
    kube.patch("Lease", "scoring", LEASE_NAME, {"spec": {"holderIdentity": ""}})
    controller.run("undo", **person)


def test_a_single_pass_tells_a_dead_holder_from_one_with_a_slow_clock(kube, controller, front):
    create_lease(kube, go_record(timedelta(hours=1)))
    controller.run("--once", leader_election_retry_period="100ms")

    def renew(_method, _path):
        kube.patch("Lease", LEASE_NAMESPACE, LEASE_NAME, {"spec": go_record(timedelta(hours=1))})

    front.intercept = renew
    refused = controller.run("--once", leader_election_retry_period="100ms", status=1)
    assert "poolboy-scoring-7d9c_0b5e" in refused.stderr


def test_a_single_pass_that_may_not_read_the_lease_says_what_to_do(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    refused = controller.run("--once", leader_election_namespace="other", status=1)
    assert f"other/{LEASE_NAME}" in refused.stderr
    assert "--leader-election=false" in refused.stderr
    assert controller.user.writes(None) == []


def test_a_dry_run_leaves_the_lease_alone(kube, controller):
    kube.create_all(fleet.sample())
    process = controller.start(env={"DRY_RUN": "true"})
    process.wait_log("would change a score", count=3)
    assert metric(process, "leader") == 0
    assert process.stop() == 0
    assert controller.user.writes(None) == []
