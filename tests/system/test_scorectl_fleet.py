"""scorectl's commands for the fleet, and through them libscoring's calls."""

import json
import re
import signal

import grpc
import pytest

from harness import replace_file, reserve_port, wait_for
from harness.library import GrpcServer
from harness.proxy import ADMIN_KEY
from harness.rpc import pb

CAPACITY = """
limits: {cpu: 80}
clusters:
  - name: east
    labels: {gpu: "true"}
    cpu: {capacity: 100, used: 40}
    memory: {capacity: 100Gi, used: 10Gi}
    resources: {vms: {capacity: 50, used: 5}}
  - name: west
    cpu: {capacity: 200, used: 40}
    memory: {capacity: 200Gi, used: 20Gi}
  - name: north
    cpu: {capacity: 100, used: 0}
    memory: {capacity: 100Gi, used: 0}
    maintenance: true
    reason: "upgrade\\e[2J"
"""


@pytest.fixture
def proxy(start_proxy, tmp_path):
    capacity = replace_file(tmp_path / "capacity.yaml", CAPACITY)
    return start_proxy(capacity_file=capacity, state="memory")


@pytest.fixture
def scorectl(programs, proxy):
    def run(*args, status=0, admin=False):
        env = proxy.client_env | ({"SCORING_API_KEY": ADMIN_KEY} if admin else {})
        return programs.run("scorectl", *args, env=env, status=status)

    return run


def table(done):
    """The rows of `clusters` by name, as {title: cell}."""
    titles, *rows = (re.split(r" {2,}", line) for line in done.stdout.splitlines())
    return {row[0]: dict(zip(titles, row, strict=True)) for row in rows}


def test_clusters_shows_scores_loads_and_reasons(scorectl):
    rows = table(scorectl("clusters"))
    assert all(re.fullmatch(r"[\dms]+", row.pop("AGE")) for row in rows.values())
    assert [list(row.values()) for row in rows.values()] == [
        ["west", "100.00", "20%", "10%", "-", "open"],
        ["east", "80.00", "40%", "10%", "10%", "open"],
        ["north", "-", "0%", "0%", "-", "excluded: in maintenance: upgrade\\u001b[2J"],
    ]
    assert list(rows["east"]) == ["CLUSTER", "SCORE", "CPU", "MEMORY", "VMS", "STATUS"]


def test_its_json_is_what_the_http_route_gives(scorectl, proxy):
    shown = json.loads(scorectl("clusters", "--output", "json").stdout)["clusters"]
    assert shown == proxy.http("GET", "/api/v1/clusters").json()["clusters"]
    assert shown[1]["labels"] == {"gpu": "true"}


def test_a_drain_and_its_end(scorectl):
    done = scorectl("drain", "west", "--reason", "new kernel", "--for", "2h", admin=True)
    assert re.fullmatch(r"west is drained by operator until \S+Z: new kernel\n", done.stdout)
    assert done.stderr.startswith("scorectl: warning: ") and "--state" in done.stderr
    assert table(scorectl("clusters"))["west"]["STATUS"] == done.stdout[len("west is ") : -1]

    assert scorectl("undrain", "west", admin=True).stdout == "west is undrained.\n"
    assert scorectl("undrain", "west", admin=True).stdout == "west had no drain to end.\n"
    assert table(scorectl("clusters"))["west"]["STATUS"] == "open"


def test_a_refused_drain_says_what_to_do(scorectl):
    assert "marked admin" in scorectl("drain", "west", "--reason=x", status=1).stderr
    unknown = scorectl("drain", "wset", "--reason=x", admin=True, status=1).stderr
    assert "west" in unknown and "--force" in unknown
    scorectl("drain", "wset", "--reason=x", "--force", admin=True)
    assert table(scorectl("clusters"))["wset"]["STATUS"] == "drained by operator: x"


def test_a_placement_shows_in_the_fleet_until_it_is_released(scorectl):
    done = scorectl("place", "--cpu", "20", "--memory", "2Gi")
    lines = dict(re.findall(r"(?m)^([\w ]+): +(.*)$", done.stdout))
    assert (lines["Cluster"], lines["Alternatives"]) == ("west", "east")
    assert lines["Rejected"].startswith("north: ") and "\x1b" not in done.stdout
    assert table(scorectl("clusters"))["west"]["CPU"] == "20+10%"

    released = scorectl("release", lines["Reservation"])
    assert released.stdout == "Released the reservation on west.\n"
    assert table(scorectl("clusters"))["west"]["CPU"] == "20%"
    assert "NOT_FOUND" in scorectl("release", lines["Reservation"], status=1).stderr


def test_when_nothing_fits_it_says_why(scorectl):
    error = scorectl("place", "--cpu", "150", status=3).stderr
    assert "FAILED_PRECONDITION" in error and "west" in error and "cpu" in error


def test_a_refusal_is_json_when_json_was_asked_for(scorectl):
    refusal = json.loads(scorectl("place", "--cpu=150", "--output=json", status=3).stdout)
    assert refusal["code"] == "FAILED_PRECONDITION" and "west: cpu" in refusal["detail"]
    refusal = json.loads(scorectl("release", "1f", "--output=json", status=1).stdout)
    assert refusal["code"] == "NOT_FOUND"


def test_wait_takes_the_room_when_it_comes_or_gives_up(programs, scorectl, proxy):
    first = proxy.grpc.Place(resources={"cpu": "100"}, hold="1h")
    scorectl("place", "--cpu=100", "--wait=300ms", status=3)
    assert proxy.log.count("WARN") > 1
    tries = proxy.log.count("no cluster fits")
    waiting = programs.start("scorectl", "place", "--cpu=100", "--wait=1h", env=proxy.client_env)
    wait_for(lambda: proxy.log.count("no cluster fits") > tries)
    proxy.grpc.Release(id=first.id)
    assert waiting.wait() == 0 and "west" in waiting.stdout
    assert proxy.metrics().value("scoring_proxy_reservations") == 1


