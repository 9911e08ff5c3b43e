"""What goes on around the fault test: callers, claims, and a record of the scheduler's word."""

import contextlib
import http.client
import itertools
import threading
from collections import Counter

import grpc

from . import fleet, rpc
from .kube_api import ApiError
from .scheduler import Reply
from .wait import wait_for

CLUSTERS = [f"ocpv{number:02}" for number in range(1, 7)]
# Only other callers ask about it. It is the emptiest, so it changes every score of its sets.
DECOY = "ocpv99"
TENANT = "cluster-x7k2p"
# Faults that concern some objects only choose this pool, and this cluster, which only it uses.
SICK_POOL, SICK_CLUSTER = "pool-sick", "ocpv13"
UNREACHABLE = (OSError, http.client.HTTPException)


class Activity(threading.Thread):
    """Calls `step` again and again inside a `with`, whose end raises what the step raised."""

    def __init__(self, step, pause):
        super().__init__(daemon=True)
        self._step = step
        self._pause = pause
        self._ending = threading.Event()
        self._failure = None

    def run(self):
        try:
            while not self._ending.wait(self._pause):
                self._step()
        except Exception as failure:
            self._failure = failure

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self.join()
        if self._failure:
            raise self._failure


class Capacity:
    """Moves the scheduler's scores, and keeps in `answers` each (set, scores) that it gave."""

    def __init__(self, scheduler, random):
        self.answers = []
        self._first_answers = {}
        self._scheduler = scheduler
        self._random = random
        self.shift()
        self.be_honest()

    def shift(self, maintenance=False):
        free = {name: self._random.uniform(100, 900) for name in (*CLUSTERS, SICK_CLUSTER)}
        self._scheduler.set_free(free | {DECOY: 1000})
        away = self._random.sample(CLUSTERS, int(maintenance))
        self._scheduler.excluded = dict.fromkeys(away, "in maintenance")

    def scores(self, names):
        return _scores(self._scheduler.ranking(rpc.candidates(names)))

    def be_honest(self):
        self._scheduler.respond(self.answer)

    def misbehave(self):
        """Answers with nonsense, or with errors that quote the key."""
        quote = {"detail": f"refused {self._scheduler.key}"}
        replies = itertools.cycle([Reply(200, {}), Reply(401, quote), Reply(500, quote)])
        self._scheduler.respond(lambda _: next(replies))

    def first_answer(self, call):
        """What it said when it was first asked about this set, if it has been."""
        return self._first_answers.get(frozenset(call.names))

    def answer(self, call):
        ranking = self._scheduler.ranking(call.json()["candidates"])
        self.answers.append((frozenset(call.names), _scores(ranking)))
        self._first_answers.setdefault(frozenset(call.names), Reply(200, ranking))
        return Reply(200, ranking)


def _scores(ranking):
    return {row["name"]: row["score"] for row in ranking["ranked"]}


class Callers:
    """Load on the proxy. Each answer must be one that the scheduler gave for that very set."""

    def __init__(self, proxy, capacity, random):
        self.answered = Counter()
        self.errors = set()
        self._proxy = proxy
        self._stub = proxy.stub()
        self._capacity = capacity
        self._random = random

    def over_http(self):
        names = self._names()
        with contextlib.suppress(*UNREACHABLE):
            response = self._proxy.evaluate(names)
            if response.status == 200:
                self._check("http", names, response.scores())
            else:
                assert response.status in (502, 503, 504), response
                self.errors.add(response.text)

    def over_grpc(self):
        names = self._names()
        try:
            response = self._stub.Evaluate(candidates=rpc.candidates(names))
            self._check("grpc", names, rpc.scores(response))
        except grpc.RpcError as error:
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise
            self.errors.add(error.details())

    def wait_for_answers(self):
        """Refusals are allowed during an outage, so only this shows that they end."""
        before = {protocol: self.answered[protocol] for protocol in ("http", "grpc")}
        wait_for(
            lambda: all(self.answered[protocol] > count for protocol, count in before.items()),
            "an answer in each protocol",
        )

    def _names(self):
        return [DECOY, *self._random.sample(CLUSTERS, self._random.randint(1, 2))]

    def _check(self, protocol, names, scores):
        assert (frozenset(names), scores) in self._capacity.answers
        self.answered[protocol] += 1


