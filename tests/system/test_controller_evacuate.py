"""`evacuate`, on a real API server, with the test in Poolboy's part."""

import os
import random

import pytest

from harness import fleet, holds, wait_equal, wait_for
from harness.api_front import ApiFront
from harness.controller import Controller, documented_roles
from harness.kube_api import path_of
from harness.kube_user import rule
from harness.relay import Relay
from harness.state import drain, undrain

DRAINED, OTHER = "ocpv05", "ocpv06"
FIRST, _, LAST = (os.environ.get("SCORING_FAULT_SEEDS") or "1-3").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)


@pytest.fixture
def operator(programs, kube, proxy):
    roles = documented_roles()
    roles["ClusterRole"].append(rule("poolboy.gpte.redhat.com", "resourcehandles", "delete"))
    proxy.evaluate([DRAINED, OTHER])
    wait_for(lambda: drain(proxy, DRAINED).status == 200)
    return Controller(programs, kube, proxy, roles)


def names(kube):
    return set(fleet.scores(kube))


def test_it_refuses_a_cluster_that_is_not_known_to_be_drained(operator, kube):
    kube.create_all(fleet.pool_on("lab", [DRAINED, OTHER, OTHER]))
    for cluster, cause in ((OTHER, "is not drained"), ("typo", "not in the proxy's fleet")):
        assert cause in operator.run("evacuate", cluster, "--yes", status=1).stderr
    operator.proxy.kill()
    assert "cannot tell" in operator.run("evacuate", DRAINED, "--yes", status=1).stderr
    assert "only with evacuate" in operator.run("plan", "--yes", status=2).stderr
    assert operator.user.writes() == []


def test_the_controllers_own_role_cannot_delete(operator, programs, kube):
    kube.create_all(fleet.pool_on("lab", [DRAINED, OTHER]))
    result = Controller(programs, kube, operator.proxy).run("evacuate", DRAINED, "--yes", status=1)
    assert "cannot delete poolboy/guid-lab-0" in result.stderr
    assert len(names(kube)) == 2


def test_it_lists_what_would_go_and_what_remains_and_then_deletes_just_that(operator, kube):
    *lab, pool = fleet.pool_on("lab", [DRAINED, DRAINED, OTHER, OTHER])
    pool["spec"]["minAvailable"] = 3
    bound = [
        fleet.handle(f"guid-bound-{index}", "lab", placements=[DRAINED], bound=True)
        for index in range(2)
    ]
    for day, item in enumerate(bound, 1):
        item["spec"]["lifespan"] = {"end": f"2099-01-0{day}T00:00:00Z"}
    seat = fleet.handle("guid-seat", None, subjects=["here"], bound=True)
    lone = fleet.handle("guid-lone", None, subjects=["here"])
    ignored = fleet.handle("guid-ignored", None, placements=[DRAINED])
    ignored["metadata"]["labels"] = {"poolboy.gpte.redhat.com/ignore": ""}
    kube.create_all([fleet.subject("here", DRAINED), *lab, pool, *bound, seat, lone, ignored])
    before = names(kube)

    for flags in ([], ["--yes", "--dry-run"]):
        text = " ".join(operator.run("evacuate", DRAINED, *flags).stdout.split())
        assert "guid-lab-0 lab yes yes" in text
        assert "guid-lab-1 lab yes no: its pool is above minAvailable" in text
        assert "guid-lone - yes no: it has no pool" in text
        assert "guid-ignored - yes it stays" in text
        assert "remain: 3. The last ends at 2099-01-02T00:00:00Z. With no end: 1." in text
        assert f"A replacement can land on {DRAINED} again" in text
        assert fleet.SECRET not in text
    assert operator.user.writes() == []

    result = operator.run("evacuate", DRAINED, "--yes", status=1)
    assert before - names(kube) == {"guid-lab-0", "guid-lab-1", "guid-lone"}
    assert f"unbound handles that remain on {DRAINED}: 1" in result.stderr


def test_it_waits_for_refills_and_leaves_one_that_lands_on_the_cluster(operator, kube):
    kube.create_all(fleet.pool_on("lab", [DRAINED] * 4))
    process = operator.spawn("evacuate", DRAINED, "--yes")
    wait_equal(lambda: names(kube), {"guid-lab-0", "guid-lab-1"})
    for name, cluster in (("guid-new-0", OTHER), ("guid-new-1", DRAINED)):
        kube.create(fleet.handle(name, "lab", placements=[cluster], ready=False))
    holds(lambda: len(names(kube)) == 4, 0.5)

    kube.patch_status("ResourceHandle", fleet.NAMESPACE, "guid-new-0", {"ready": True})
    wait_equal(lambda: names(kube), {"guid-lab-0", "guid-new-0", "guid-new-1"})
    kube.patch_status("ResourceHandle", fleet.NAMESPACE, "guid-new-1", {"ready": True})
    assert process.wait() == 1
    assert names(kube) == {"guid-new-0", "guid-new-1"}


def test_it_ends_when_no_refill_comes_and_keeps_a_pools_only_handle(operator, kube):
    kube.create_all(fleet.pool_on("lab", [DRAINED] * 2) + fleet.pool_on("solo", [DRAINED]))
    result = operator.run("evacuate", DRAINED, "--yes", retry_interval="300ms", status=1)
    assert names(kube) == {"guid-lab-0", "guid-solo-0"}
    assert "kept poolboy/guid-solo-0: its pool has too few ready handles" in result.stdout


