"""Faults that give no error: a blind watch, a blocked log, a stuck worker, a half-written file."""

import contextlib
import ctypes
import dataclasses
import os
import signal
from pathlib import Path

import pytest

from harness import (
    SAMPLE_SCORES,
    fleet,
    holds,
    replace_file,
    reserve_port,
    wait_equal,
    wait_for,
    web,
)
from harness.api_front import ApiFront
from harness.budgets import CONFIG, NAMESPACE, ROLE, budget, filter_flags, pod, protected
from harness.ports import accepts
from harness.programs import flags
from harness.proxy import Proxy

NAMES = list(SAMPLE_SCORES)
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000  # __WALL


def count(proxy, name):
    return proxy.metrics().value(f"scoring_proxy_{name}")


@pytest.fixture
def start_filter(start_proxy):
    def start(kubeconfig, watch_timeout):
        settings = {"kubeconfig": kubeconfig, "watch_timeout": watch_timeout}
        return start_proxy(upstream=None, disruption_config=CONFIG, **settings)

    return start


@pytest.fixture
def filter_front(kube, cleanup, tmp_path):
    front = ApiFront(kube, kube.user(ROLE), tmp_path)
    cleanup.callback(front.kill)
    return front.start()


def start_scored(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    process = controller.start(policy="balanced", watch_timeout="1s", leader_election=False)
    wait_for(lambda: None not in fleet.scores(kube).values(), "the first scores")
    return process


def add_handle(kube, name):
    kube.create(fleet.handle(name, "lab", provisioned="ocpv10"))


def wait_scored(kube, name):
    wait_for(lambda: fleet.score(kube, name), f"a score on {name}")


def test_both_programs_list_again_after_etcd_is_restored(
    kube, controller, front, filter_front, start_filter, tmp_path
):
    """Two see a front answer 502. The third sleeps through it all, and sees only a cut watch."""
    start_scored(kube, controller)
    direct = kube.user(ROLE).kubeconfig
    kube.ensure_namespace(NAMESPACE)
    kube.back_up(tmp_path / "backup")
    kube.skip_revisions(500)
    fronted, asleep = start_filter(filter_front.kubeconfig, "1s"), start_filter(direct, "1h")
    for proxy in (fronted, asleep):
        wait_equal(lambda p=proxy: protected(p, [pod("lost")]), {})
    # Made after their lists, so a proxy that knows of it has a watch open for the restore to cut.
    kube.create(budget("lost", 0))
    add_handle(kube, "guid-lost")
    wait_scored(kube, "guid-lost")
    for proxy in (fronted, asleep):
        wait_equal(lambda p=proxy: protected(p, [pod("lost")]), {"lost": "budget_exhausted"})

    asleep.process.signal(signal.SIGSTOP)
    for each in (front, filter_front):
        each.intercept = lambda *_: (502, {})
    kube.restore(tmp_path / "backup")
    kube.create(budget("new", 0))
    add_handle(kube, "guid-new")
    for each in (front, filter_front):
        each.intercept = lambda *_: None
    asleep.process.signal(signal.SIGCONT)

    pods = [pod("lost"), pod("new")]
    for proxy in (fronted, asleep):
        wait_equal(lambda p=proxy: protected(p, pods), {"new": "budget_exhausted"})
    wait_scored(kube, "guid-new")
    assert count(asleep, "kube_rollbacks_total") == 1


class WithoutEvents:
    """An API client whose watches end on time, and are always empty."""

    def __init__(self, api):
        self._api = api

    def request(self, method, path, *rest):
        response = self._api.request(method, path, *rest)
        return dataclasses.replace(response, body=b"") if "watch=true" in path else response


def test_both_programs_notice_a_watch_that_loses_its_events(
    kube, controller, front, filter_front, start_filter
):
    for each in (front, filter_front):
        each.api = WithoutEvents(each.api)
    proxy = start_filter(filter_front.kubeconfig, "1s")
    wait_equal(lambda: protected(proxy, [pod("new")]), {})
    process = start_scored(kube, controller)
    kube.create(budget("new", 0))
    add_handle(kube, "guid-new")
    wait_equal(lambda: protected(proxy, [pod("new")]), {"new": "budget_exhausted"})
    wait_scored(kube, "guid-new")
    wait_equal(lambda: count(proxy, "kube_blind_watches_total"), 1)
    process.wait_log("changes that the watch had missed.*resourcehandles")


class FullPipe:
    """A full pipe. A program that is started behind `prefix` has it for its stderr."""

    def __init__(self, path):
        os.mkfifo(path)
        self.prefix = ["sh", "-c", 'exec "$@" 2>"$0"', path]
        self.end = open(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0)  # noqa: SIM115
        self.text = b""
        self.fill()

    def fill(self):
        while self.end.write(b"\n" * 4096):
            pass

    def read(self):
        self.text += self.end.read() or b""
        return self.text


@pytest.fixture
def pipe(tmp_path):
    full = FullPipe(tmp_path / "stderr")
    with full.end:
        yield full


@pytest.mark.threads
def test_the_proxy_serves_and_stops_while_nobody_reads_its_log(programs, scheduler, pipe):
    proxy = Proxy(programs, scheduler, access_log=True)
    arguments = flags(**proxy.settings)
    proxy.process = programs.start("scoring-proxy", *arguments, env=proxy.env, prefix=pipe.prefix)
    wait_for(lambda: accepts(int(proxy.admin_address.rpartition(":")[2])), "the admin port")

    def ask_until_lines_are_dropped():
        for _ in range(200):
            assert proxy.evaluate(NAMES, headers={"x-request-id": "x" * 128}).status == 200
        return count(proxy, "log_lines_dropped_total")

    wait_for(ask_until_lines_are_dropped, "dropped lines", timeout=300)
    assert proxy.admin("/healthz").status == 200

    def log_tells_of_the_gap():
        proxy.evaluate(NAMES)
        return b"dropped log lines" in pipe.read()

    wait_for(log_tells_of_the_gap, "a line about the dropped ones")
    assert b"listening" in pipe.text
    pipe.fill()
    assert proxy.process.stop() == 0


def test_the_controller_scores_and_stops_while_nobody_reads_its_log(kube, controller, pipe):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    address = f"127.0.0.1:{reserve_port()}"
    env = {"HEALTH_PROBE_BIND_ADDRESS": "0", "METRICS_BIND_ADDRESS": address}
    options = {"env": env, "prefix": pipe.prefix, "leader_election": False}
    process = controller.spawn(**options)
    wait_scored(kube, "guid-lab-0")
    assert process.stop() == 0

    controller.spawn(**options)
    add_handle(kube, "guid-new")
    wait_scored(kube, "guid-new")
    pipe.end.close()
    dropped = "poolboy_scoring_log_lines_dropped_total"
    wait_for(lambda: web.Metrics.scrape(address).value(dropped), "dropped lines")


@contextlib.contextmanager
def one_worker_halted(process):
    """As a debugger would: a signal cannot stop one thread alone."""
    tasks = Path(f"/proc/{process.pid}/task")
    thread = wait_for(
        lambda: [int(t.name) for t in tasks.iterdir() if (t / "comm").read_text() == "worker\n"]
    )[0]
    libc = ctypes.CDLL(None, use_errno=True)
    for request in (PTRACE_SEIZE, PTRACE_INTERRUPT):
        assert libc.ptrace(request, thread, None, None) == 0, os.strerror(ctypes.get_errno())
    os.waitpid(thread, WAIT_FOR_THREADS)
    try:
        yield thread
    finally:
        libc.ptrace(PTRACE_DETACH, thread, None, None)


@pytest.mark.threads
def test_the_probes_fail_while_a_worker_is_stuck(proxy):
    assert proxy.admin("/healthz").status == 200
    with one_worker_halted(proxy.process):
        wait_equal(lambda: proxy.admin("/healthz").status, 503)
        assert proxy.admin("/readyz").text == "a worker is stuck\n"
        proxy.process.wait_log("a worker is stuck")
    wait_equal(lambda: proxy.admin("/healthz").status, 200)


def test_the_probes_fail_while_the_extender_is_stuck(kube, start_proxy):
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    with one_worker_halted(proxy.process):  # the extender's starts first
        wait_equal(lambda: proxy.admin("/healthz").status, 503)


@pytest.mark.threads
def test_a_stuck_worker_does_not_keep_the_proxy_from_ending(start_proxy):
    proxy = start_proxy(shutdown_timeout="1s")
    with one_worker_halted(proxy.process) as thread:
        proxy.process.signal(signal.SIGTERM)
        # The process cannot end until its debugger has collected the thread.
        wait_for(lambda: os.waitpid(thread, WAIT_FOR_THREADS | os.WNOHANG)[0], "the thread's end")
    assert proxy.process.wait() == 1


def capacity_entry(name):
    sizes = "cpu: {capacity: 10, used: 1}, memory: {capacity: 10Gi, used: 1Gi}"
    return f"- {{name: {name}, {sizes}}}\n"


def test_a_new_file_is_not_loaded_while_its_writer_pauses(start_proxy, tmp_path):
    file = replace_file(tmp_path / "capacity", "clusters:\n" + capacity_entry("old"))
    proxy = start_proxy(upstream=None, capacity_file=file)
    with (tmp_path / "new").open("w", buffering=1) as writer:
        writer.write("clusters:\n" + capacity_entry("half"))
        # As if it were created under this name, but with no moment at which it is missing.
        (tmp_path / "new").rename(file)
        proxy.process.wait_log("being written in place")
        assert "reloaded" not in proxy.log


def test_a_file_is_not_loaded_while_it_is_being_rewritten(start_proxy, tmp_path):
    names = [f"c{number}" for number in range(10)]
    file = replace_file(tmp_path / "capacity", "clusters:\n" + "".join(map(capacity_entry, names)))
    proxy = start_proxy(upstream=None, capacity_file=file, cache_ttl="100ms")

    def ranked():
        return set(proxy.evaluate([*names, "added"]).scores())

    with file.open("w", buffering=1) as writer:
        writer.write("clusters:\n")
        for name in names:
            writer.write(capacity_entry(name))
            holds(lambda: ranked() == set(names), 0.5, "the old fleet")
        writer.write(capacity_entry("added"))
    wait_equal(lambda: count(proxy, "files_changing"), 1)
    wait_equal(ranked, {*names, "added"})
    assert count(proxy, "files_changing") == 0

    waits = proxy.log.count("being written in place")
    replace_file(file, "clusters: [")
    wait_equal(lambda: count(proxy, "files_rejected"), 1)
    replace_file(file, "clusters:\n" + capacity_entry("c0"))
    wait_equal(ranked, {"c0"})
    assert count(proxy, "files_rejected") == 0
    assert proxy.log.count("being written in place") == waits, "a rename waits for nothing"
