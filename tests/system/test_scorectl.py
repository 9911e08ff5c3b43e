"""scorectl against the real proxy."""

import json
import re
import signal
import subprocess

import pytest

from harness import DEADLINE, SAMPLE_SCORES, Volume, reserve_port, wait_for
from harness.library import GrpcServer
from harness.paths import BUILD, tool
from harness.pki import Authority
from harness.proxy import ADMIN_KEY, KEY
from harness.rpc import health_pb, pb


@pytest.fixture
def scorectl(programs):
    def run(proxy, *args, status=0, **env):
        return programs.run("scorectl", *args, env=proxy.client_env | env, status=status)

    return run


def scores(ranking):
    return {row["name"]: row["score"] for row in ranking["ranked"]}


def watched(process, count):
    """The scores of each JSON line, once there are `count`."""
    process.wait_until(lambda: process.stdout.count("\n") >= count, f"{count} rankings")
    return [scores(json.loads(line)) for line in process.stdout.splitlines()]


def test_rank_draws_a_table(scorectl, proxy):
    done = scorectl(proxy, "rank", "ocpv10", "ocpv06", "lost\x1b[2J")
    assert done.stdout.splitlines() == [
        "CLUSTER        SCORE",
        "ocpv06         73.69  ███████████████░░░░░",
        "ocpv10         34.44  ███████░░░░░░░░░░░░░",
        "lost\\u001b[2J      -  excluded: cluster not found",
        "Fetched just now; strategy most_capacity.",
    ]
    assert done.stderr == ""


def test_json_keeps_every_digit_and_tells_the_cache_state(scorectl, proxy, scheduler):
    scheduler.set_scores({"a": 65.58000000000001, "b": 0})
    first, second = (
        json.loads(scorectl(proxy, "rank", "a", "b", "c", "--output=json").stdout) for _ in range(2)
    )
    assert scores(first) == {"a": 65.58000000000001, "b": 0}
    assert first["ranked"][0]["scores"] == {"cpu": 90, "memory": 75}
    assert first["excluded"][0]["ineligibility_reason"] == "cluster not found"
    assert (first["cache"]["state"], second["cache"]["state"]) == ("MISS", "HIT")


def test_a_stale_answer_says_so(scorectl, start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="100ms")
    scorectl(proxy, "rank", "ocpv05")
    scheduler.fail()
    wait_for(lambda: re.search(r"STALE: fetched \w+ ago", scorectl(proxy, "rank", "ocpv05").stdout))


