"""The other tests rely on the harness to notice faults, so it is shown here that it does."""

import json
import os
import socket
import subprocess
import sys

import pytest

from harness import ROOT, SAMPLE_SCORES, Volume, fleet, wait_for, web
from harness.kube_api import Api, ApiError, path_of
from harness.kube_user import POOLBOY_GROUP, rule
from harness.pki import client_context
from harness.programs import Programs
from harness.rpc import candidates


def ask(scheduler, names, address=None, key=None):
    return web.request(
        address or scheduler.address,
        "POST",
        "/api/v1/evaluate/clusters",
        {"candidates": candidates(names)},
        {"X-API-Key": key or scheduler.key},
        scheduler.tls and client_context(scheduler.tls.ca),
    )


@pytest.mark.parametrize(
    "script", ["echo '==1==ERROR: LeakSanitizer: detected memory leaks' >&2", "kill -SEGV $$"]
)
def test_a_report_or_a_crash_fails_the_test(tmp_path, script):
    runner = Programs(tmp_path)
    runner.run("/bin/sh", "-c", script)
    with pytest.raises(AssertionError):
        runner.close()


def test_a_program_that_dies_of_sigterm_fails_the_test(tmp_path):
    runner = Programs(tmp_path)
    runner.start("/bin/sleep", "60")
    with pytest.raises(AssertionError, match="exited with -15"):
        runner.close()


@pytest.mark.parametrize(
    ("ci", "status", "outcome"), [("", 0, "1 skipped"), ("true", 1, "1 failed")]
)
def test_a_missing_tool_is_a_skip_except_in_ci(tmp_path, ci, status, outcome):
    test = "from harness.paths import tool\ndef test_it(): tool('no-such-tool')"
    (tmp_path / "test_it.py").write_text(test)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-rs", "-p", "conftest", tmp_path],
        env=os.environ | {"CI": ci, "PYTHONPATH": str(ROOT / "tests/system")},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == status
    assert outcome in done.stdout
    assert "no-such-tool not found" in done.stdout


def test_the_scheduler_scores_relative_to_the_set(start_scheduler, authority):
    scheduler = start_scheduler(tls=authority.issue())
    assert ask(scheduler, [*SAMPLE_SCORES, "unknown"]).scores() == SAMPLE_SCORES
    scheduler.set_free({"full": 10, "empty": 40})
    assert ask(scheduler, ["full"]).scores() == {"full": 80}
    assert ask(scheduler, ["full", "empty"]).scores() == {"empty": 80, "full": 20}
    assert ask(scheduler, ["full"], key="wrong").status == 401
    assert scheduler.count == 4


def test_the_scheduler_comes_back_on_its_port(scheduler):
    scheduler.kill()
    with pytest.raises(ConnectionRefusedError):
        ask(scheduler, ["ocpv06"])
    scheduler.start()
    assert ask(scheduler, ["ocpv06"]).status == 200


def test_the_relay_holds_and_silences(scheduler, start_relay):
    relay = start_relay(scheduler.port)
    post = b"POST / HTTP/1.1\r\n\r\n"
    with socket.create_connection(("127.0.0.1", relay.port)) as connection:
        relay.hold()
        connection.sendall(post)
        wait_for(lambda: relay.held)
        assert scheduler.count == 0
        relay.release()
        assert connection.recv(4096).startswith(b"HTTP/1.1 401")
        relay.silence()
        connection.sendall(post)
        assert ask(scheduler, ["ocpv06"], relay.address).status == 200
        assert scheduler.count == 2


def test_a_volume_changes_behind_the_same_link(tmp_path):
    volume = Volume(tmp_path / "secret", {"key": "old"})
    link = (volume / "key").lstat().st_ino
    volume.swap({"key": "new"})
    assert (volume / "key").read_text() == "new"
    assert (volume / "key").lstat().st_ino == link


def test_a_user_is_limited_and_its_writes_are_counted(kube):
    kube.create_all(fleet.sample())
    user = kube.user([rule(POOLBOY_GROUP, "resourcehandles", "patch")])
    api = Api(kube.address, client_context(kube.ca), user.token)
    fleet.bind(api, "guid-cached")
    with pytest.raises(ApiError, match="403"):
        api.list("ResourcePool")
    assert [write.name for write in user.writes()] == ["guid-cached"]
    assert fleet.scores(kube).keys() == fleet.SAMPLE_AFTER.keys()
    kube.reset()
    assert fleet.scores(kube) == {}


def test_compaction_and_a_restart_expire_a_watch(kube):
    version = kube.create(fleet.pool("lab"))["metadata"]["resourceVersion"]
    kube.compact()
    kube.restart()
    path = f"{path_of('ResourcePool')}?watch=1&resourceVersion={version}"
    answer = wait_for(lambda: (reply := kube.request("GET", path)).status == 200 and reply)
    assert json.loads(answer.body)["object"]["code"] == 410