def test_wait_does_not_wait_on_a_wrong_call_or_address(programs, scorectl):
    scorectl("place", "--cpu=lots", "--wait=1h", status=1)
    nowhere = f"--proxy=http://127.0.0.1:{reserve_port()}"
    programs.run("scorectl", "place", "--cpu=1", "--wait=1h", nowhere, status=1)


def test_wait_repeats_a_call_that_may_have_reserved_under_one_id(programs, cleanup):
    requests = []

    def answer(request, context):
        requests.append(pb.PlaceRequest.FromString(request))
        if len(requests) == 1:
            context.abort(grpc.StatusCode.UNAVAILABLE, "it could not be stored")
        yield pb.PlaceResponse(cluster="east").SerializeToString()

    server = GrpcServer(answer)
    cleanup.callback(server.close)
    programs.run("scorectl", "place", "--cpu=1", "--wait=1h", "--proxy", server.url, status=0)
    assert requests[0].request_id and requests == [requests[0]] * 2


def test_each_command_has_its_own_help(programs):
    def text(*words):
        return programs.run("scorectl", *words, "--help", status=0).stdout

    place = text("--output", "json", "place", "--cpu", "1")
    assert place.startswith("Usage: scorectl place [NAME...] [FLAG...]\n")
    assert (
        "--parts N" in place
        and "--proxy URL" in place
        and "3 if nothing fits" in " ".join(place.split())
    )
    assert "--reason" not in place and "undrain" not in place
    assert "--reason" in text("drain") and "--parts" not in text("drain") + text("health")
    assert "--reason" in text() and "--parts" in text() == text("unknown")


def test_a_watch_prints_each_change_and_outlives_a_restart(programs, scorectl, proxy):
    watch = programs.start("scorectl", "clusters", "--watch", "--output=json", env=proxy.client_env)

    def drained():
        *lines, _ = watch.stdout.split("\n")
        fleet = json.loads(lines[-1])["clusters"] if lines else None
        return fleet and [cluster["name"] for cluster in fleet if "drain" in cluster]

    watch.wait_until(lambda: drained() == [], "the first fleet")
    scorectl("drain", "west", "--reason=x", admin=True)
    watch.wait_until(lambda: drained() == ["west"], "the drain")
    proxy.restart()
    scorectl("drain", "east", "--reason=x", admin=True)
    watch.wait_until(lambda: drained() == ["east"], "the drain after the restart")
    watch.signal(signal.SIGINT)
    assert watch.wait() == 0


@pytest.fixture
def send(programs, cleanup):
    """Runs scorectl against a server that keeps the requests, and places everything on east."""
    requests = []

    def answer(request, _):
        requests.append(request)
        yield pb.PlaceResponse(cluster="east").SerializeToString()

    server = GrpcServer(answer)
    cleanup.callback(server.close)

    def run(*args, status=0):
        return programs.run("scorectl", *args, "--proxy", server.url, status=status), requests

    return run


def test_every_flag_of_place_is_sent(send):
    words = """place east west --cpu 500m --memory 64Gi --resource vms=5 --resource a=1,b=2
        --label gpu=true --label zone= --prefer-label x=y=z --request-id guid-1
        --hold 1m30s --dry-run --parts 5 --tolerate a,b --tolerate c --strategy most_copies
        --exclude north --count 60 --start 2031-03-04T09:00:00+01:00 --lifetime 2h
        --booking 1f --pool poolboy/lab"""
    done, [request] = send(*words.split())
    assert pb.PlaceRequest.FromString(request) == pb.PlaceRequest(
        resources={"cpu": "500m", "memory": "64Gi", "vms": "5", "a": "1", "b": "2"},
        candidates=[{"name": "east"}, {"name": "west"}],
        require_labels={"gpu": "true", "zone": ""},
        prefer_labels={"x": "y=z"},
        request_id="guid-1",
        hold="90s",
        dry_run=True,
        parts=5,
        tolerations=["a", "b", "c"],
        strategy="most_copies",
        exclude=["north"],
        count=60,
        start={"seconds": 1930377600},
        lifetime="7200s",
        booking="1f",
        pool="poolboy/lab",
    )
    assert "none, in a dry run" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("place", "--cpu, --memory or --resource"),
        ("place --resource vms", '--resource: "vms" is not NAME=VALUE'),
        ("place --cpu 1 --label =x", '--label: "=x" is not NAME=VALUE'),
        ("place --cpu 1" + " --label a=b" * 65, "at most 64 times"),
        ("drain east", "drain needs --reason"),
        ("place --cpu 1 --count 0", "--count: must be at least 1"),
        ("place --cpu 1 --parts 4294967296", "--parts: must be at most"),
        ("place --cpu 1 --start tuesday", '--start: "tuesday" is not a time'),
        ("place --cpu 1 --start 1970-01-01T00:00:00Z", "is not a time to come"),
        ("hold 1f", "hold needs ID TIME"),
        ("hold 1f soon", "TIME: "),
        ("release 1f --count 2", "only for place was given to release"),
        ("drain east --reason x --for 0", "--for: must be at least 1s"),
        ("drain east --reason x --dry-run", "only for place was given to drain"),
        ("invalidate --dry-run", "only for place was given to invalidate"),
        ("place --cpu 1 --for 2h", "only for drain was given to place"),
    ],
    ids=lambda text: text[:40],
)
def test_a_wrong_call_is_named_and_nothing_is_sent(send, words, message):
    done, requests = send(*words.split(), status=2)
    assert message in done.stderr and not requests