@pytest.mark.parametrize(("extra", "colored"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(proxy, extra, colored):
    env = {"SCORING_PROXY_URL": proxy.url, "SCORING_API_KEY": KEY, "TERM": "xterm"} | extra
    command = [tool("script"), "-qec", f"{BUILD}/bin/scorectl rank ocpv05", "/dev/null"]
    shown = subprocess.check_output(command, env=env, stdin=subprocess.DEVNULL, timeout=DEADLINE)
    assert b"65.58" in shown and (b"\x1b[" in shown) == colored


def test_list_reads_every_page_and_invalidate_empties_it(scorectl, proxy):
    assert scorectl(proxy, "list").stdout == "No ranking is cached.\n"
    for numbers in (range(1000), range(1000, 1005)):
        sets = [{"candidates": [{"name": f"c{number}"}]} for number in numbers]
        for start in range(0, len(sets), 100):
            proxy.grpc.BatchEvaluate(requests=sets[start : start + 100])
    proxy.evaluate(SAMPLE_SCORES)

    assert len(json.loads(scorectl(proxy, "list", "--output=json").stdout)["rankings"]) == 1006
    [only] = json.loads(scorectl(proxy, "list", "ocpv05", "--output=json").stdout)["rankings"]
    assert only["candidates"] == [{"name": name} for name in sorted(SAMPLE_SCORES)]
    assert scores(only["response"]) == SAMPLE_SCORES
    assert "73.69" in scorectl(proxy, "list", "ocpv05").stdout

    assert "marked admin" in scorectl(proxy, "invalidate", status=1).stderr
    admin = {"SCORING_API_KEY": ADMIN_KEY}
    assert "NAME is empty" in scorectl(proxy, "invalidate", "", status=2, **admin).stderr
    assert scorectl(proxy, "invalidate", "c7", **admin).stdout == "Dropped 1 ranking.\n"
    everything = scorectl(proxy, "invalidate", "--output=json", **admin)
    assert json.loads(everything.stdout) == {"removed": 1005}


def test_list_stops_when_the_pages_do_not_move(programs, cleanup):
    page = pb.ListRankingsResponse(next_page_token="again").SerializeToString()
    server = GrpcServer(lambda *_: iter([page]))
    cleanup.callback(server.close)
    assert "same page" in programs.run("scorectl", "list", "--proxy", server.url, status=1).stderr


def test_health_needs_no_key(scorectl, proxy):
    assert scorectl(proxy, "health", SCORING_API_KEY=None).stdout == "SERVING\n"


def test_health_fails_when_not_serving_and_sends_no_key(programs, cleanup):
    sent = []

    def answer(_, context):
        sent.extend(name for name, _ in context.invocation_metadata())
        yield health_pb.HealthCheckResponse(status="NOT_SERVING").SerializeToString()

    server = GrpcServer(answer)
    cleanup.callback(server.close)
    env = {"SCORING_PROXY_URL": server.url, "SCORING_API_KEY": KEY}
    done = programs.run("scorectl", "health", "--output=json", env=env, status=1)
    assert json.loads(done.stdout) == {"status": "NOT_SERVING"}
    assert sent == ["user-agent"]


def test_watch_follows_changes_and_a_restart(programs, start_proxy, scheduler):
    proxy = start_proxy(cache_ttl="200ms")
    watch = programs.start("scorectl", "watch", "ocpv05", "--output=json", env=proxy.client_env)
    watched(watch, 1)
    scheduler.set_scores({"ocpv05": 10})
    watched(watch, 2)
    proxy.stop()
    scheduler.set_scores({"ocpv05": 20})
    proxy.start()
    assert watched(watch, 3) == [{"ocpv05": 65.58}, {"ocpv05": 10}, {"ocpv05": 20}]
    watch.signal(signal.SIGINT)
    assert watch.wait() == 0 and "the watch broke" in watch.stderr


def test_watch_ends_when_its_key_is_revoked(programs, proxy):
    watch = programs.start("scorectl", "watch", "ocpv05", env=proxy.client_env)
    watch.wait_until(lambda: "65.58" in watch.stdout)
    proxy.keys_file.write_text("another-key-0123\n")
    assert watch.wait() == 1 and "UNAUTHENTICATED" in watch.stderr


@pytest.mark.threads
def test_watch_takes_up_a_new_key_and_new_certificates(programs, start_proxy, authority, tmp_path):
    def files(key, identity):
        return {"key": key, "ca": identity.ca, "cert": identity.cert, "private": identity.key}

    old, new = authority.issue(), Authority(tmp_path, "second").issue()
    proxy = start_proxy(tls=old, client=old)
    volume = Volume(tmp_path / "secret", files(KEY, old))
    flags = [f"--api-key-file={volume / 'key'}", f"--proxy-ca={volume / 'ca'}", "--output=json"]
    flags += [f"--tls-cert={volume / 'cert'}", f"--tls-key={volume / 'private'}"]
    watch = programs.start("scorectl", "watch", "ocpv05", "--proxy", proxy.url, *flags)
    watched(watch, 1)
    volume.swap(files("rotated-key-77aa", new))
    watch.wait_log("reloaded", count=2)
    proxy.stop()
    proxy.keys_file.write_text("rotated-key-77aa\n")
    proxy.settings |= {"tls_cert": new.cert, "tls_key": new.key, "tls_client_ca": new.ca}
    proxy.start()
    assert watched(watch, 2) == [{"ocpv05": 65.58}] * 2


@pytest.mark.parametrize("command", ["rank", "watch"])
def test_lost_output_is_a_failure(programs, proxy, command):
    full = ["sh", "-c", 'exec "$@" >/dev/full', "sh"]
    done = programs.run("scorectl", command, "ocpv05", env=proxy.client_env, prefix=full, status=1)
    assert "scorectl:" in done.stderr


def test_a_key_file_beats_the_variable_however_it_was_saved(scorectl, proxy, tmp_path):
    (tmp_path / "key").write_bytes(f"# ours\r\n{KEY}\r\n".encode("utf-16"))
    scorectl(proxy, "rank", "ocpv05", "--api-key-file=key", SCORING_API_KEY="wrong")


def test_failures_say_what_to_do_next(scorectl, proxy, scheduler):
    def complaint(*args, **env):
        done = scorectl(proxy, "--debug", *args, status=1, **env)
        assert done.stdout == "" and KEY not in done.stderr and "hunter2" not in done.stderr
        return done.stderr

    assert "next: give a key" in complaint("rank", "a", SCORING_API_KEY=None)
    assert "next: check that the key" in complaint("watch", "a", SCORING_API_KEY="hunter2")
    assert "INVALID_ARGUMENT" in complaint("rank", "")
    closed = f"--proxy=http://127.0.0.1:{reserve_port()}"
    assert re.search(r"refused.*\n.*proxy is running", complaint("watch", "a", closed))
    assert "--listen" in complaint("rank", "a", f"--proxy=http://{proxy.admin_address}")
    assert "serves TLS" in complaint("rank", "a", f"--proxy=https://{proxy.address}")
    scheduler.stall()
    assert "DEADLINE_EXCEEDED" in complaint("rank", "a", "--timeout=200ms")
    scheduler.kill()
    assert "its log" in complaint("rank", "b")


def test_tls(scorectl, start_proxy, authority):
    proxy = start_proxy(tls=authority.issue(hosts=["localhost"]))
    by_name = f"--proxy=https://localhost:{proxy.port}"
    assert "65.58" in scorectl(proxy, "rank", "ocpv05", by_name).stdout
    assert "mismatch" in scorectl(proxy, "health", status=1).stderr
    untrusted = scorectl(proxy, "health", by_name, status=1, SCORING_PROXY_CA=None)
    assert "not trusted" in untrusted.stderr and "--proxy-ca" in untrusted.stderr
    scorectl(proxy, "health", by_name, SCORING_PROXY_CA=None, SSL_CERT_FILE=authority.cert)
    plain = f"--proxy=http://{proxy.address}"
    assert "https://" in scorectl(proxy, "health", plain, status=1, SCORING_PROXY_CA=None).stderr


def test_a_certificate_for_another_name_is_refused(scorectl, start_proxy, authority):
    proxy = start_proxy(tls=authority.issue(hosts=["127.0.0.1", "other.example"]))
    scorectl(proxy, "health")
    by_name = f"--proxy=https://localhost:{proxy.port}"
    assert "hostname mismatch" in scorectl(proxy, "health", by_name, status=1).stderr


def test_mutual_tls(scorectl, start_proxy, authority, tmp_path):
    proxy = start_proxy(tls=authority.issue(), client=authority.issue("caller"))
    assert "65.58" in scorectl(proxy, "rank", "ocpv05").stdout
    stranger = Authority(tmp_path, "other").issue()
    for cert, key in [(None, None), (stranger.cert, stranger.key)]:
        done = scorectl(proxy, "rank", "a", status=1, SCORING_TLS_CERT=cert, SCORING_TLS_KEY=key)
        assert "--tls-cert" in done.stderr


def test_wrong_settings_name_their_flag(programs, authority, tmp_path):
    one, other = authority.issue(), authority.issue()
    (tmp_path / "junk").write_text("two secrets\n")
    (tmp_path / "cut").write_text(one.ca.read_text() + one.cert.read_text()[:200])
    lock = ["pkey", "-in", one.key, "-aes128", "-passout", "pass:x", "-out", tmp_path / "locked"]
    subprocess.run([tool("openssl"), *lock], check=True)
    address = f"127.0.0.1:{reserve_port()}"
    for flags, complaint in [
        (f"--proxy={address}", "--proxy: .*http://"),
        (f"--proxy=http://me:secrets@{address}", "--proxy: .*password"),
        (f"--proxy=http://{address} --proxy-ca={one.ca}", "--proxy-ca: .*https://"),
        ("--api-key-file=absent", "--api-key-file: .*absent"),
        ("--api-key-file=junk", "--api-key-file"),
        ("--proxy-ca=junk", "--proxy-ca: .*BEGIN CERTIFICATE"),
        ("--proxy-ca=cut", "--proxy-ca: cut: certificate 2 of the CA is damaged"),
        (f"--tls-cert={one.cert}", "go together"),
        (f"--tls-cert={one.cert} --tls-key={other.key}", "--tls-key: .*does not belong"),
        (f"--tls-cert={one.cert} --tls-key=locked", "--tls-key: .*encrypted"),
        ("--output=yaml", "--output"),
        ("--timeout=0", "--timeout"),
    ]:
        env = {"SCORING_PROXY_URL": f"https://{address}"}
        done = programs.run("scorectl", "health", *flags.split(), env=env, status=2)
        assert re.search(complaint, done.stderr) and "secrets" not in done.stderr
