"""Drain and Undrain on one proxy with no --state. test_state.py has them shared and stored."""

import json
from datetime import datetime, timedelta

import grpc
import pytest

from harness import ROOT, replace_file, rpc, wait_equal
from harness.proxy import ADMIN_KEY, KEY
from harness.state import clusters, drain, drains, undrain

PAIR = ["ocpv05", "ocpv06"]


@pytest.fixture
def proxy(start_proxy):
    """It knows ocpv05 and ocpv06."""
    proxy = start_proxy()
    proxy.evaluate([*PAIR, "cluster-tenant"])
    return proxy


@pytest.mark.threads
def test_a_drain_is_in_force_when_it_is_answered(proxy):
    answer = drain(proxy, "ocpv06", reason="upgrade").json()
    assert list(proxy.evaluate(PAIR).scores()) == ["ocpv05"]
    assert answer["cluster"] == "ocpv06"
    assert answer["drain"].keys() == {"reason", "by", "since"}
    assert (answer["drain"]["reason"], answer["drain"]["by"]) == ("upgrade", "operator")
    assert (answer["persistent"], answer["warning"]) == (True, "")
    assert clusters(proxy)["ocpv06"]["drain"] == answer["drain"]
    proxy.process.wait_log(r"a cluster is drained.*cluster=ocpv06 by=operator reason=upgrade")

    assert undrain(proxy, "ocpv06").json()["removed"]
    assert list(proxy.evaluate(PAIR).scores()) == ["ocpv06", "ocpv05"]
    proxy.process.wait_log(r"a cluster was undrained.*cluster=ocpv06 by=operator")
    assert not undrain(proxy, "ocpv06").json()["removed"]


def test_draining_again_replaces_the_reason_and_the_end(proxy):
    admin = proxy.stub(ADMIN_KEY)
    first = admin.Drain(cluster="ocpv06", reason="upgrade", duration="2h").drain
    assert first.until.ToDatetime() - first.since.ToDatetime() == timedelta(hours=2)
    second = admin.Drain(cluster="ocpv06", reason="it went badly").drain
    assert (second.since, second.HasField("until")) == (first.since, False)
    assert drains(proxy) == {"ocpv06": "it went badly"}
    assert 'nearest drained name is "ocpv06"' in admin.Undrain(cluster="ocpv6").warning
    assert admin.Undrain(cluster="ocpv06").removed


def test_a_drain_ends_by_itself(proxy):
    until = drain(proxy, "ocpv06", duration="500ms").json()["drain"]["until"]
    wait_equal(lambda: list(proxy.evaluate(PAIR).scores()), ["ocpv06", "ocpv05"])
    end = datetime.fromisoformat(until)
    assert datetime.now(end.tzinfo) >= end


def test_an_unknown_name_is_refused_with_the_nearest(proxy):
    refusal = drain(proxy, "ocpv6")
    assert refusal.status == 404
    assert 'the nearest is "ocpv06"' in refusal.json()["detail"]
    error = rpc.failure(proxy.stub(ADMIN_KEY).Drain, cluster="cluster-tenant")
    assert error.code() == grpc.StatusCode.NOT_FOUND
    assert drains(proxy) == {}

    assert drain(proxy, "ocpv6", force=True).status == 200
    assert drain(proxy, "ocpv6", reason="again").status == 200
    assert 'the nearest is "ocpv06"' in drain(proxy, "OCPV6").json()["detail"]


def test_a_capacity_file_makes_its_clusters_known(start_proxy):
    proxy = start_proxy(upstream=None, capacity_file=ROOT / "examples/capacity.yaml")
    assert drain(proxy, "ocpv09").status == 200
    assert 'the nearest is "ocpv08"' in drain(proxy, "ocpv8").json()["detail"]


def test_bad_requests_change_nothing(proxy):
    for body, cause in [
        ({"duration": "2 hours"}, "duration"),
        ({"duration": "-1h"}, "duration"),
        ({"duration": "0"}, "above 0"),
        ({"reason": "x" * 513}, "512 bytes"),
        ({"until": "tomorrow"}, "until"),
    ]:
        refusal = drain(proxy, "ocpv06", **body)
        assert refusal.status == 400, body
        assert cause in refusal.json()["detail"]
    assert drain(proxy, "x" * 254, force=True).status == 400
    error = rpc.failure(proxy.stub(ADMIN_KEY).Undrain)
    assert error.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert drain(proxy, "ocpv06", key=KEY).status == 403
    assert undrain(proxy, "ocpv06", key=None).status == 401
    assert drains(proxy) == {}


def test_a_reason_stays_text(start_proxy):
    proxy = start_proxy(log_format="json")
    reason = 'two\nlines "<script>é'
    assert drain(proxy, "a/b c", reason=reason, force=True).status == 200
    assert drains(proxy) == {"a/b c": reason}
    line = proxy.process.wait_log(r".*a cluster is drained.*\n")[0]
    assert json.loads(line)["reason"] == reason
    assert "<script>é" not in proxy.admin("/").text


def test_the_overrides_file_works_beside_the_command(start_proxy, tmp_path):
    overrides = replace_file(tmp_path / "overrides.yaml", "drain: [ocpv05, ocpv6]\n")
    proxy = start_proxy(overrides_file=overrides)
    proxy.evaluate(PAIR)
    proxy.process.wait_log(r"drains an unknown cluster.*cluster=ocpv6 nearest=ocpv06")
    assert proxy.log.count("drains an unknown cluster") == 1

    drain(proxy, "ocpv05", reason="upgrade")
    drain(proxy, "ocpv06", reason="storage")
    assert drains(proxy) == {"ocpv05": "upgrade", "ocpv06": "storage", "ocpv6": ""}
    assert "overrides file still drains it" in undrain(proxy, "ocpv05").json()["warning"]
    assert proxy.evaluate(PAIR).scores() == {}

    replace_file(overrides, "drain: []\n")
    wait_equal(lambda: drains(proxy), {"ocpv06": "storage"})