def test_it_stops_when_the_drain_ends(operator, kube):
    kube.create_all(fleet.pool_on("lab", [DRAINED] * 2))
    process = operator.spawn("evacuate", DRAINED, "--yes")
    wait_equal(lambda: names(kube), {"guid-lab-0"})
    assert undrain(operator.proxy, DRAINED).status == 200
    kube.create(fleet.handle("guid-new", "lab", placements=[OTHER]))
    assert process.wait() == 1
    assert "is not drained" in process.stderr
    assert names(kube) == {"guid-lab-0", "guid-new"}


def test_a_handle_that_poolboy_is_still_tearing_down_counts_as_gone(operator, kube):
    items = fleet.pool_on("lab", [DRAINED, OTHER])
    items[0]["metadata"]["finalizers"] = ["poolboy.gpte.redhat.com/handler"]
    kube.create_all(items)
    assert "deleted poolboy/guid-lab-0" in operator.run("evacuate", DRAINED, "--yes").stdout
    assert [write.verb for write in operator.user.writes()] == ["delete"]


def test_it_deletes_no_more_while_its_watch_lags(operator, kube, cleanup, tmp_path):
    """The front holds events back, so the pool would seem to keep all of its ready handles."""
    kube.create_all(fleet.pool_on("lab", [DRAINED] * 2))
    front = ApiFront(kube, operator.user, tmp_path).start()
    cleanup.callback(front.kill)
    env = {"KUBECONFIG": front.kubeconfig}
    result = operator.run("evacuate", DRAINED, "--yes", env=env, retry_interval="1s", status=1)
    assert "the watch does not show" in result.stderr
    assert names(kube) == {"guid-lab-0"}


def test_it_deletes_nothing_from_a_pool_that_it_cannot_read(operator, kube):
    *handles, pool = fleet.pool_on("lab", [DRAINED] * 2)
    pool["spec"]["resources"] *= 101
    kube.create_all([*handles, pool])
    result = operator.run("evacuate", DRAINED, "--yes", status=1)
    assert "it stays: its pool is missing or malformed" in result.stdout
    assert operator.user.writes() == []


def test_a_handle_that_it_cannot_read_may_be_on_the_cluster(operator, kube):
    kube.create(fleet.handle("guid-odd", None, placements=[DRAINED] * 101))
    assert f"may be on {DRAINED}" in operator.run("evacuate", DRAINED, "--yes", status=1).stderr


def bind_as_poolboy(kube, name):
    """With Poolboy's own patch. False if the handle is gone."""
    patch = [
        {"op": "test", "path": "/spec/resourceClaim", "value": None},
        {"op": "add", "path": "/spec/resourceClaim", "value": fleet.claim()},
    ]
    path = path_of("ResourceHandle", fleet.NAMESPACE, name)
    status = kube.request("PATCH", path, patch, "application/json-patch+json").status
    assert status in (200, 404)
    return status == 200


def test_a_bind_just_before_the_deletion_wins(operator, kube, start_relay):
    kube.create_all(fleet.pool_on("lab", [DRAINED] * 2))
    relay = start_relay(operator.proxy.port)
    process = operator.spawn("evacuate", DRAINED, "--yes", proxy=f"http://{relay.address}")
    wait_equal(lambda: names(kube), {"guid-lab-0"})
    # Once the handle's turn has come, it asks the proxy about the drain, and sees no event.
    relay.hold()
    kube.create(fleet.handle("guid-new", "lab", placements=[OTHER]))
    wait_for(lambda: relay.held)
    assert bind_as_poolboy(kube, "guid-lab-0")
    relay.release()
    assert process.wait() == 0
    assert "kept poolboy/guid-lab-0: it was bound meanwhile" in process.stdout
    wait_equal(lambda: [write.status for write in operator.user.writes()], [200, 409])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_handle_that_is_bound_meanwhile_is_deleted(operator, kube, cleanup, seed):
    """Random pools, and claims that go for the very handles that are about to be deleted."""
    chance = random.Random(seed)
    for index in range(chance.randint(2, 3)):
        clusters = [DRAINED] * chance.randint(4, 6) + [OTHER] * 6
        kube.create_all(fleet.pool_on(f"p{index}", clusters, ready=chance.random() < 0.8))
    elsewhere = {
        item["metadata"]["name"]
        for item in kube.list("ResourceHandle")
        if item["status"]["placements"][0]["clusterName"] == OTHER
    }
    rows = operator.run("evacuate", DRAINED).stdout.splitlines()
    order = [row.split()[0].split("/")[1] for row in rows if row.startswith("poolboy/")]
    bound = set()

    def interfere():
        unbound = names(kube) - bound
        waiting = [name for name in order if name in unbound]
        action = chance.choice(["bind the next", "bind any", "score", "none", "none", "none"])
        if not waiting or action == "none":
            return
        name = chance.choice(waiting) if action == "bind any" else waiting[0]
        if action == "score":
            path = path_of("ResourceHandle", fleet.NAMESPACE, name)
            patch = {"spec": {"preferenceScore": chance.random()}}
            kube.request("PATCH", path, patch, "application/merge-patch+json")
        elif bind_as_poolboy(kube, name):
            bound.add(name)

    class Meddler(Relay):
        """Acts while the command asks about the drain: after it chose a handle, and saw it last."""

        def forward(self, data, sink):
            if DRAINED.encode() in data and "steers it" in process.stdout:
                interfere()
            super().forward(data, sink)

    relay = Meddler(operator.proxy.port)
    cleanup.callback(relay.kill)
    process = operator.spawn("evacuate", DRAINED, "--yes", proxy=f"http://{relay.start().address}")
    assert process.wait() == 0, process.stdout + process.stderr
    assert names(kube) == bound | elsewhere
    assert process.stdout.count("it was bound meanwhile") == len(bound)
