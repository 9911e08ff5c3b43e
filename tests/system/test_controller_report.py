"""What the controller tells the proxy of Poolboy's promises, and what Place makes of it."""

import json

import pytest

from harness import fleet, holds, wait_equal, wait_for
from harness.controller import Controller, metric
from harness.files import replace_file
from harness.proxy import KEY, KEYS
from harness.state import cores, drain

CLAIM = {"policy": None, "claim_size": "cpu=4"}
READ_KEY = "read-key-51fa"


@pytest.fixture
def site(programs, kube, start_proxy, tmp_path):
    """Two clusters of 200 cores that may fill to 160: east has 40 in use, and west 60."""
    memory = {"capacity": "1Ti", "used": 0}
    clusters = [
        {"name": name, "cpu": {"capacity": 200, "used": used}, "memory": memory}
        for name, used in (("east", 40), ("west", 60))
    ]
    text = json.dumps({"limits": {"cpu": 80}, "clusters": clusters})
    proxy = start_proxy(
        upstream=None,
        capacity_file=replace_file(tmp_path / "capacity.json", text),
        keys=f"{KEYS}viewer {READ_KEY} read\n",
        state="memory",
    )
    return Controller(programs, kube, proxy)


def place(site, **body):
    return site.proxy.http("POST", "/api/v1/placements", body)


def room_on_east(site, cpu):
    body = {"resources": {"cpu": cpu}, "candidates": [{"name": "east"}], "dry_run": True}
    return place(site, **body).status == 200


def committed(site):
    return cores(site.proxy, "committed")


def on_demand(name):
    return fleet.handle(f"guid-{name}", None, subjects=[name], bound=True, ready=False)


def test_place_counts_25_handles_that_poolboy_binds(site, kube):
    kube.create_all(fleet.pool_on("lab", ["east"] * 25))
    process = site.start(**CLAIM)
    wait_for(lambda: metric(process, "reports_total", result="success"))
    assert room_on_east(site, 120)

    for index in range(25):
        fleet.bind(kube, f"guid-lab-{index}")
    wait_equal(lambda: committed(site), {"east": 100})
    assert (room_on_east(site, 20), room_on_east(site, 21)) == (True, False)
    assert place(site, resources={"cpu": 1}).json()["cluster"] == "west"

    kube.delete("ResourceHandle", fleet.NAMESPACE, "guid-lab-0")
    wait_equal(lambda: committed(site), {"east": 96})


@pytest.mark.parametrize("policy", ["balanced", "exact"])
def test_handles_made_on_demand_count_where_their_subjects_say(site, kube, policy):
    kube.create_all(fleet.pool_on("lab", ["east", "west"]))
    site.start(retry_interval="1s", **CLAIM | {"policy": policy})
    wait_for(
        lambda: (fleet.score(kube, "guid-lab-0") or 0) > (fleet.score(kube, "guid-lab-1") or 99)
    )

    kube.create_all([fleet.subject(f"seat-{index}", "east") for index in range(24)])
    kube.create_all([fleet.subject("seat-24"), *(on_demand(f"seat-{n}") for n in range(25))])
    wait_equal(lambda: committed(site), {"east": 96})
    # A subject that gains its cluster causes no event on the handle.
    job_vars = {"sandbox_openshift_cluster": "east"}
    kube.patch(
        "AnarchySubject",
        fleet.SUBJECT_NAMESPACE,
        "seat-24",
        {"spec": {"vars": {"job_vars": job_vars}}},
    )
    wait_equal(lambda: committed(site), {"east": 100})
    if policy == "balanced":
        wait_for(lambda: fleet.score(kube, "guid-lab-1") > fleet.score(kube, "guid-lab-0"))
    assert all(write.name.startswith("guid-lab") for write in site.user.writes())


def test_a_seat_that_is_placed_and_then_bound_counts_once(site, kube):
    site.start(**CLAIM)
    assert place(site, resources={"cpu": 4}, request_id="x5r6t").json()["cluster"] == "east"
    assert cores(site.proxy) == {"east": 4}
    kube.create_all([fleet.subject("x5r6t", "east"), on_demand("x5r6t")])
    wait_equal(lambda: (cores(site.proxy), committed(site)), ({}, {"east": 4}))
    assert (room_on_east(site, 116), room_on_east(site, 117)) == (True, False)


def test_a_refill_that_is_placed_and_later_bound_counts_once(site, kube):
    kube.create(fleet.pool("lab"))
    site.start(**CLAIM)
    wait_for(lambda: place(site, pool="poolboy/lab", request_id="b7k2p").status == 200)
    kube.create(fleet.handle("guid-b7k2p", "lab", placements=["east"]))
    fleet.bind(kube, "guid-b7k2p")
    wait_equal(lambda: (cores(site.proxy), committed(site)), ({}, {"east": 4}))
    assert (room_on_east(site, 116), room_on_east(site, 117)) == (True, False)


