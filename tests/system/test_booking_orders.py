"""No order of calls and restarts promises a cluster past its limit, or counts a seat twice.

Hypothesis makes the orders. A model adds up what the answers promised, at every moment.
SCORING_BOOKING_ORDERS=500 tries that many, and other ones each time.
"""

import json
import os
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from harness import rpc
from harness.files import replace_file
from harness.state import FileStore, drain, undrain

ORDERS = int(os.environ.get("SCORING_BOOKING_ORDERS", "0"))
HOUR = 3600
SPARE = {"a": 3, "b": 5}  # cores under the limit
CORES, HOURS = st.integers(1, 3), st.integers(1, 3)
PICK = st.integers(0, 20)


@dataclass
class Promise:
    cores: int
    seats: Counter  # by cluster
    start: float  # 0 for at once
    end: float
    count: int = 0
    booking: str = ""


def seats_in(placement):
    if placement.get("clusters") or placement.get("count"):
        return Counter({row["name"]: row["count"] for row in placement["clusters"]})
    return Counter([placement["cluster"]])


def expiry(answer):
    return datetime.fromisoformat(answer["expires_at"]).timestamp()


class Orders(RuleBasedStateMachine):
    """Bookings start on the half hour from now, so that no other work ends just as one does."""

    def __init__(self, proxy):
        super().__init__()
        self.proxy, self.promises, self.drained = proxy, {}, None
        self.first_start = int(time.time()) + HOUR // 2

    def teardown(self):
        for row in self.listing():
            self.call("DELETE", f"/{row}")
        if self.drained:
            undrain(self.proxy, self.drained)

    def call(self, method, path="", body=None):
        response = self.proxy.http(method, f"/api/v1/placements{path}", body)
        assert response.status in (200, 409), response
        return response.json() if response.status == 200 else None

    def listing(self):
        return {row["id"]: row for row in self.call("GET")["placements"]}

    def pick(self, index, bookings=False):
        ids = [key for key, held in self.promises.items() if held.count or not bookings]
        return ids[index % len(ids)]

    def peak(self, cluster, start=0, end=float("inf"), but=None):
        others = [held for key, held in self.promises.items() if key != but]
        moments = [start, *(held.start for held in others if start < held.start < end)]
        return max(
            sum(p.cores * p.seats[cluster] for p in others if p.start <= moment < p.end)
            for moment in moments
        )

    def room(self, cores, start, end, but=None):
        open_clusters = (name for name in SPARE if name != self.drained)
        return sum((SPARE[n] - self.peak(n, start, end, but)) // cores for n in open_clusters)

    def reserve(self, cores, count, start, end, /, **fields):
        body = {"resources": {"cpu": cores}} | fields | ({"count": count} if count else {})
        answer = self.call("POST", body=body)
        assert (answer is not None) == (self.room(cores, start, end) >= max(count, 1))
        if answer:
            assert seats_in(answer).total() == max(count, 1)
            self.promises[answer["id"]] = Promise(cores, seats_in(answer), start, end, count)

    @rule(cores=CORES, count=st.integers(1, 6), after=st.integers(0, 2), hold=HOURS)
    def book(self, cores, count, after, hold):
        start = self.first_start + after * HOUR
        text = datetime.fromtimestamp(start, UTC).isoformat()
        self.reserve(cores, count, start, start + hold * HOUR, start=text, hold=f"{hold}h")

    @rule(cores=CORES, count=st.integers(0, 3), hold=HOURS, lifetime=HOURS)
    def place(self, cores, count, hold, lifetime):
        end = time.time() + max(hold, lifetime) * HOUR
        self.reserve(cores, count, 0, end, hold=f"{hold}h", lifetime=f"{lifetime}h")

    @precondition(lambda self: any(held.count for held in self.promises.values()))
    @rule(index=PICK, hold=HOURS, seats=st.integers(1, 4))
    def take_seats(self, index, hold, seats):
        key = self.pick(index, bookings=True)
        booking = self.promises[key]
        for _ in range(seats):
            end = max(booking.end, time.time() + hold * HOUR)
            body = {"booking": key, "hold": f"{hold}h", "request_id": os.urandom(8).hex()}
            seat = self.call("POST", body=body)
            has_room = booking.seats.total() > 0 and self.room(booking.cores, 0, end, key) > 0
            assert (seat is not None) == has_room
            if not seat:
                return
            assert self.call("POST", body=body)["id"] == seat["id"]
            left = seats_in(self.listing()[key])
            assert left < booking.seats and left.total() == booking.seats.total() - 1
            booking.seats = left
            end = max(end, expiry(seat))
            self.promises[seat["id"]] = Promise(booking.cores, seats_in(seat), 0, end, booking=key)

    @precondition(lambda self: self.promises)
    @rule(index=PICK)
    def release(self, index):
        key = self.pick(index)
        assert self.call("DELETE", f"/{key}")
        released = self.promises.pop(key)
        if booking := self.promises.get(released.booking):
            left = seats_in(self.listing()[released.booking])
            assert left == booking.seats + released.seats or released.end < booking.end
            booking.seats = left

    @precondition(lambda self: self.promises)
    @rule(index=PICK, hold=HOURS)
    def set_hold(self, index, hold):
        key = self.pick(index)
        if answer := self.call("PATCH", f"/{key}", {"hold": f"{hold}h"}):
            held = self.promises[key]
            held.end = max(expiry(answer), 0 if held.start else held.end)

    @rule(cluster=st.sampled_from(list(SPARE)))
    def drain_or_undrain(self, cluster):
        response = undrain(self.proxy, self.drained) if self.drained else drain(self.proxy, cluster)
        assert response.status == 200
        self.drained = None if self.drained else cluster

    @rule()
    def crash(self):
        self.proxy.close_channels()
        self.proxy.kill()
        self.proxy.start()

    @invariant()
    def no_cluster_is_promised_past_its_limit(self):
        for name, spare in SPARE.items():
            assert self.peak(name) <= spare

    @invariant()
    def the_room_on_offer_in_each_hour_is_what_is_not_promised(self):
        for start in range(self.first_start, self.first_start + 5 * HOUR, HOUR):
            work = {"resources": {"cpu": "1"}, "count": 99, "start": {"seconds": start}}
            refusal = rpc.failure(self.proxy.grpc.Place, **work, dry_run=True).details()
            assert refusal.startswith(f"only {self.room(1, start, start + 1)} of 99")

    @invariant()
    def each_seat_is_counted_once(self):
        listed = {key: seats_in(row) for key, row in self.listing().items()}
        assert listed == {key: held.seats for key, held in self.promises.items()}
        taken = Counter(held.booking for held in self.promises.values())
        for key, held in self.promises.items():
            assert held.seats.total() + taken[key] <= max(held.count, 1)
        for row in self.proxy.http("GET", "/api/v1/clusters").json()["clusters"]:
            assert row["resources"]["cpu"]["reserved"] == self.peak(row["name"], 0, 1)


def test_any_order_of_calls_keeps_every_limit(start_proxy, tmp_path):
    memory = {"capacity": "1Ti", "used": 0}
    clusters = [
        {"name": name, "cpu": {"capacity": 40, "used": 30 - spare}, "memory": memory}
        for name, spare in SPARE.items()
    ]
    file = json.dumps({"limits": {"cpu": 75}, "clusters": clusters})
    capacity = replace_file(tmp_path / "capacity.json", file)
    proxy = start_proxy(upstream=None, capacity_file=capacity, **FileStore(tmp_path).settings)
    options = settings(
        max_examples=ORDERS or 25,
        derandomize=not ORDERS,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Orders(proxy), settings=options)
