"""Holds docs/openapi.yaml to the server: each answer fits it, and each one in it is seen."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import jsonschema
import yaml

from harness import ROOT, reserve_port, wait_for, web
from harness.budgets import budget, filter_flags
from harness.files import replace_file
from harness.proxy import ADMIN_KEY, KEY, KEYS

SPEC = yaml.safe_load((ROOT / "docs/openapi.yaml").read_text())
CLUSTERS, CONTROLLERS = "/api/v1/evaluate/clusters", "/api/v1/evaluate/controllers"
VICTIMS, RANKINGS = "/api/v1/victims", "/api/v1/rankings"
PASSWORD = {"METRICS_PASSWORD": "password-31c9"}
CREDENTIALS = {"X-API-Key": KEY} | web.basic_auth("metrics", PASSWORD["METRICS_PASSWORD"])
ADMIN = {"X-API-Key": ADMIN_KEY}
READER = {"X-API-Key": "read-key-5b1f"}
TOO_LONG = {"Content-Length": str(17 << 20)}


def expand(node):
    """Replaces each $ref, and closes each object, so that a field left undocumented is an error."""
    if isinstance(node, list):
        return [expand(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return expand(SPEC["components"][section][name])
    closed = {"additionalProperties": False} if "properties" in node else {}
    return closed | {key: expand(value) for key, value in node.items()}


class Operation:
    def __init__(self, path, item, method):
        self.method = method
        spec = expand(item[method])
        self.name = spec["operationId"]
        self.is_fleet = "fleet" in spec.get("tags", [])
        self.path = path
        self.listener = item.get("servers", SPEC["servers"])[0]["description"]
        self.guarded = bool(spec.get("security", SPEC["security"]))
        self.responses = spec["responses"]
        self.example = None
        self.seen = set()
        if "requestBody" in spec:
            body = spec["requestBody"]["content"]["application/json"]
            jsonschema.validate(body["example"], body["schema"])
            self.example = body["example"]

    def call(self, proxy, body=None, query="", headers=CREDENTIALS, **parameters):
        """Checks the answer against the file, and returns it."""
        address = proxy.settings[self.listener.removeprefix("--").replace("-", "_")]
        method = self.method.upper()
        path = self.path.format(**parameters)
        answer = web.request(address, method, path + query, body or self.example, headers)
        documented = self.responses[str(answer.status)]
        content = documented["content"][answer.headers.get_content_type()]
        if "schema" in content:
            jsonschema.validate(answer.json(), content["schema"])
        for name, header in documented.get("headers", {}).items():
            jsonschema.validate(yaml.safe_load(answer.headers[name]), header["schema"])
        self.seen.add(str(answer.status))
        return answer


def all_operations():
    return [
        Operation(path, item, method)
        for path, item in SPEC["paths"].items()
        for method in item.keys() - {"servers"}
    ]


def test_every_route_in_the_source_is_documented():
    sources = [*ROOT.glob("server/**/*.c"), ROOT / "lib/serve/probes.c"]
    text = "".join(path.read_text() for path in sources)
    paths = re.findall(r'(?:[pP]ath(?: =|,) |\{|#define \w+ (?="/api))"(/[a-z0-9/{}-]*)"', text)
    assert set(paths) == set(SPEC["paths"])


def check_requests(operation, proxy):
    assert operation.call(proxy).status == 200, operation.path
    assert operation.call(proxy, headers={}).status == (401 if operation.guarded else 200)
    if operation.example:
        assert operation.call(proxy, body="{").status == 400
        assert operation.call(proxy, body=" ", headers=CREDENTIALS | TOO_LONG).status == 413


def check_scheduler_faults(operation, start_proxy, scheduler):
    limited = start_proxy(rate_limit=0.01, cache_ttl=0, stale_while_revalidate=0, stale_if_error=0)
    wait_for(lambda: operation.call(limited).status == 429)
    scheduler.stall()
    assert operation.call(start_proxy(scheduler_timeout="100ms")).status == 504
    scheduler.recover()
    scheduler.fail()
    failing = start_proxy()
    assert operation.call(failing).status == 502
    scheduler.fail(503, retry_after=30)
    wait_for(lambda: operation.call(failing).status == 503)
    scheduler.recover()


def check_draining(readiness, proxy, scheduler):
    scheduler.stall()
    with ThreadPoolExecutor() as pool:
        calls = scheduler.count
        held = pool.submit(proxy.evaluate, ["held"])
        scheduler.wait_calls(calls + 1)
        proxy.process.signal(signal.SIGTERM)
        wait_for(lambda: readiness.call(proxy).status == 503)
        scheduler.release()
        held.result()
    assert proxy.process.wait() == 0


def test_the_server_gives_exactly_the_documented_answers(start_proxy, scheduler, kube):
    operations = {each.path: each for each in all_operations() if not each.is_fleet}

    def filtering(kubeconfig):
        return start_proxy(**filter_flags(kubeconfig), env=PASSWORD)

    kube.create(budget("web", 0))
    proxy = filtering(kube.kubeconfig)
    wait_for(lambda: operations[VICTIMS].call(proxy).status == 200)
    for operation in operations.values():
        check_requests(operation, proxy)
    assert len(operations[VICTIMS].call(proxy).json()["protected"]) == 1
    proxy.evaluate(["ocpv10"])
    assert "next_page_token" in operations[RANKINGS].call(proxy, query="?page_size=1").json()
    assert operations[RANKINGS].call(proxy, query="?page_size=-1").status == 400
    check_draining(operations["/readyz"], proxy, scheduler)

    for path in (CLUSTERS, CONTROLLERS):
        check_scheduler_faults(operations[path], start_proxy, scheduler)
    scheduler.fail(404)
    assert operations[CONTROLLERS].call(start_proxy()).status == 404
    scheduler.recover()
    filter_alone = start_proxy(upstream=None, **filter_flags(kube.kubeconfig))
    assert operations[CLUSTERS].call(filter_alone).status == 501
    built_in = start_proxy(upstream=None, capacity_file=ROOT / "examples/capacity.yaml")
    cut_off = filtering(kube.write_kubeconfig("unused", port=reserve_port()))
    for operation in operations.values():
        operation.call(cut_off)
        if operation.listener == "--listen":
            operation.call(built_in)

    for operation in operations.values():
        assert operation.seen == set(operation.responses), operation.path


def check_bookings(place, hold, listing, proxy):
    work = {"candidates": [{"name": "ocpv06"}], "hold": "1h", "lifetime": "1h"}
    room = proxy.grpc.ListClusters().clusters[0].largest_work["cpu"]
    work["resources"] = {"cpu": int(room * 0.6)}
    start = (datetime.now(UTC) + timedelta(hours=3)).isoformat()
    booked = place.call(proxy, body=work | {"start": start, "count": 1, "parts": 2}).json()["id"]
    mine = place.call(proxy, body=work).json()["id"]
    assert len(listing.call(proxy).json()["placements"]) == 2
    assert hold.call(proxy, id=mine, body={"hold": "5h"}).status == 409
    for headers, status in (({}, 401), (READER, 403), (CREDENTIALS, 200)):
        assert hold.call(proxy, id=mine, headers=headers).status == status
    assert hold.call(proxy, id=mine, body=" ", headers=CREDENTIALS | TOO_LONG).status == 413
    assert [hold.call(proxy, id=each).status for each in ("%", "0" * 32)] == [400, 404]
    assert place.call(proxy, body={"booking": booked}, headers=READER).status == 403
    assert place.call(proxy, body={"pool": "no/such"}).status == 404
    proxy.grpc.Release(id=mine)
    seat = place.call(proxy, body={"booking": booked}).json()["id"]
    assert place.call(proxy, body={"booking": booked}).status == 409
    for each in (booked, seat):
        proxy.grpc.Release(id=each)


def check_reports(report, proxy):
    check_requests(report, proxy)
    assert report.call(proxy, headers=READER).status == 403
    assert any(report.call(proxy, body={"reporter": f"r{n}"}).status == 429 for n in range(20))


def check_placements(place, release, proxy):
    assert place.call(proxy, body={"resources": {"cpu": 1e6}}).status == 409
    mine = place.call(proxy).json()["id"]
    theirs = place.call(proxy, headers=ADMIN).json()["id"]
    assert release.call(proxy, id=mine, headers={}).status == 401
    for reservation, status in ((theirs, 403), (mine, 200), (mine, 404), ("%", 400)):
        assert release.call(proxy, id=reservation).status == status
    small = {"resources": {"cpu": "1m"}}
    for _ in range(2000 // 200):
        for call in [proxy.grpc.Place.future(**small) for _ in range(200)]:
            call.exception()
    assert place.call(proxy, body=small).status == 429


def check_drains(drain, undrain, clusters, proxy, cut_off):
    for operation in (drain, undrain):
        for headers, status in (({}, 401), (CREDENTIALS, 403), (ADMIN, 200)):
            assert operation.call(proxy, cluster="ocpv05", headers=headers).status == status
        assert operation.call(proxy, cluster="%", headers=ADMIN).status == 400
        assert operation.call(cut_off, cluster="ocpv05", headers=ADMIN).status == 503
        clusters.call(proxy)
    assert drain.call(proxy, cluster="ocpv5", headers=ADMIN).status == 404
    assert drain.call(proxy, body=" ", cluster="ocpv05", headers=ADMIN | TOO_LONG).status == 413
    forced = {"body": {"force": True, "reason": "r" * 256}, "headers": ADMIN}
    assert any(drain.call(proxy, cluster=f"{i:0253}", **forced).status == 429 for i in range(1001))


def test_the_fleet_gives_exactly_the_documented_answers(start_proxy, scheduler, tmp_path):
    operations = {each.name: each for each in all_operations() if each.is_fleet}
    place, clusters = operations["place"], operations["listClusters"]
    text = (ROOT / "examples/capacity.yaml").read_text() + "    labels: {gpu: 'true'}\n"
    capacity = replace_file(tmp_path / "capacity.yaml", text)
    keys = f"{KEYS}viewer {READER['X-API-Key']} read"
    proxy = start_proxy(capacity_file=capacity, keys=keys, state="memory")
    check_bookings(place, operations["setHold"], operations["listPlacements"], proxy)
    check_reports(operations["report"], proxy)
    check_requests(operations["listPlacements"], proxy)
    check_requests(place, proxy)
    check_placements(place, operations["release"], proxy)
    check_requests(clusters, proxy)
    (tmp_path / "state").write_text("damaged")
    cut_off = start_proxy(capacity_file=capacity, state=f"file:{tmp_path / 'state'}")
    check_drains(operations["drain"], operations["undrain"], clusters, proxy, cut_off)
    for name in ("setHold", "release", "report"):
        assert operations[name].call(cut_off, id="0" * 32).status == 503

    assert place.call(start_proxy()).status == 501
    scheduler.kill()
    unranked = start_proxy(capacity_file=capacity, scheduler_url=scheduler.url)
    assert (place.call(unranked).status, clusters.call(unranked).status) == (503, 200)

    for operation in operations.values():
        assert operation.seen == set(operation.responses), operation.name
