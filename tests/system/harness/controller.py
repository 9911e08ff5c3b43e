"""Runs scoring-controller under the roles that its manual shows."""

import re

import yaml

from . import web
from .paths import ROOT
from .programs import flags

LEASE_NAMESPACE = "default"
LEASE_NAME = "poolboy-scoring"
# Settings for a Lease that cannot lapse during a test, however loaded the machine.
LONG_LEASE = {
    "leader_election_lease_duration": "10m",
    "leader_election_renew_deadline": "5m",
    "leader_election_retry_period": "100ms",
}


def documented_roles(events=False):
    """The rules in docs/run-the-controller.md, as {"ClusterRole": [...], "Role": [...]}."""
    manual = (ROOT / "docs/run-the-controller.md").read_text()
    needed, optional = re.findall(r"```yaml\n(.*?)```", manual.partition("## RBAC")[2], re.DOTALL)
    roles = {role["kind"]: role["rules"] for role in yaml.safe_load_all(needed)}
    roles["ClusterRole"] += yaml.safe_load(optional) if events else []
    return roles


class Controller:
    """One service account's runs of the controller. `user` has its requests and writes.

    In each method, keywords become flags (write_rate=5) and `env` adds variables. The `policy` is
    exact, whose scores a test can predict; None leaves it to the program's default.
    """

    def __init__(self, programs, kube, proxy, roles=None, policy="exact"):
        roles = roles or documented_roles()
        self.user = kube.user(roles["ClusterRole"], {LEASE_NAMESPACE: roles["Role"]})
        self.env = {"KUBECONFIG": self.user.kubeconfig, "SCORE_TIMEOUT": "1m", **proxy.client_env}
        self.env["SCORING_POLICY"] = policy
        self.proxy = proxy
        self._programs = programs

    def gives(self, score, ranked):
        """Whether a handle may have this score, if the scheduler gives its cluster `ranked`."""
        return score == ranked if self.env["SCORING_POLICY"] == "exact" else (score or 0) > 0

    def spawn(self, *args, env=None, prefix=(), stdin=None, **settings):
        return self._programs.start(
            "scoring-controller",
            *args,
            *flags(**settings),
            env=self.env | (env or {}),
            prefix=prefix,
            stdin=stdin,
        )

    def run(self, *args, status=0, **options):
        """Runs a command to its end."""
        process = self.spawn(*args, **options)
        assert process.wait() == status, process.stdout + process.stderr
        return process

    def start(self, *args, env=None, **settings):
        """Starts it with no command, and its listeners on free ports."""
        listeners = {
            "HEALTH_PROBE_BIND_ADDRESS": "127.0.0.1:0",
            "METRICS_BIND_ADDRESS": "127.0.0.1:0",
        }
        process = self.spawn(*args, env=listeners | (env or {}), **settings)
        process.wait_log("starting")
        return process


def metric(process, name, **labels):
    """The value of poolboy_scoring_`name` in a running controller."""
    return web.Metrics.scrape(process.address("metrics")).value(f"poolboy_scoring_{name}", **labels)
