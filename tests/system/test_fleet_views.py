"""Nodes, doubts, promises and bookings, in the listing, scorectl and the status page alike."""

import contextlib
import json
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from harness import replace_file, wait_equal, wait_for
from harness.prometheus import GI, Monitored, Node, Pod, Prometheus
from harness.proxy import ADMIN_KEY

SCRIPT = "<script>alert(1)</script>"
NODES = [
    Node("one", 32, 128 * GI),
    Node("two", 32, 128 * GI),
    Node("old", 32, 128 * GI, cordoned=True),
    *(Node(f"infra-{n}", 16, 64 * GI, taints={"infra": "NoSchedule"}) for n in range(4)),
]
EAST = Monitored(NODES, [Pod("a", "one", 20, 8 * GI), Pod("b", "two", 24, 8 * GI)], 0.1, 0.01)
NO_SLOTS = Monitored([Node("one", 32, 128 * GI, slots=1)], [Pod("a", "one", 1, GI)], 0.01, 0.01)
CAPACITY = """
limits: {cpu: 80}
clusters:
  - {name: east, cpu: {capacity: 100, used: 20}, memory: {capacity: 100Gi, used: 1Gi}}
  - {name: west, cpu: {capacity: 100, used: 40}, memory: {capacity: 100Gi, used: 1Gi}}
"""


def clusters(proxy):
    return {each["name"]: each for each in proxy.http("GET", "/api/v1/clusters").json()["clusters"]}


def show(browser, proxy, **view):
    browser.open(f"http://{proxy.admin_address}/", **view)
    browser.evaluate("window.stop()")


def tables(programs, proxy, command):
    """Each table that it prints, as {first cell: {title: cell}}."""
    printed = programs.run("scorectl", command, env=proxy.client_env, status=0).stdout
    found = []
    for text in printed.split("\n\n"):
        titles, *rows = (re.split(r" {2,}", line) for line in text.splitlines() if "  " in line)
        found.append({row[0]: dict(zip(titles, row, strict=True)) for row in rows})
    return found


@pytest.fixture
def proxy(start_proxy, tmp_path):
    return start_proxy(capacity_file=replace_file(tmp_path / "capacity.yaml", CAPACITY))


def test_nodes_and_doubts(programs, browser, start_proxy, cleanup, tmp_path):
    prometheus = cleanup.enter_context(contextlib.closing(Prometheus(tmp_path, rules=False)))
    fleet = {"east": EAST, "slots": NO_SLOTS, "west": replace(EAST, lacks=("node_",))}
    prometheus.show(fleet)
    section = {"url": prometheus.url, "preset": "kube-prometheus", "interval": "200ms"}
    capacity = replace_file(tmp_path / "capacity.yaml", json.dumps({"prometheus": section}))
    proxy = start_proxy(capacity_file=capacity)
    wait_equal(lambda: {n for n, each in clusters(proxy).items() if "nodes" in each}, set(fleet))

    listed = clusters(proxy)
    assert listed["east"]["largest_work"] == {"cpu": 12, "memory": 120 * GI}
    nodes = listed["east"]["nodes"]
    left_out = {each["reason"]: (each["count"], each["names"]) for each in nodes["left_out"]}
    assert nodes["usable"] == 2 and left_out == {
        "cordoned": (1, ["old"]),
        "tainted infra": (4, ["infra-0", "infra-1", "infra-2"]),
    }
    largest = {"resources": listed["east"]["largest_work"], "parts": 1, "dry_run": True}
    assert proxy.http("POST", "/api/v1/placements", largest).status == 200
    largest["resources"]["cpu"] += 0.001
    assert proxy.http("POST", "/api/v1/placements", largest).status == 409
    assert listed["slots"]["eligible"] and "largest_work" not in listed["slots"]
    refusal, missing = listed["slots"]["placement_error"], listed["west"]["missing_series"]

    loads, room = tables(programs, proxy, "clusters")
    assert (loads["east"]["STATUS"], loads["slots"]["STATUS"]) == (
        "open",
        f"no placements: {refusal}",
    )
    assert (room["east"]["LARGEST THAT FITS"], room["east"]["NODES"]) == (
        "cpu=12,memory=120Gi",
        "2",
    )
    assert "4 tainted infra (infra-0, infra-1, infra-2, ...)" in room["east"]["LEFT OUT"]
    assert room["west"]["MISSING SERIES"] == ", ".join(missing)

    show(browser, proxy)
    assert browser.texts("#summary") == ["2 of 3 can take work"]
    assert browser.texts(".refusal") == [f"no placements {refusal}"]
    assert browser.texts(".largest")[0] == "fits up to 12\xa0cpu, 120Gi\xa0memory on one node"
    assert "1 cordoned (old)" in browser.texts(".nodes")[1]
    assert f"lacks {', '.join(missing)}" in browser.texts(".lacks")

    del fleet["east"]
    prometheus.show(fleet)
    east = wait_for(lambda: (now := clusters(proxy)["east"]).get("figures_stale") and now)
    status = tables(programs, proxy, "clusters")[0]["east"]["STATUS"]
    assert status.startswith("stale; ") and east["figures_warning"][:20] in status
    show(browser, proxy)
    assert [text[:6] for text in browser.texts(".doubt")] == ["stale "]
    assert proxy.metrics().value("scoring_proxy_doubtful_figures_clusters") == 1


