"""The running controller when some objects or sets are slow or refused: the rest must not wait."""

import itertools
import threading
import time

import pytest

from harness import fleet, wait_equal, wait_for, web
from harness.controller import metric
from harness.scheduler import Reply
from harness.turmoil import Activity

BEHIND_FRONT = {"leader_election": False, "watch_timeout": "1s", "retry_interval": "100ms"}


@pytest.fixture
def hang(cleanup):
    """A function that returns only when the test is over."""
    over = threading.Event()
    cleanup.callback(over.set)
    return over.wait


@pytest.mark.parametrize("refusal", ["quick", "slow"])
@pytest.mark.usefixtures("each_policy")
def test_refused_patches_hold_up_no_other_pool(kube, controller, scheduler, front, hang, refusal):
    def refuse(method, path):
        if method != "PATCH" or "guid-bad" not in path:
            return None
        if refusal == "slow":
            hang()
        return 403, {}

    front.intercept = refuse
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    process = controller.start(write_rate=20, **BEHIND_FRONT)
    wait_equal(lambda: metric(process, "score_patches_total"), 2)
    kube.create_all(fleet.pool_on("bad", ["ocpv10"] * 24), parallel=4)
    wait_for(lambda: sum("guid-bad" in path for _, _, path in front.seen) >= 8)

    scheduler.excluded["ocpv06"] = "maintenance"
    wait_for(lambda: (fleet.score(kube, "guid-lab-0") or 0) <= 0, "the withdrawal")
    del scheduler.excluded["ocpv06"]
    scheduler.scores["ocpv06"] = 10
    wait_for(lambda: controller.gives(fleet.score(kube, "guid-lab-0"), 10), "the new score")
    assert metric(process, "oldest_due_change_seconds") > 0
    if refusal == "quick":
        wait_equal(lambda: metric(process, "failing_handles"), 24)
        assert process.stderr.count("cannot patch a handle") == 24
        front.intercept = lambda *_: None
        wait_equal(lambda: metric(process, "oldest_due_change_seconds"), 0)
        assert controller.gives(fleet.score(kube, "guid-bad-23"), 34.44)


@pytest.mark.usefixtures("each_policy")
def test_a_withdrawal_goes_ahead_of_a_backlog(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    controller.run("--once")
    kube.create_all(fleet.pool_on("big", ["ocpv05"] * 60), parallel=4)
    process = controller.start(write_rate=1)
    wait_for(lambda: metric(process, "pending_writes") > 50)
    scheduler.excluded["ocpv06"] = "maintenance"
    wait_for(lambda: (fleet.score(kube, "guid-lab-0") or 0) <= 0, "the withdrawal")
    assert metric(process, "pending_writes") > 0


@pytest.mark.parametrize(
    "settings", [{"scope": "pool"}, {"scope": "fleet"}, {"policy": "balanced"}]
)
def test_a_handle_waits_only_for_its_own_subjects(kube, controller, front, hang, settings):
    names = (f"slow-{index}" for index in itertools.count())

    def add_slow():
        name = next(names)
        kube.create(fleet.handle(f"guid-{name}", "lab", subjects=[name]))

    front.intercept = lambda _, path: hang() and (500, {}) if "subjects/slow" in path else None
    kube.create_all([fleet.pool("lab"), fleet.subject("quick", "ocpv06")])
    for _ in range(10):
        add_slow()
    controller.start(**settings, **BEHIND_FRONT)
    with Activity(add_slow, pause=1):
        wait_for(lambda: any("subjects/slow" in path for _, _, path in front.seen))
        kube.create(fleet.handle("guid-quick", "lab", subjects=["quick"]))
        score = wait_for(lambda: fleet.score(kube, "guid-quick"))
    assert score == 73.69 or "policy" in settings


def test_a_set_that_gets_no_answer_holds_up_no_other(kube, controller, scheduler, hang):
    scheduler.respond(lambda call: hang() and None if "stuck" in call.names else None)
    kube.create_all(fleet.pool_on("a", ["stuck"]) + fleet.pool_on("b", ["ocpv06"]))
    process = controller.start(env={"SCORE_TIMEOUT": "1s"}, retry_interval="200ms")
    wait_equal(lambda: fleet.scores(kube), {"guid-a-0": None, "guid-b-0": 73.69})
    assert metric(process, "oldest_due_change_seconds") >= 1


def test_a_single_pass_outlasts_sets_that_keep_failing(kube, controller, scheduler):
    good = {f"good-{index}": 50 for index in range(16)}
    scheduler.set_scores(good)
    scheduler.respond(lambda call: Reply(422) if "bad" in call.names[0] else time.sleep(1))
    for name in ["bad-0", "bad-1", "bad-2", "bad-3", *good]:
        kube.create_all(fleet.pool_on(name, [name]))
    result = controller.run("--once", status=1)
    assert "pools with no ranking: 4;" in result.stderr


@pytest.mark.usefixtures("each_policy")
def test_the_oldest_ranking_ages_while_the_scheduler_is_away(kube, controller, scheduler):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    process = controller.start(retry_interval="200ms", poll_interval="200ms")
    wait_for(lambda: controller.gives(fleet.score(kube, "guid-lab-0"), 73.69))
    scheduler.kill()
    wait_for(lambda: metric(process, "oldest_ranking_seconds") > 2)
    scheduler.start()
    wait_for(lambda: metric(process, "oldest_ranking_seconds") < 2)


def test_is_unready_while_its_watch_fails(kube, controller, start_relay):
    relay = start_relay(kube.port)
    env = {"KUBECONFIG": kube.write_kubeconfig(controller.user.token, relay.port)}
    probes = controller.start(env=env, retry_interval="200ms").address("probes")
    for status, change in ((200, relay.kill), (503, relay.start)):
        wait_equal(lambda: web.request(probes, "GET", "/readyz").status, status)
        change()
    wait_equal(lambda: web.request(probes, "GET", "/readyz").status, 200)