def test_a_refill_goes_where_the_load_would_be_lowest_with_the_whole_pool_claimed(site, kube):
    *handles, pool = fleet.pool_on("lab", ["east"] * 5)
    pool["metadata"]["annotations"] = {"scoring-proxy/claim-size": "cpu=9"}
    kube.create_all([*handles, pool])
    assert "poolboy/lab" in place(site, pool="poolboy/lab").text
    site.start(**CLAIM)
    wait_for(lambda: place(site, pool="poolboy/lab", dry_run=True).status == 200)

    # East is emptier now, but would have 85 cores in use, against west's 60, 69, 78 and 87.
    assert place(site, resources={"cpu": 9}, dry_run=True).json()["cluster"] == "east"
    chosen = [place(site, pool="poolboy/lab").json()["cluster"] for _ in range(4)]
    assert chosen == ["west", "west", "west", "east"]


def test_a_report_is_renewed_and_lapses_when_its_controller_has_gone(site, kube):
    kube.create_all(fleet.pool_on("lab", ["east"], bound=True))
    process = site.start(retry_interval="1s", leader_election=False, **CLAIM)
    wait_for(lambda: metric(process, "reports_total", result="success") > 4)
    assert committed(site) == {"east": 4}
    process.kill()
    wait_equal(lambda: committed(site), {})
    assert place(site, pool="poolboy/lab").status != 200


def test_a_calm_fleet_sends_one_report_and_a_lost_one_is_sent_again(site, kube):
    kube.create_all(fleet.pool_on("lab", ["east"], bound=True))
    process = site.start(retry_interval="3m", resync_interval="200ms", **CLAIM)
    wait_equal(lambda: committed(site), {"east": 4})
    holds(lambda: metric(process, "reports_total") <= 1, 2.2)
    site.proxy.restart()
    wait_equal(lambda: committed(site), {"east": 4})


def test_a_new_leader_replaces_its_predecessors_report(site, kube):
    kube.create_all(fleet.pool_on("lab", ["east"], bound=True))
    first = site.start(**CLAIM)
    wait_equal(lambda: committed(site), {"east": 4})
    first.stop()
    second = site.start(**CLAIM)
    wait_for(lambda: metric(second, "reports_total", result="success"))
    assert committed(site) == {"east": 4}


def test_a_refused_report_stops_no_score_and_is_logged_once(site, kube):
    assert site.env["SCORING_API_KEY"] == KEY
    assert "takes no report" not in site.run("check").stdout
    site.env["SCORING_API_KEY"] = READ_KEY
    assert "takes no report" in site.run("check").stdout

    process = site.start(retry_interval="1s", **CLAIM)
    wait_for(lambda: metric(process, "reports_total", result="error") >= 2)
    kube.create_all(fleet.pool_on("lab", ["east"]))
    wait_for(lambda: fleet.score(kube, "guid-lab-0"))
    assert process.stderr.count("cannot report to the proxy") == 1


def test_the_gauge_and_check_show_a_pool_that_would_pass_a_limit(site, kube):
    kube.create_all(fleet.pool_on("lab", ["east", "west", "west", "west"]))
    settings = {"policy": None, "claim_size": "cpu=40"}
    process = site.start(dry_run=True, **settings)

    def exposure(cluster):
        return metric(process, "pool_exposure", pool="poolboy/lab", cluster=cluster)

    wait_equal(lambda: (exposure("east"), exposure("west")), (80 / 160, 180 / 160))
    assert metric(process, "reports_total") == 0
    text = site.run("check", **settings).stdout
    assert "note  pool poolboy/lab: claiming this pool would take west to 90%" in text

    kube.delete("ResourceHandle", fleet.NAMESPACE, "guid-lab-3")
    wait_equal(lambda: exposure("west"), 140 / 160)
    assert "claiming this pool" not in site.run("check", **settings).stdout


def test_a_bind_on_a_drained_cluster_is_counted_and_warned_of(site, kube):
    refill = fleet.handle("guid-refill", "lab", placements=["west"], ready=False)
    kube.create_all([refill, *fleet.pool_on("lab", ["east"])])
    assert drain(site.proxy, "east").status == 200
    process = site.start(**CLAIM)
    wait_for(lambda: fleet.score(kube, "guid-refill"))
    fleet.bind(kube, "guid-refill")
    process.wait_log("a handle was bound")
    assert metric(process, "drained_binds_total") == 0

    fleet.bind(kube, "guid-lab-0")
    process.wait_log("WARN.*on a drained cluster.*handle=poolboy/guid-lab-0 cluster=east")
    assert metric(process, "drained_binds_total") == 1