def test_what_is_promised_shrinks_the_largest_work_until_none_fits(programs, browser, proxy):
    assert clusters(proxy)["west"]["largest_work"]["cpu"] == 40
    proxy.grpc.Report(clusters=[{"name": "west", "committed": {"cpu": 10}}])
    proxy.grpc.Place(resources={"cpu": "5"}, exclude=["east"], hold="1h")
    west = clusters(proxy)["west"]
    assert (west["resources"]["cpu"]["committed"], west["largest_work"]["cpu"]) == (10, 25)
    assert tables(programs, proxy, "clusters")[0]["west"]["CPU"] == "40+15%"
    show(browser, proxy)
    assert browser.texts(".resource small")[2] == "40 of 100, +5%\xa0reserved, +10%\xa0committed"
    assert browser.texts(".largest")[1].endswith("in all; nodes are not known")

    proxy.grpc.Place(resources={"cpu": "25"}, exclude=["east"], hold="1h")
    show(browser, proxy)
    assert browser.texts("#summary") == ["1 of 2 can take work"]
    assert browser.texts("li:has(.refusal) h3") == ["west"]


def test_placements_and_the_coming_weeks_bookings(programs, browser, proxy):
    def scorectl(*words):
        return programs.run("scorectl", *words, env=proxy.client_env, status=0).stdout

    assert scorectl("placements") == "Nothing is reserved or booked.\n"
    soon = (datetime.now(UTC) + timedelta(days=2)).replace(microsecond=0)
    book = ["place", "--cpu=10", "--count=8", "--hold=4h"]
    booked = scorectl(*book, f"--start={soon.isoformat()}", f"--request-id={SCRIPT}")
    assert booked.startswith("Clusters:      5 on east, 3 on west\n")
    scorectl(*book, f"--start={(soon + timedelta(days=6)).isoformat()}", "--request-id=later")
    work = {"resources": {"memory": "2Gi", "cpu": "1"}, "request_id": "job"}
    job = proxy.http("POST", "/api/v1/placements", work).json()["id"]
    assert re.fullmatch(r"The reservation is held until \S+Z\.\n", scorectl("hold", job, "2h"))

    rows = {row["REQUEST"]: row for row in tables(programs, proxy, "placements")[0].values()}
    assert list(rows) == ["job", SCRIPT, "later"]
    assert [rows["job"][title] for title in ("ID", "KEY", "CLUSTER", "SIZE")] == [
        job,
        "tester",
        "east",
        "cpu=1,memory=2Gi",
    ]
    assert (rows[SCRIPT]["START"], rows[SCRIPT]["STATUS"]) == (
        f"{soon:%FT%TZ}",
        "8 of 8 seats left",
    )
    assert (
        json.loads(scorectl("placements", "--output=json"))
        == proxy.http("GET", "/api/v1/placements").json()
    )

    show(browser, proxy)
    when = f"{soon:%a %d %b %H:%M} UTC for 4h"
    assert browser.texts(".booking") == [f"booked {when}: {n} seats of {SCRIPT}" for n in (5, 3)]
    assert browser.texts("#placements td:first-child") == list(rows)
    assert browser.texts(".unfit") == []

    proxy.stub(ADMIN_KEY).Drain(cluster="west", duration="100h")
    wait_for(lambda: "no longer fits" in scorectl("placements"))
    assert scorectl("placements").count("no longer fits: ") == 1
    for width in (320, 1280):
        show(browser, proxy, width=width)
        assert browser.evaluate("document.documentElement.scrollWidth") <= width
    [notice] = browser.texts(".unfit")
    assert notice.startswith(f"A booking no longer fits: {SCRIPT}, {when}: ") and "west" in notice
    assert browser.texts("script") == [] and browser.errors == []


def test_a_booking_whose_seats_are_all_taken(programs, proxy):
    def scorectl(*words):
        return programs.run("scorectl", *words, env=proxy.client_env, status=0).stdout

    book = ["place", "--cpu=1", "--count=1", "--hold=1h", "--request-id=class"]
    booking = json.loads(scorectl(*book, "--output=json"))["id"]
    scorectl("place", f"--booking={booking}")
    assert scorectl(*book).startswith(
        f"Clusters:      none; every seat is taken\nReservation:   {booking}\n"
    )
    assert scorectl("release", booking) == "Released the reservation.\n"


def test_the_page_stays_small_with_many_placements(proxy):
    small = {"resources": {"cpu": "1m"}, "hold": "1h"}
    for call in [
        proxy.grpc.Place.future(request_id=f"{n:03}" + '"' * 250, **small) for n in range(200)
    ]:
        call.result()
    page = proxy.admin("/").text
    assert "id=other-placements" in page and len(page) < 40 * 1024
