"""The whole system under load, while its parts die or degrade in a seeded order.

SCORING_FAULT_SEEDS names the seeds: one (7), or a range (1-20). A seed fixes the fleet and the
order of the faults; how they fall among the programs' own steps is left to chance.
"""

import contextlib
import itertools
import os
import time
from collections import Counter
from random import Random

import pytest

from harness import fleet, reserve_port, wait_equal, wait_for, web
from harness.api_front import ApiFront
from harness.controller import LEASE_NAME, LEASE_NAMESPACE, LONG_LEASE, Controller
from harness.degraded import Degradation, SlowRelay
from harness.kube_api import ApiError
from harness.proxy import ADMIN_KEY, KEY
from harness.turmoil import SICK_POOL, TENANT, UNREACHABLE, Activity, Callers, Capacity, Poolboy

FIRST, _, LAST = (os.environ.get("SCORING_FAULT_SEEDS") or "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)

PASSWORD = "metrics-password-3e7b"
LOGIN = web.basic_auth("metrics", PASSWORD)
WRONG_KEY = "mistyped-key-66d0"
# Seconds in which a healthy pool must follow a change, however long other pools' faults last. It
# allows for a very busy machine: the test prints what it took.
FOLLOW_BOUND = 45
POLICIES = pytest.mark.parametrize("policy", ["exact", "balanced"])
CLOSED_SCORE = -1000000


class Replica:
    """Of the controller. Its resync is too rare to hide a change that it missed."""

    def __init__(self, account):
        self.address = f"127.0.0.1:{reserve_port()}"
        self.process = None
        self._account = account

    def start(self):
        self.process = self._account.spawn(
            min_change=0,
            resync_interval="1h",
            retry_interval="500ms",
            write_rate=200,
            leader_election_lease_duration="40s",
            leader_election_renew_deadline="30s",
            leader_election_retry_period="250ms",
            health_probe_bind_address=0,
            metrics_bind_address=self.address,
        )
        self.process.address("metrics")

    def kill(self):
        self.process.kill()


class World:
    """The fleet and its capacity, and the scores that those call for."""

    def __init__(self, seed, policy, kube, scheduler):
        self.kube, self.scheduler = kube, scheduler
        self.is_exact = policy == "exact"
        self.capacity = Capacity(scheduler, Random(f"capacity {seed}"))
        self.poolboy = Poolboy(kube, Random(f"fleet {seed}"))

    def misscored(self, skip=None):
        """The handles that do not hold what the capacity of this moment calls for."""
        poolboy = self.poolboy
        candidates = list(filter(poolboy.is_candidate, poolboy.read()))
        wrong = {}
        for pool in poolboy.pools.keys() - {skip}:
            own = {name_of(item): item for item in candidates if pool_of(item) == pool}
            scores = self.capacity.scores({c for name in own for c in poolboy.clusters[name]})
            for name, item in own.items():
                ranked = [scores.get(cluster) for cluster in poolboy.clusters[name]]
                if not self.suits(item, ranked):
                    wrong[name] = f"{score_of(item)}, on clusters with {ranked}"
        return wrong

    def suits(self, item, ranked):
        """`balanced` makes its own numbers, so it is judged by who is in line and who is last."""
        if self.is_exact:
            return score_of(item) == min(ranked)
        score = score_of(item) or 0
        return score <= 0 if None in ranked else score > 0 and is_recorded(item)

    def move_capacity(self):
        """In a way that `misscored` can see."""
        self.capacity.shift(maintenance=not self.is_exact)

    def could_give(self, made, item):
        score = score_of(item)
        if self.is_exact:
            return score in self.possible_scores(made)
        return is_recorded(item) and (score in (None, CLOSED_SCORE) or 0 < score < 200)

    def possible_scores(self, item):
        """By every answer about its pool's clusters. None stands for a withdrawn score."""
        clusters = set(self.poolboy.clusters[name_of(item)])
        most = {TENANT, *self.poolboy.pools[pool_of(item)]}
        possible = set()
        for names, scores in self.capacity.answers:
            # The fleet's ranking withdraws a score too, maybe before the pool's set is asked about.
            if (clusters & names) - {TENANT} - scores.keys():
                possible.add(None)
            if not names <= most:
                continue
            asked = {scores.get(cluster) for cluster in clusters & names}
            if "resources" in item["status"]:
                # Its subjects appear one by one, so any of them may have been the only one.
                possible |= asked
            elif clusters <= names:
                possible |= {min(asked - {None}, default=None)} | (asked & {None})
        return possible


class System(World):
    """A proxy and two controllers, all of which can be killed."""

    def __init__(self, seed, policy, kube, scheduler, start_proxy, programs):
        super().__init__(seed, policy, kube, scheduler)
        self.programs = programs
        common = {"DEBUG": "true", "METRICS_PASSWORD": PASSWORD, "SCORE_TIMEOUT": None}
        self.proxy = start_proxy(
            cache_ttl="200ms", stale_while_revalidate="200ms", scheduler_timeout=None, env=common
        )
        self.callers = Callers(self.proxy, self.capacity, Random(f"callers {seed}"))
        self.account = Controller(programs, kube, self.proxy, policy=policy)
        self.account.env |= common
        self.controllers = [Replica(self.account) for _ in range(2)]
        self.pages = set()
        for controller in self.controllers:
            controller.start()

    def outages(self):
        """How to begin and to end each, by name."""
        parts = {"API server": self.kube, "scheduler": self.scheduler, "proxy": self.proxy}
        parts |= {f"controller {n}": part for n, part in enumerate(self.controllers)}
        outages = {name: (part.kill, part.start) for name, part in parts.items()}
        return outages | {"honesty": (self.capacity.misbehave, self.capacity.be_honest)}

    def read_pages(self):
        admin = self.proxy.admin_address
        scrapes = [(part.address, "/metrics") for part in self.controllers]
        for address, path in [(admin, "/"), (admin, "/metrics"), *scrapes]:
            with contextlib.suppress(*UNREACHABLE):
                response = web.request(address, "GET", path, headers=LOGIN)
                assert response.status == 200, response
                self.pages.add(response.text)

    def hasten_expiry(self):
        """Cuts a dead leader's Lease to 1 s, which is too short for a living one under load."""
        name = ("Lease", LEASE_NAMESPACE, LEASE_NAME)
        with contextlib.suppress(ApiError, *UNREACHABLE):
            lease = self.kube.get(*name) or {"spec": {}}
            holder = lease["spec"].get("holderIdentity")
            living = [part.process for part in self.controllers if part.process.running]
            if holder and not any(f"identity={holder}" in process.stderr for process in living):
                self.kube.patch(*name, {"spec": {"leaseDurationSeconds": 1}})

    def wait_for_a_write(self):
        """Moves the capacity and waits until a score follows, with more writes on their way."""
        before = self.poolboy.scores()
        self.capacity.shift(maintenance=True)
        wait_for(
            lambda: any(before.get(n, s) != s for n, s in self.poolboy.scores().items()),
            "a score to change",
        )


def name_of(item):
    return item["metadata"]["name"]


def pool_of(item):
    return item["spec"]["resourcePool"]["name"]


def score_of(item):
    return item["spec"].get("preferenceScore")


def is_recorded(item):
    record = item["status"].get("scoring")
    return record is not None and record.get("score") == score_of(item)


def cause_outages(system, random):
    """Two rounds, in which each outage begins and ends once, and up to three overlap."""
    outages = system.outages()
    for names in (outages.keys(), outages.keys() - {"API server"}):
        waiting, begun = random.sample(sorted(names), len(names)), []
        while waiting or begun:
            if not begun:
                system.wait_for_a_write()
            if waiting and len(begun) < random.randint(1, 3):
                begun.append(waiting.pop())
                name, end = begun[-1], False
            else:
                name, end = begun.pop(random.randrange(len(begun))), True
            print("back:" if end else "lost:", name)
            outages[name][end]()
            system.capacity.shift(maintenance=random.random() < 0.5)
            time.sleep(random.uniform(0, 0.25))


def check_history(system, lost=()):
    """Goes through every version that each handle ever had, and counts the scores written.

    The handles in `lost` may be gone, with an etcd that was restored.
    """
    written = Counter()
    for name, made in system.poolboy.handles.items():
        versions = system.kube.history("ResourceHandle", fleet.NAMESPACE, name)
        if not versions and name in lost:
            continue
        # Up to the first with a status, the versions are those of its creation.
        versions = list(itertools.dropwhile(lambda item: "status" not in item, versions))
        assert versions[0]["status"] == made["status"]
        assert system.poolboy.is_candidate(made) or len(versions) == 1, f"{name} was touched"
        for before, after in itertools.pairwise(versions):
            assert "resourceClaim" not in before["spec"], f"{name} was patched once bound"
            if score_of(after) != score_of(before):
                assert system.could_give(made, after), f"{name} got a score from nowhere"
                written[name] += 1
    return written


def check_undo(system):
    for controller in system.controllers:
        assert controller.process.stop() == 0
    before = system.poolboy.read()
    system.account.run("undo", leader_election=False, write_rate=1000)
    for item in system.poolboy.read():
        made = system.poolboy.handles[name_of(item)]
        if "resourceClaim" in item["spec"]:
            assert item in before
        else:
            assert (item["spec"], item["status"]) == (made["spec"], made["status"])


def check_no_secret_shows(system):
    run, env = system.programs.run, system.account.env
    for words in (["plan"], ["plan", "--output=json"], ["explain", "guid-0000"], ["check"]):
        run("scoring-controller", *words, env=env, status=0)
    run("scoring-controller", "check", env=env | {"SCORING_API_KEY": WRONG_KEY}, status=1)
    run("scorectl", "invalidate", env=env | {"SCORING_API_KEY": ADMIN_KEY}, status=0)
    run("scorectl", "invalidate", env=env, status=1)
    texts = [system.proxy.evaluate(["a"], key=WRONG_KEY).text, *system.callers.errors]
    texts += system.pages
    for process in system.programs.processes:
        texts += [process.stdout, process.stderr, *process.command]
    everything = "\n".join(texts)

    for sign in ("<!doctype html>", "poolboy_scoring_leader", "scoring_proxy_"):
        assert sign in everything
    debugged = {process.name for process in system.programs.processes if "DEBUG" in process.stderr}
    assert {"scoring-proxy", "scoring-controller"} <= debugged
    secrets = [KEY, ADMIN_KEY, WRONG_KEY, system.scheduler.key, fleet.SECRET, PASSWORD]
    secrets += [system.account.user.token.rpartition(".")[2], LOGIN["Authorization"].split()[1]]
    assert [line for line in everything.splitlines() if any(s in line for s in secrets)] == []


@pytest.mark.threads
@POLICIES
@pytest.mark.parametrize("seed", SEEDS)
def test_no_outage_does_harm(seed, policy, kube, scheduler, start_proxy, programs):
    system = System(seed, policy, kube, scheduler, start_proxy, programs)
    with (
        Activity(system.callers.over_http, pause=0.01),
        Activity(system.callers.over_grpc, pause=0.01),
        Activity(system.read_pages, pause=0.2),
        Activity(system.hasten_expiry, pause=0.2),
    ):
        with Activity(system.poolboy.claim, pause=0.15):
            cause_outages(system, Random(seed))
        system.move_capacity()
        wait_equal(system.misscored, {})
        system.callers.wait_for_answers()

    written = check_history(system)
    binds, answers = system.poolboy.binds, system.callers.answered.total()
    print(f"seed {seed}: {written.total()} scores written, {binds} binds, {answers} answers")
    assert written and binds
    check_undo(system)
    check_no_secret_shows(system)


class DegradedSystem(World):
    """A controller that reaches the API server and the proxy through gateways."""

    def __init__(self, seed, policy, kube, scheduler, start_proxy, programs, cleanup):
        super().__init__(seed, policy, kube, scheduler)
        self.poolboy.add_sick_pool()
        self.slowest = 0
        self.proxy = start_proxy(
            cache_ttl="200ms", stale_while_revalidate="200ms", scheduler_timeout=None
        )
        self.old_proxy = start_proxy(cache_ttl="1h")
        account = Controller(programs, kube, self.proxy, policy=policy)
        front = ApiFront(kube, account.user, programs.folder).start()
        relay = SlowRelay(self.proxy.port).start()
        cleanup.callback(front.kill)
        cleanup.callback(relay.kill)
        self.degradation = Degradation(scheduler, self.capacity, self.poolboy, front, relay)
        gateways = {"KUBECONFIG": front.kubeconfig, "SCORING_PROXY_URL": f"http://{relay.address}"}
        with self.degradation.routed_to(self.old_proxy.port):
            self.controller = account.start(
                env=gateways | {"SCORE_TIMEOUT": None},
                min_change=0,
                resync_interval="1h",
                retry_interval="500ms",
                poll_interval="1s",
                watch_timeout="1s",
                write_rate=200,
                **LONG_LEASE,
            )
            wait_equal(self.misscored, {})

    def change(self, maintenance=False):
        """Moves the capacity, and binds and replaces handles while the scores follow."""
        if maintenance:
            self.capacity.shift(maintenance)
        else:
            self.move_capacity()
        for _ in range(2):
            self.poolboy.claim()

    def healthy_pools_follow(self):
        start = time.monotonic()
        wait_equal(lambda: self.misscored(skip=SICK_POOL), {}, timeout=FOLLOW_BOUND)
        self.slowest = max(self.slowest, time.monotonic() - start)
        print(f"  followed in {time.monotonic() - start:.1f} s")


def degrade(system, random):
    """Each total fault comes and goes, during two partial ones that last until the pools follow."""
    partial = system.degradation.partial()
    total = system.degradation.total(system.old_proxy)
    if not system.is_exact:
        # It needs one ranking of all clusters, so these reach every pool.
        total |= {name: partial.pop(name) for name in list(partial) if "on one cluster" in name}
    turns = itertools.cycle(random.sample(sorted(partial), len(partial)))
    for name in random.sample(sorted(total), len(total)):
        with contextlib.ExitStack() as faults:
            for lasting in itertools.islice(turns, 2):
                print("meanwhile,", lasting)
                faults.enter_context(partial[lasting]())
            print("for a moment,", name)
            with total[name]():
                system.change(maintenance=random.random() < 0.5)
                time.sleep(random.uniform(0.3, 1))
            system.change()
            system.healthy_pools_follow()


@POLICIES
@pytest.mark.parametrize("seed", SEEDS)
def test_healthy_pools_follow_while_others_fail(
    seed, policy, kube, scheduler, start_proxy, programs, cleanup, tmp_path
):
    system = DegradedSystem(seed, policy, kube, scheduler, start_proxy, programs, cleanup)
    kube.back_up(tmp_path / "backup")
    backed_up = set(system.poolboy.handles)
    degrade(system, Random(seed))
    wait_equal(system.misscored, {})
    assert check_history(system)

    print("the API server goes back in time")
    kube.restore(tmp_path / "backup")
    lost = system.poolboy.handles.keys() - backed_up
    system.change()
    system.healthy_pools_follow()
    wait_equal(system.misscored, {})
    assert check_history(system, lost)
    print(f"seed {seed}: healthy pools followed within {system.slowest:.1f} s")
