"""Place with count, start, lifetime, booking and pool."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import grpc
import pytest

from harness import rpc
from harness.files import replace_file
from harness.proxy import ADMIN_KEY, KEYS
from harness.state import drain, undrain
from harness.wait import wait_equal

OTHER_KEY = "other-key-91b3"
TOMORROW = datetime.now(UTC).replace(microsecond=0) + timedelta(days=1)


def fleet(east=20, west=20):
    """By default east has room for 8 labs of 10 cores, and west for 18."""
    return "clusters:\n" + "".join(
        f"  - {{name: {name}, labels: {{zone: {name}}}, cpu: {{capacity: {size}, used: {used}}},"
        " memory: {capacity: 1Ti, used: 0}}\n"
        for name, size, used in (("east", 100, east), ("west", 200, west))
    )


@pytest.fixture
def capacity(tmp_path):
    return replace_file(tmp_path / "capacity.yaml", fleet())


@pytest.fixture
def proxy(start_proxy, capacity):
    return start_proxy(upstream=None, capacity_file=capacity, keys=f"{KEYS}other {OTHER_KEY}\n")


def tomorrow(hours=0):
    return f"{TOMORROW + timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"


def post(proxy, cpu=10, **fields):
    body = ({"resources": {"cpu": cpu}} if cpu else {}) | fields
    return proxy.http("POST", "/api/v1/placements", body)


def place(proxy, cpu=10, **fields):
    response = post(proxy, cpu, **fields)
    assert response.status == 200, response
    return response.json()


def refusal(proxy, status, cpu=10, **fields):
    response = post(proxy, cpu, **fields)
    assert response.status == status, response
    return response.json()["detail"]


def take_seat(proxy, booking, **fields):
    return place(proxy, None, booking=booking["id"], **fields)


def seats(placement):
    return {row["name"]: row["count"] for row in placement["clusters"]}


def listed(proxy, placement):
    rows = proxy.http("GET", "/api/v1/placements").json()["placements"]
    return next(row for row in rows if row["id"] == placement["id"])


def cores(proxy, field="reserved"):
    found = {c.name: getattr(c.resources["cpu"], field) for c in proxy.grpc.ListClusters().clusters}
    return {name: amount for name, amount in found.items() if amount}


def fill(proxy, capacity, **used):
    replace_file(capacity, fleet(**used))
    wait_equal(lambda: cores(proxy, "used"), {"east": 20, "west": 20} | used)


def test_a_count_is_levelled_as_single_placements_are_and_is_one_reservation(proxy):
    group = place(proxy, count=14)
    assert (seats(group), group["cluster"]) == ({"east": 4, "west": 10}, "west")
    assert cores(proxy) == {"east": 40, "west": 100}
    proxy.grpc.Release(id=group["id"])
    assert cores(proxy) == {}
    assert Counter(place(proxy)["cluster"] for _ in range(14)) == seats(group)


def test_a_count_that_does_not_fit_reserves_nothing_and_says_how_many_would(proxy):
    why = "only 26 of 27 would fit: west: it has room for 18; east: it has room for 8"
    assert refusal(proxy, 409, count=27) == why
    error = rpc.failure(proxy.grpc.Place, resources={"cpu": "10"}, count=27)
    assert (error.code(), error.details()) == (grpc.StatusCode.FAILED_PRECONDITION, why)
    assert cores(proxy) == {}
    assert seats(place(proxy, count=26)) == {"east": 8, "west": 18}


def test_a_count_fills_the_preferred_clusters_first(proxy):
    assert seats(place(proxy, count=9, prefer_labels={"zone": "east"})) == {"east": 8, "west": 1}


def test_a_booking_is_judged_with_the_bookings_that_overlap_it(proxy):
    place(proxy, count=20, start=tomorrow(), hold="2h")
    assert cores(proxy) == {}
    assert "only 6 of 7" in refusal(proxy, 409, count=7, start=tomorrow(1), hold="2h")
    assert f"booked for {tomorrow()}" in refusal(proxy, 409, count=7, start=tomorrow(-1), hold="2h")
    for hours in (-2, 2):
        place(proxy, count=26, start=tomorrow(hours), hold="2h")


def test_work_leaves_room_for_a_booking_only_if_it_lives_that_long(proxy):
    place(proxy, count=26, start=tomorrow(), hold="2h")
    assert f"with what is booked for {tomorrow()}" in refusal(proxy, 409, lifetime="25h")
    place(proxy, lifetime="23h")
    place(proxy)
    place(proxy, 9, count=25, start=tomorrow(-20), hold="1h")
    assert "booked for" in refusal(proxy, 409, 30)
    place(proxy, 30, lifetime="3h")


def test_a_booking_leaves_room_for_work_that_will_still_run(proxy):
    place(proxy, count=10, lifetime="30h")
    place(proxy, count=10)
    assert "only 16 of 17" in refusal(proxy, 409, count=17, start=tomorrow())
    place(proxy, count=26, start=tomorrow(7))


def test_a_booking_counts_as_reserved_from_its_start_until_its_hold_ends(proxy):
    stream = proxy.grpc.WatchClusters()
    start = datetime.now(UTC) + timedelta(seconds=3)
    place(proxy, count=3, start=start.isoformat(), hold="2s")
    totals = (sum(c.resources["cpu"].reserved for c in view.clusters) for view in stream)
    assert 30 in totals
    assert datetime.now(UTC) >= start - timedelta(milliseconds=1)
    assert 0 in totals


def test_a_drain_that_ends_before_the_start_does_not_count(proxy):
    assert drain(proxy, "west", duration="23h").status == 200
    assert seats(place(proxy, count=2, dry_run=True)) == {"east": 2}
    assert seats(place(proxy, count=2, start=tomorrow())) == {"west": 2}
    assert seats(place(proxy, count=2, start=tomorrow(-2))) == {"east": 2}
    assert drain(proxy, "west").status == 200
    assert seats(place(proxy, count=2, start=tomorrow(24))) == {"east": 2}


@pytest.mark.parametrize("when", [{}, {"start": tomorrow()}], ids=["now", "ahead"])
def test_each_seat_comes_from_its_booking_and_is_counted_once(proxy, when):
    booking = place(proxy, count=26, hold="2h", **when)
    taken = [take_seat(proxy, booking, request_id=f"seat-{number}") for number in range(26)]
    assert Counter(seat["cluster"] for seat in taken) == seats(booking)
    assert cores(proxy) == {"east": 80, "west": 180}
    assert take_seat(proxy, booking, request_id="seat-3")["id"] == taken[3]["id"]
    assert "used up: all 26" in refusal(proxy, 409, None, booking=booking["id"])

    proxy.grpc.Release(id=taken[0]["id"])
    assert seats(listed(proxy, booking)) == {taken[0]["cluster"]: 1}
    assert take_seat(proxy, booking)["cluster"] == taken[0]["cluster"]


def test_a_seat_is_not_held_into_the_next_booking(proxy):
    first, second = (place(proxy, count=26, start=tomorrow(hours), hold="1h") for hours in (0, 1))
    assert take_seat(proxy, first, hold="2h")["expires_at"] == first["expires_at"]
    assert listed(proxy, second)["fit_error"] == ""


def test_a_seat_moves_when_its_cluster_is_drained_or_has_filled(proxy, capacity):
    booking = place(proxy, count=6, start=tomorrow(), hold="2h", prefer_labels={"zone": "east"})
    assert drain(proxy, "east").status == 200
    assert take_seat(proxy, booking)["cluster"] == "west"
    assert undrain(proxy, "east").status == 200
    fill(proxy, capacity, east=80)
    assert [take_seat(proxy, booking)["cluster"] for _ in range(3)] == ["east", "east", "west"]
    fill(proxy, capacity, east=80, west=180)
    assert "over its limit" in refusal(proxy, 409, None, booking=booking["id"])
    assert seats(listed(proxy, booking)) == {"east": 2}


def test_a_seat_that_moves_keeps_to_its_bookings_labels_and_off_other_bookings(proxy):
    only_east = place(proxy, count=2, start=tomorrow(), require_labels={"zone": "east"})
    anywhere = place(proxy, count=2, start=tomorrow(), prefer_labels={"zone": "east"})
    place(proxy, count=18, start=tomorrow(), exclude=["east"])
    assert drain(proxy, "east").status == 200
    assert "lacks the label" in refusal(proxy, 409, None, booking=only_east["id"])
    assert "booked for" in refusal(proxy, 409, None, booking=anywhere["id"])


def test_the_listing_says_when_a_booking_no_longer_fits(proxy, capacity):
    booking = place(proxy, count=6, start=tomorrow(), exclude=["west"])

    def fit_error():
        error = listed(proxy, booking)["fit_error"]
        assert proxy.metrics().value("scoring_proxy_bookings_unfit") == (error != "")
        return error

    assert fit_error() == ""
    assert drain(proxy, "east", duration="1h").status == 200
    assert fit_error() == ""
    assert drain(proxy, "east").status == 200
    assert fit_error().startswith("east: drained")
    assert undrain(proxy, "east").status == 200
    fill(proxy, capacity, east=55)
    assert fit_error() == "east has room for 4 of its 6 seats"
    replace_file(capacity, fleet().replace("east", "south"))
    wait_equal(lambda: listed(proxy, booking)["fit_error"], "east has left the fleet")


def test_a_seat_is_refused_by_cause(proxy):
    booking, single = place(proxy, count=2), place(proxy)
    assert "no booking has this id" in refusal(proxy, 404, None, booking="f00d")
    assert "has no count" in refusal(proxy, 400, None, booking=single["id"])
    assert "more than the 10 that a seat" in refusal(proxy, 400, 11, booking=booking["id"])
    error = rpc.failure(proxy.stub(OTHER_KEY).Place, booking=booking["id"])
    assert error.code() == grpc.StatusCode.PERMISSION_DENIED
    assert "another key's" in error.details()
    assert proxy.stub(ADMIN_KEY).Place(booking=booking["id"]).cluster == "west"


def report(proxy, claim=10, **waiting):
    rows = [{"name": name, "count": count} for name, count in waiting.items()]
    pool = {"name": "poolboy/labs", "claim": {"cpu": claim} if claim else {}, "waiting": rows}
    proxy.grpc.Report(reporter="controller", pools=[pool])


def test_a_refill_goes_where_the_load_would_be_lowest_if_the_pool_were_claimed(proxy):
    report(proxy, west=9)
    assert place(proxy, dry_run=True)["cluster"] == "west"
    refills = [place(proxy, None, pool="poolboy/labs")["cluster"] for _ in range(6)]
    assert refills == ["east", "east", "east", "east", "west", "west"]
    assert cores(proxy) == {"east": 40, "west": 20}


def test_a_refill_counts_the_handles_that_wait_in_other_pools(proxy):
    other = {
        "name": "poolboy/other",
        "claim": {"cpu": 30},
        "waiting": [{"name": "west", "count": 3}],
    }
    proxy.grpc.Report(reporter="other", pools=[other])
    report(proxy)
    assert seats(place(proxy, None, pool="poolboy/labs", count=6)) == {"east": 4, "west": 2}


def test_a_count_of_refills_goes_where_single_ones_would(proxy):
    report(proxy, west=9)
    assert seats(place(proxy, None, pool="poolboy/labs", count=6)) == {"east": 4, "west": 2}


def test_waiting_handles_steer_a_refill_and_never_refuse_it(proxy):
    report(proxy, east=50, west=50)
    assert place(proxy, None, pool="poolboy/labs")["cluster"] == "west"


def test_a_pool_is_refused_by_cause(proxy):
    assert "no controller is reporting" in refusal(proxy, 404, pool="poolboy/labs")
    report(proxy, claim=None, west=9)
    assert 'unknown pool "poolboy/lab"' in refusal(proxy, 404, pool="poolboy/lab")
    assert "resources is needed" in refusal(proxy, 400, None, pool="poolboy/labs")
    assert place(proxy, pool="poolboy/labs")["cluster"] == "east"


BAD = [
    ({"count": 0}, "count must be from 1 to 10000, not 0"),
    ({"count": 10001}, "count must be from 1 to 10000"),
    ({"count": -1}, "count"),
    ({"parts": 0}, "parts must be from 1 to 10000"),
    ({"start": tomorrow(-25)}, "start is in the past"),
    ({"start": "1970-01-01T00:00:00Z"}, "start is in the past"),
    ({"start": tomorrow(90 * 24)}, "start is more than 90 days ahead"),
    ({"start": "Tuesday"}, "start must be a time such as"),
    ({"lifetime": "0s"}, "lifetime must be above 0"),
    ({"lifetime": "8"}, 'lifetime: "8" is not a duration'),
    ({"booking": "a", "count": 2}, "neither count nor start"),
    ({"pool": "labs"}, "pool must be NAMESPACE/NAME"),
    ({"strategy": "pack"}, "strategy must be level or most_copies"),
    ({"exclude": [""]}, "exclude[0] needs a name"),
    ({"tolerations": [str(number) for number in range(33)]}, "more than 32 tolerations"),
]


def test_a_bad_field_is_refused_by_name(proxy):
    for fields, message in BAD:
        assert message in refusal(proxy, 400, **fields)
    assert not proxy.grpc.ListPlacements().placements


def test_the_number_of_bookings_has_a_limit(proxy):
    for call in [proxy.grpc.Place.future(resources={"cpu": "1m"}, count=1) for _ in range(500)]:
        call.result()
    assert "500 placements with a count or a start" in refusal(proxy, 429, start=tomorrow())
    place(proxy)
