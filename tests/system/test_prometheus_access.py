"""Ways into a Prometheus server, and where their secrets must never go."""

import base64
import json

import pytest

from harness import ROOT, replace_file, wait_equal, wait_for
from harness.hub import QUERIES, SCORES, problem, scores
from harness.paths import tool
from harness.ports import accepts, reserve_port
from harness.process import Process

pytest_plugins = ["harness.hub_fixtures"]

PASSWORD = "#s3cret: pässword"
PASSWORD_HASH = "$2b$04$IlNsKVQIyY.inKC4YuLFFu2.9pMOlQHAkQtTudvzkifZPcCxl1YQG"
BASIC = {"username": "reader", "passwordFile": "password"}
ONE_CLUSTER = {
    "cpu": {
        figure: f'label_replace(vector({value}), "cluster", "a", "", "")'
        for figure, value in (("capacity", 100), ("used", 20))
    }
}


@pytest.fixture
def guarded(authority, cleanup, tmp_path):
    """The URL of a Prometheus that itself demands a password and a client certificate."""
    server, port = authority.issue(), reserve_port()
    tls = {
        "cert_file": str(server.cert),
        "key_file": str(server.key),
        "client_ca_file": str(server.ca),
        "client_auth_type": "RequireAndVerifyClientCert",
    }
    web = {"tls_server_config": tls, "basic_auth_users": {"reader": PASSWORD_HASH}}
    process = Process(
        [
            tool("prometheus"),
            f"--config.file={replace_file(tmp_path / 'empty.yaml', '')}",
            f"--web.config.file={replace_file(tmp_path / 'web.yaml', json.dumps(web))}",
            f"--storage.tsdb.path={tmp_path}/data",
            f"--web.listen-address=127.0.0.1:{port}",
        ],
        tmp_path,
    )
    cleanup.callback(process.kill)
    process.wait_until(lambda: accepts(port))
    return f"https://127.0.0.1:{port}"


@pytest.fixture
def check(programs, tmp_path):
    """Runs `check` on the file that `start` wrote, and gives all that it printed."""

    def check(status):
        flag = f"--capacity-file={tmp_path}/capacity.yaml"
        result = programs.run("scoring-proxy", "check", flag, status=status)
        return result.stdout + result.stderr

    return check


def test_prometheus_takes_the_password_and_the_certificate(
    guarded, start, check, authority, tmp_path
):
    client = authority.issue("proxy")
    section = {"url": guarded, "caFile": str(client.ca), "queries": ONE_CLUSTER, "basicAuth": BASIC}
    replace_file(tmp_path / "password", "wrong-s3cret\n")
    proxy = start(section)
    wait_for(lambda: "query cpu.capacity: " in problem(proxy))
    assert "HTTP" not in problem(proxy)
    assert "certFile and keyFile" in check(1)

    replace_file(tmp_path / "client.key", client.key)
    proxy = start(section | {"certFile": str(client.cert), "keyFile": "client.key"})
    wait_for(lambda: "HTTP 401" in problem(proxy))
    assert "fix: set tokenFile or basicAuth" in check(1)
    replace_file(tmp_path / "password", f"\ufeff{PASSWORD}\r\n")
    wait_equal(lambda: scores(proxy, ["a"]), {"a": 100})
    assert "s3cret" not in check(0) + proxy.log + proxy.admin("/").text

    replace_file(tmp_path / "client.key", "-----BEGIN ENCRYPTED PRIVATE KEY-----\n")
    wait_for(lambda: "client.key is encrypted" in problem(proxy))
    replace_file(tmp_path / "password", "\n")
    wait_for(lambda: "basicAuth.passwordFile: " in problem(proxy))


def test_a_hubs_tenant_and_secrets_go_only_to_the_hub(hub, start, start_front, tmp_path):
    own = start_front()
    replace_file(tmp_path / "password", PASSWORD)
    section = {
        "url": hub.url,
        "queries": QUERIES,
        "basicAuth": BASIC,
        "headers": {"X-Scope-OrgID": "team-a|team-b"},
        "params": {"tenant": "a&query=up #", "dedup": True},
    }
    proxy = start(section, [{"name": "c", "prometheus": {"url": own.url}}])
    wait_equal(lambda: scores(proxy), SCORES)
    parameters, headers = hub.last
    assert (parameters["tenant"], parameters["dedup"]) == (["a&query=up #"], ["true"])
    assert headers["X-Scope-OrgID"] == "team-a|team-b"
    parameters, headers = own.last
    assert (list(parameters), headers["X-Scope-OrgID"], own.authorizations) == (
        ["query"],
        None,
        {None},
    )


def test_an_answer_that_quotes_a_secret_is_shown_nowhere(hub, start, check, tmp_path):
    replace_file(tmp_path / "password", PASSWORD)
    key, encoded = "s3cret-of-a-gateway", base64.b64encode(f"reader:{PASSWORD}".encode()).decode()
    proxy = start(
        {"url": hub.url, "queries": QUERIES, "basicAuth": BASIC, "headers": {"X-Key": key}}
    )
    for status, secret in enumerate((PASSWORD, encoded, key), 501):
        hub.edit = lambda *_, answer=(status, f"you sent {secret}"): answer
        wait_for(lambda status=status: f"HTTP {status}" in problem(proxy))
        shown = problem(proxy) + check(1) + proxy.admin("/").text + proxy.log
        assert "s3cret" not in shown and encoded not in shown

    # In JSON, the password's letters are escaped.
    for secret in (encoded, PASSWORD):
        hub.edit = None
        wait_equal(lambda: problem(proxy), "")
        hub.edit = lambda _, answer, secret=secret: answer.update(warnings=[f"you sent {secret}"])
        wait_for(lambda: "quotes a secret" in problem(proxy))
        shown = check(0) + proxy.admin("/").text + proxy.log
        assert "s3cret" not in shown and encoded not in shown


def test_check_validates_a_file_with_no_server(check, tmp_path):
    path = replace_file(tmp_path / "capacity.yaml", "clusters: [{name: a, cpu: {capacity: 4}}]")
    assert 'line 1: "memory" is missing' in check(2)
    cluster = {"name": "a", "resources": {"vms": {"capacity": 4, "used": 1}}}
    replace_file(path, json.dumps({"clusters": [cluster]}))
    assert "cluster a is at 25%" in check(0)
    replace_file(path, json.dumps({"clusters": [cluster | {"maintenance": True}]}))
    assert "no cluster can be ranked" in check(1)
    replace_file(path, "prometheus: {url: 'http://reader:s3cret@127.0.0.1:1', preset: acm}")
    assert "s3cret" not in check(2)


def test_check_reads_the_other_files_and_leaves_a_running_proxy_alone(programs, proxy, tmp_path):
    def check(status, *flags):
        listen, state = f"--listen={proxy.address}", f"--state=file:{tmp_path}/unused"
        result = programs.run("scoring-proxy", "check", listen, state, *flags, status=status)
        return result.stdout + result.stderr

    capacity = f"--capacity-file={ROOT}/examples/capacity.yaml"
    keys = replace_file(tmp_path / "keys", "ci s3cret-s3cret-s3cret-s3cret\n")
    report = check(0, capacity, f"--api-keys-file={keys}")
    assert "cluster ocpv06 is at 23%" in report and "s3cret" not in report
    for flag in ("--api-keys-file", "--overrides-file"):
        assert flag in check(2, capacity, f"{flag}={tmp_path}/absent")
    assert not list(tmp_path.glob("unused*"))
