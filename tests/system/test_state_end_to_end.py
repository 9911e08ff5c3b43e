"""What an operator does at night: two proxies on ConfigMaps, and a controller that uses one."""

import pytest

from harness import fleet, wait_equal, wait_for
from harness.controller import LONG_LEASE, Controller
from harness.proxy import ADMIN_KEY
from harness.state import ConfigMapStore, clusters, drain, undrain

SCORES = {"ocpv06": 100, "ocpv05": 78.84, "ocpv08": 62.89}


class Site:
    """The controller asks `near`. Drains go to `far`."""

    def __init__(self, kube, programs, scheduler, start_proxy):
        self.kube = kube
        self.store = ConfigMapStore(kube)
        scheduler.set_scores(SCORES)
        self.near, self.far = (start_proxy(**self.store.settings, cache_ttl="1s") for _ in "ab")
        self.controller = Controller(programs, kube, self.near)
        self.process = None

    def start(self, items):
        self.kube.create_all(items)
        self.process = self.controller.start(retry_interval="200ms", **LONG_LEASE)

    def score_a_pool(self):
        self.start(fleet.pool_on("lab", SCORES))
        wait_equal(lambda: list(fleet.scores(self.kube).values()), list(SCORES.values()))
        wait_equal(lambda: clusters(self.far).keys(), SCORES.keys())

    def wait_behind(self, drained, others):
        def is_behind():
            scores = {name: score or 0 for name, score in fleet.scores(self.kube).items()}
            return max(scores[name] for name in drained) < min(scores[name] for name in others)

        wait_for(is_behind, f"{drained} to go behind {others}")

    def scorectl(self, programs, *args, status=0):
        env = self.far.client_env | {"SCORING_API_KEY": ADMIN_KEY}
        return programs.run("scorectl", *args, env=env, status=status)


@pytest.fixture
def site(kube, programs, scheduler, start_proxy):
    return Site(kube, programs, scheduler, start_proxy)


def test_a_drain_is_one_command_with_an_author_a_reason_and_an_end(site, programs):
    site.score_a_pool()
    assert "ocpv06" in site.scorectl(programs, "drain", "ocpv6", "--reason=x", status=1).stderr
    site.scorectl(programs, "drain", "ocpv06", "--reason=new kernel", "--for=2h")
    site.wait_behind(["guid-lab-0"], ["guid-lab-1", "guid-lab-2"])
    shown = clusters(site.near)["ocpv06"]["drain"]
    assert (shown["by"], shown["reason"], "until" in shown) == ("operator", "new kernel", True)
    assert "new kernel" in site.scorectl(programs, "clusters").stdout
    assert "new kernel" in site.near.admin("/").text

    assert drain(site.far, "ocpv06", duration="200ms").status == 200
    wait_equal(lambda: fleet.score(site.kube, "guid-lab-0"), 100)


def test_new_handles_on_a_drained_cluster_go_last_and_undo_restores_them(site):
    assert drain(site.far, "ocpv06", force=True).status == 200
    wait_for(lambda: "ocpv06" in clusters(site.near))
    places = {"drained": ["ocpv06"], "both": ["ocpv06", "ocpv05"], "tenant": ["cluster-x7k2p"]}
    places |= {"good": ["ocpv05"], "fair": ["ocpv08"]}
    handles = [
        fleet.handle(f"guid-{name}", "lab", placements=where, score=80)
        for name, where in places.items()
    ]
    site.start([*handles, fleet.pool("lab", handles, score=80)])
    site.wait_behind(["guid-drained", "guid-both"], ["guid-good", "guid-fair"])
    assert fleet.score(site.kube, "guid-tenant") == 80

    site.process.stop()
    site.controller.run("undo")
    assert set(fleet.scores(site.kube).values()) == {80}


@pytest.mark.parametrize("upset", ["bind", "restart"])
def test_a_drain_works_with_the_scheduler_down_and_no_ranking(site, scheduler, upset):
    site.score_a_pool()
    scheduler.kill()
    if upset == "bind":
        fleet.bind(site.kube, "guid-lab-2")
    else:
        site.near.stub(ADMIN_KEY).Invalidate()
        site.near.restart()
    assert drain(site.far, "ocpv06").status == 200
    site.wait_behind(["guid-lab-0"], ["guid-lab-1"])

    scheduler.start()
    assert undrain(site.far, "ocpv06").status == 200
    wait_equal(lambda: fleet.score(site.kube, "guid-lab-0"), 100)


def test_both_replicas_answer_after_the_one_in_use_restarts_in_an_outage(site, scheduler):
    site.score_a_pool()
    wait_for(lambda: site.store.records("rankings", "ranking"), "the ranking to be stored")
    scheduler.kill()
    site.near.kill()
    site.near.start()
    for proxy in site.near, site.far:
        wait_for(lambda proxy=proxy: proxy.evaluate(SCORES).status == 200)
        assert proxy.evaluate(SCORES).scores() == SCORES
    site.kube.create(fleet.handle("guid-new", "lab", placements=["ocpv05"]))
    wait_equal(lambda: fleet.score(site.kube, "guid-new"), 78.84)