class Poolboy:
    """Fills pools, binds their best handles and replaces them, through any outage of the API.

    `handles` has each one as it was made, and `clusters` says where it runs.
    """

    def __init__(self, kube, random, pools=4, size=7):
        self.handles = {}
        self.clusters = {}
        self.pools = {f"pool-{n}": random.sample(CLUSTERS, 4) for n in range(pools)}
        self.binds = 0
        self._kube = kube
        self._random = random
        for pool in self.pools:
            made = [self._provision(pool) for _ in range(size)]
            made += [
                self._provision(pool, [TENANT]),
                self._provision(pool, []),
                self._provision(pool, healthy=False),
                self._provision(pool, bound=True),
            ]
            kube.create(fleet.pool(pool, made))

    def add_sick_pool(self):
        """It has more handles than the controller has calls at once."""
        self.pools[SICK_POOL] = [SICK_CLUSTER, *self._random.sample(CLUSTERS, 2)]
        made = [self._provision(SICK_POOL, [SICK_CLUSTER])]
        made += [self._provision(SICK_POOL) for _ in range(15)]
        self._kube.create(fleet.pool(SICK_POOL, made))

    def read(self):
        """The handles as they are. A server that has just started may refuse a list."""
        return _persist(lambda: self._kube.list("ResourceHandle"))

    def scores(self):
        return {i["metadata"]["name"]: i["spec"].get("preferenceScore") for i in self.read()}

    def claim(self):
        pool = self._random.choice(list(self.pools))
        line = [
            item
            for item in self.read()
            if item["spec"]["resourcePool"]["name"] == pool and self.is_candidate(item)
        ]
        best = max(line, key=lambda item: item["spec"].get("preferenceScore", 0))
        _persist(lambda: fleet.bind(self._kube, best["metadata"]["name"]))
        self.binds += 1
        self._provision(pool)

    def is_candidate(self, item):
        """Whether it is unbound, healthy and on a cluster that the scheduler knows."""
        known = set(self.clusters[item["metadata"]["name"]]) & {*CLUSTERS, SICK_CLUSTER}
        return bool(known) and item["status"]["healthy"] and "resourceClaim" not in item["spec"]

    def _provision(self, pool, clusters=None, **options):
        name = f"guid-{len(self.handles):04}"
        random = self._random
        if clusters is None:
            clusters = random.sample(self.pools[pool], random.choice([1, 1, 1, 2]))
        subjects = [fleet.subject(f"{name}-{n}", c) for n, c in enumerate(clusters or [None])]
        sources = [{"subjects": [subject["metadata"]["name"] for subject in subjects]}]
        sources += [{"placements": clusters}] if clusters else []
        sources += [{"provisioned": clusters[0]}] if len(clusters) == 1 else []
        source = random.choice(sources)
        item = fleet.handle(
            name, pool, score=random.choice([None, -3, 12.125]), **source, **options
        )
        self.handles[name], self.clusters[name] = item, clusters
        # The handle comes first, so that the controller may find its subjects missing.
        self._create(item)
        _persist(
            lambda: self._kube.patch_status(item["kind"], fleet.NAMESPACE, name, item["status"])
        )
        for subject in subjects if "subjects" in source else []:
            self._create(subject)
        return item

    def _create(self, item):
        _persist(lambda: self._kube.create(item | {"status": None}), done=409)


def _persist(call, done=None):
    """Repeats a call until the API server answers. The status `done` means an earlier try did."""

    def attempt():
        try:
            return [call()]
        except UNREACHABLE:
            return None
        except ApiError as error:
            # A server that is starting gives 404 for a CRD that it has not loaded.
            if error.status not in (done, 404, 429, 500, 503, 504):
                raise
            return [None] if error.status == done else None

    return wait_for(attempt, "the API server", timeout=300)[0]
