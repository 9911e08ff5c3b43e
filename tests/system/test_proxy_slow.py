"""The proxy in front of a scheduler that is slow, or that is wrong about some requests only."""

import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import SAMPLE_SCORES, holds, wait_equal, wait_for
from harness.rpc import candidates, pb
from harness.scheduler import Reply

NAMES = list(SAMPLE_SCORES)
CONTROLLERS = "/api/v1/evaluate/controllers"
TIMED_OUT = grpc.StatusCode.DEADLINE_EXCEEDED.value[0]


def metric(proxy, name, **labels):
    return proxy.metrics().value(f"scoring_proxy_{name}", **labels)


@pytest.mark.threads
def test_every_set_gets_its_turn_and_the_queue_is_not_the_schedulers_failure(
    start_proxy, scheduler
):
    """The sets need 6 s in all, and their caller waits for 4."""
    proxy = start_proxy(scheduler_concurrency=1, scheduler_timeout="4s", cache_ttl="1h")
    scheduler.delay = 0.5
    names = [str(i) for i in range(12)]
    requests = [{"candidates": candidates([name])} for name in names]
    results = proxy.grpc.BatchEvaluate(requests=requests).results
    late = [result for result in results if result.error.code == TIMED_OUT]
    assert len(late) >= 4

    wait_equal(lambda: metric(proxy, "cache_entries"), 12)
    results = proxy.grpc.BatchEvaluate(requests=requests).results
    assert {result.response.cache.state for result in results} == {pb.CACHE_STATE_HIT}
    assert sorted(call.names[0] for call in scheduler.calls) == sorted(names)
    assert metric(proxy, "scheduler_calls_total", result="ok") == 12
    assert metric(proxy, "scheduler_caller_timeouts_total") == len(late)
    assert "scheduler call failed" not in proxy.log


def test_the_wait_of_the_oldest_queued_call_shows(start_proxy, scheduler):
    proxy = start_proxy(scheduler_concurrency=1)
    scheduler.stall()
    calls = [proxy.grpc.Evaluate.future(candidates=candidates([name])) for name in "ab"]
    wait_for(lambda: metric(proxy, "scheduler_queue_wait_seconds") > 0.2, "the wait to show")
    scheduler.release()
    assert [call.result().excluded[0].name for call in calls] == ["a", "b"]
    wait_equal(lambda: metric(proxy, "scheduler_queue_wait_seconds"), 0)


def test_an_absurd_score_is_logged_and_counted(proxy, scheduler):
    scheduler.set_scores({"ocpv05": 150, "ocpv06": -4, "ocpv10": 1e300})
    proxy.evaluate(["ocpv05", "ocpv06"]).scores()
    assert metric(proxy, "scheduler_absurd_answers_total") == 0
    proxy.evaluate(NAMES).scores()
    proxy.process.wait_log("absurd score.*ocpv10")
    assert metric(proxy, "scheduler_absurd_answers_total") == 1


def test_a_failing_controllers_request_holds_back_only_itself(proxy, scheduler):
    scheduler.respond(lambda call: Reply(500) if "bad" in call.json() else None)
    for i in range(3):
        wait_equal(lambda: proxy.http("POST", CONTROLLERS, {"bad": 1}).status, 503)
        assert proxy.http("POST", CONTROLLERS, {"good": i}).json()["request"] == {"good": i}


def test_the_controllers_route_outwaits_the_timeout_for_rankings(start_proxy, scheduler):
    proxy = start_proxy(scheduler_timeout="100ms")
    scheduler.delay = 0.5
    assert proxy.http("POST", CONTROLLERS, {}).status == 200
    assert proxy.evaluate(NAMES).status == 504


def test_the_controllers_route_has_its_own_timeout(start_proxy, scheduler):
    proxy = start_proxy(controllers_timeout="100ms", scheduler_timeout="1h")
    scheduler.stall()
    assert proxy.http("POST", CONTROLLERS, {}).status == 504


def test_slow_controllers_requests_leave_a_slot_for_rankings(start_proxy, scheduler, cleanup):
    proxy = start_proxy(scheduler_concurrency=3, controllers_timeout="1h")
    may_answer = threading.Event()

    def hold(call):
        if call.path == CONTROLLERS:
            may_answer.wait()

    scheduler.respond(hold)
    pool = cleanup.enter_context(ThreadPoolExecutor(5))
    cleanup.callback(may_answer.set)
    calls = [pool.submit(proxy.http, "POST", CONTROLLERS, {"n": i}) for i in range(5)]
    wait_equal(lambda: metric(proxy, "scheduler_queued_calls"), 3)
    assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES
    may_answer.set()
    assert [call.result().status for call in calls] == [200] * 5


def test_a_forwarded_call_that_starts_late_is_not_cut_short(start_proxy, scheduler):
    """The second call starts 2 s into its caller's 4 s, and is answered after they run out."""
    proxy = start_proxy(scheduler_concurrency=1, controllers_timeout="4s")
    scheduler.stall()
    first = proxy.grpc.Evaluate.future(candidates=candidates(NAMES))
    scheduler.wait_calls(1)
    may_answer = threading.Event()
    scheduler.respond(lambda _: None if may_answer.wait() else Reply(500))
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(proxy.http, "POST", CONTROLLERS, {})
        wait_equal(lambda: metric(proxy, "scheduler_queued_calls"), 1)
        holds(lambda: not second.done(), 2, "waiting in the queue")
        scheduler.release()
        first.result()
        assert second.result().status == 504
    may_answer.set()
    wait_equal(lambda: metric(proxy, "scheduler_active_calls"), 0)
    assert metric(proxy, "scheduler_calls_total", result="timeout") == 0
