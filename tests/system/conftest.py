"""The fixtures of the system tests, and the rule that CI skips nothing."""

import contextlib
import os

import pytest

from harness.api_front import ApiFront
from harness.browser import Browser
from harness.controller import Controller
from harness.kube import Cluster
from harness.paths import MissingToolError
from harness.pki import Authority
from harness.programs import Programs
from harness.proxy import Proxy
from harness.relay import Relay
from harness.scheduler import Scheduler

IN_CI = os.environ.get("CI") == "true"


@pytest.fixture
def cleanup():
    """An ExitStack that unwinds after the test."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def programs(tmp_path):
    """Runs our programs. The test fails if one ends uncleanly or has a sanitizer report."""
    with contextlib.closing(Programs(tmp_path)) as runner:
        yield runner


@pytest.fixture
def browser(tmp_path):
    with contextlib.closing(Browser(tmp_path)) as chromium:
        yield chromium


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def start_scheduler(cleanup):
    """Takes the arguments of Scheduler."""

    def start(**options):
        scheduler = Scheduler(**options)
        cleanup.callback(scheduler.kill)
        return scheduler.start()

    return start


@pytest.fixture
def scheduler(start_scheduler):
    return start_scheduler()


@pytest.fixture
def start_proxy(programs, scheduler):
    """Takes the arguments of Proxy. `upstream` is another scheduler, or None for none."""
    proxies = []

    def start(*args, upstream=scheduler, prefix=(), **options):
        proxies.append(Proxy(programs, upstream, *args, **options))
        return proxies[-1].start(prefix)

    yield start
    scheduler.release()
    for proxy in proxies:
        proxy.close_channels()


@pytest.fixture
def proxy(start_proxy):
    return start_proxy()


@pytest.fixture
def start_relay(cleanup):
    """Takes the port to relay to, and the kind of relay."""

    def start(port, kind=Relay):
        relay = kind(port)
        cleanup.callback(relay.kill)
        return relay.start()

    return start


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """One API server for the whole run. Tests use `kube`."""
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("kube"))) as servers:
        yield servers.open()


@pytest.fixture
def kube(cluster):
    """The API server, with no pools, handles, subjects, pods, budgets, nodes or leases."""
    cluster.reset()
    return cluster


@pytest.fixture
def controller(programs, kube, start_proxy):
    """It asks `controller.proxy`, whose answers are fresh for 200 ms and never served stale."""
    proxy = start_proxy(cache_ttl="200ms", stale_while_revalidate=0, stale_if_error=0)
    return Controller(programs, kube, proxy)


def _refuse_skip_in_ci(report):
    if IN_CI and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"CI may skip no test: {report.longrepr}"
        vars(report).pop("wasxfail", None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(MissingToolError):
        report.outcome = "skipped"
        report.longrepr = (__file__, 1, str(call.excinfo.value))
    _refuse_skip_in_ci(report)
    if report.failed and (runner := getattr(item, "funcargs", {}).get("programs")):
        for process in runner.processes[-8:]:
            report.sections.append((" ".join(process.command), process.stderr[-6000:]))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    _refuse_skip_in_ci((yield).get_result())


@pytest.fixture(params=["exact", "balanced"])
def each_policy(request, controller):
    """Runs a test once with `controller` under each policy."""
    controller.env["SCORING_POLICY"] = request.param
    return request.param


@pytest.fixture
def front(kube, controller, cleanup, tmp_path):
    """Puts an ApiFront between `controller` and the API server."""
    front = ApiFront(kube, controller.user, tmp_path)
    cleanup.callback(front.kill)
    controller.env["KUBECONFIG"] = front.kubeconfig
    return front.start()
