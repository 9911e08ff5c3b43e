"""libscoring against the real proxy. test_scorectl.py covers the calls that scorectl makes."""

import pytest

from harness import holds
from harness.library import Cause, Driver, ok
from harness.pki import Authority
from harness.proxy import KEY

PAIR = ok(ocpv06=73.69, ocpv05=65.58)
ONE = ok(ocpv05=65.58)


def test_each_set_of_a_batch_has_its_own_outcome(programs, proxy):
    first, bad, last = Driver(programs, proxy.url, "batch ocpv05,ocpv06//ocpv05").finish()
    assert (first, last) == (PAIR, ONE)
    assert bad[:2] == ("INVALID_ARGUMENT", Cause.PROXY)


def test_merging_ranks_the_union(programs, proxy, scheduler):
    scheduler.set_free({"a": 10, "b": 5})
    results = Driver(programs, proxy.url, "batch a/b merge a/b").finish()
    assert results == [ok(a=80), ok(b=80), ok(a=80), ok(b=40)]


def test_the_key_can_be_changed_and_a_bad_one_changes_nothing(programs, proxy):
    steps = f"rank ocpv05 key {KEY} rank ocpv05 key né rank ocpv05"
    refused, after, bad_key, still = Driver(programs, proxy.url, steps, key="old").finish()
    assert refused[:2] == ("UNAUTHENTICATED", Cause.PROXY)
    assert bad_key.cause == Cause.ARGUMENT and "né" not in bad_key.message
    assert after == still == ONE


def test_an_early_refusal_leaves_the_connection_usable(programs, proxy, start_relay):
    relay = start_relay(proxy.port)
    refused, after = Driver(
        programs, f"http://{relay.address}", "long 9000000 rank ocpv05"
    ).finish()
    assert refused[:2] == ("RESOURCE_EXHAUSTED", Cause.PROXY)
    assert after == ONE and relay.accepted == 1


def test_a_hundred_watches_and_a_batch_share_one_connection(
    programs, start_proxy, scheduler, start_relay
):
    relay = start_relay(start_proxy(cache_ttl="300ms").port)
    steps = "watches 100 await 100 batch ocpv05,ocpv06 await 201"
    driver = Driver(programs, f"http://{relay.address}", steps)
    driver.wait_results(101)
    scheduler.set_scores({"ocpv05": 1, "ocpv06": 2})
    assert driver.finish() == [PAIR] * 101 + [ok(ocpv06=2, ocpv05=1)] * 100
    assert relay.accepted == 1


@pytest.mark.threads
def test_watches_past_the_stream_limit_starve_no_call(programs, proxy):
    url = f"http://localhost:{proxy.port}"
    results = Driver(programs, url, "watches 300 await 300 ranks 1000 await 1300").finish()
    assert results == [PAIR] * 1300


def test_pings_keep_a_quiet_watch_and_find_a_dead_one(programs, proxy, start_relay):
    relay = start_relay(proxy.port)
    steps = "watches 1 await 2 rank ocpv05"
    driver = Driver(programs, f"http://{relay.address}", steps, keepalive_ms=6000)
    driver.wait_results(1)
    spent = driver.process.cpu_seconds()
    holds(lambda: len(driver.results()) == 1, 13, "the watch")
    assert driver.process.cpu_seconds() - spent < 0.5, "it spins"
    relay.silence()
    _, dead, after = driver.finish()
    assert dead.cause == Cause.LOST and "PING" in dead.message
    assert after == ONE


def test_new_authorities_apply_to_new_calls(programs, start_proxy, authority, tmp_path):
    proxy = start_proxy(tls=authority.issue())
    pems = {"ca_pem": authority.cert.read_text(), "other": Authority(tmp_path).cert.read_text()}
    steps = "rank ocpv05 ca JUNK rank ocpv05 ca OTHER rank ocpv05 ca CA_PEM rank ocpv05"
    first, junk, kept, refused, back = Driver(programs, proxy.url, steps, junk="x", **pems).finish()
    assert first == kept == back == ONE
    assert (junk.cause, refused.cause) == (Cause.ARGUMENT, Cause.TLS)


def test_tls_raises_no_signal_on_a_closed_connection(programs, start_proxy, authority, tmp_path):
    proxy = start_proxy(tls=authority.issue())
    steps = "watches 9 await 9 pause go cancel 8 await 10"
    driver = Driver(programs, proxy.url, steps, ca_pem=authority.cert.read_text())
    driver.wait_results(9)
    proxy.kill()
    (tmp_path / "go").touch()
    assert driver.finish()[-1].cause == Cause.LOST
