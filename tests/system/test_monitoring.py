"""The alerts and the dashboard: promtool, the runbooks, and the metrics that really exist."""

import json
import re
import subprocess
from urllib.parse import urlencode

import yaml

from harness import ROOT, fleet, wait_equal, wait_for, web
from harness.chart import CHART, Release, render
from harness.paths import tool
from harness.ports import accepts, reserve_port
from harness.process import Process

RULE_FILES = sorted(CHART.glob("files/*-alerts.yaml"))
RULE_TESTS = sorted(ROOT.glob("tests/alerts/*.yaml"))
GROUPS = [group for file in RULE_FILES for group in yaml.safe_load(file.read_text())["groups"]]
ALERTS = [rule for group in GROUPS for rule in group["rules"]]
DASHBOARD = json.loads((CHART / "files/dashboard.json").read_text())
PANEL_QUERIES = [t["expr"] for panel in DASHBOARD["panels"] for t in panel.get("targets", [])]
WATCHED = {
    "scheduler": {"url": "https://scheduler.example"},
    "monitoring": {part: {"enabled": True} for part in ("serviceMonitor", "alerts", "dashboard")},
}
# Prometheus adds these itself.
TARGET_LABELS = {"job", "namespace"}


def promtool(*args, stdin=None):
    done = subprocess.run(
        [tool("promtool"), *args], input=stdin, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr


def specs(objects, kind):
    return [item["spec"] for item in objects if item["kind"] == kind]


def test_promtool_checks_and_tests_every_alert():
    promtool("check", "rules", "--lint-fatal", *RULE_FILES)
    promtool("test", "rules", *RULE_TESTS)
    outcomes = {
        (case["alertname"], "exp_alerts" in case)
        for file in RULE_TESTS
        for test in yaml.safe_load(file.read_text())["tests"]
        for case in test["alert_rule_test"]
    }
    assert outcomes == {(rule["alert"], fires) for rule in ALERTS for fires in (True, False)}


def test_each_alert_has_a_runbook():
    headings = re.findall(r"(?m)^### (Scoring\w+)$", (ROOT / "docs/operations.md").read_text())
    assert sorted(headings) == sorted(rule["alert"] for rule in ALERTS)
    for rule in ALERTS:
        assert rule["annotations"]["runbook_url"] == f"docs/operations.md#{rule['alert'].lower()}"


def test_the_dashboards_queries_are_valid(tmp_path):
    rules = [
        {"record": f"query_{index}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for index, query in enumerate(PANEL_QUERIES)
    ]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules")


def test_the_chart_carries_the_files_as_they_are():
    objects = render(WATCHED)
    groups = [group for spec in specs(objects, "PrometheusRule") for group in spec["groups"]]
    assert sorted(groups, key=lambda group: group["name"]) == GROUPS
    [dashboard] = [item for item in objects if "grafana_dashboard" in item["metadata"]["labels"]]
    assert json.loads(dashboard["data"]["scoring-proxy.json"]) == DASHBOARD


def test_the_proxy_alone_has_only_its_own_alerts_with_the_sites_runbook():
    alerts = {"enabled": True, "runbookUrl": "https://wiki.example/scoring"}
    values = WATCHED | {"controller": {"enabled": False}, "monitoring": {"alerts": alerts}}
    [spec] = specs(render(values), "PrometheusRule")
    [group] = spec["groups"]
    url = group["rules"][0]["annotations"]["runbook_url"]
    assert url == "https://wiki.example/scoring#scoringproxydown"


def test_the_fleets_clusters_are_told_apart_where_each_target_has_a_cluster(
    start_proxy, cleanup, tmp_path
):
    queries = PANEL_QUERIES + [rule["expr"] for rule in ALERTS]
    by_cluster = [query for query in queries if re.search(r"by \([^)]*\bcluster\b", query)]
    assert by_cluster == [query for query in queries if "exported_cluster" in query]

    capacity = ROOT / "examples/capacity.yaml"
    proxy = start_proxy(upstream=None, capacity_file=capacity)
    target = {"targets": [proxy.admin_address], "labels": {"cluster": "mgmt", "namespace": "a"}}
    job = {"job_name": "scoring-proxy", "scrape_interval": "200ms", "static_configs": [target]}
    (tmp_path / "config").write_text(json.dumps({"scrape_configs": [job]}))
    port = reserve_port()
    flags = [f"--config.file={tmp_path}/config", f"--storage.tsdb.path={tmp_path}/data"]
    prometheus = Process(
        [tool("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}"], tmp_path
    )
    cleanup.callback(prometheus.kill)
    prometheus.wait_until(lambda: accepts(port))
    [load] = [panel["targets"][0] for panel in DASHBOARD["panels"] if panel["title"] == "Load"]
    path = "/api/v1/query?" + urlencode({"query": load["expr"].replace("$namespace", "a")})

    def lines():
        response = web.request(f"127.0.0.1:{port}", "GET", path)
        series = response.json()["data"]["result"] if response.status == 200 else []
        return {each["metric"]["cluster"] for each in series}

    wait_equal(lines, {each["name"] for each in yaml.safe_load(capacity.read_text())["clusters"]})


def scrape_as_the_operator_would(kube, release, monitor):
    """The job of a ServiceMonitor's one target, and its metrics."""
    [endpoint] = monitor["endpoints"]
    selector = ",".join(f"{k}={v}" for k, v in monitor["selector"]["matchLabels"].items())
    [service] = [
        item["metadata"]
        for item in kube.list("Service", release.namespace, labelSelector=selector)
        if endpoint["port"] in [port["name"] for port in item["spec"]["ports"]]
    ]
    address = release.resolve(service["name"], endpoint["port"])
    login = [
        release.entries("Secret", reference["name"])[reference["key"]]
        for reference in map(endpoint["basicAuth"].get, ("username", "password"))
    ]
    assert web.request(address, "GET", "/metrics").status == 401
    metrics = web.Metrics.scrape(address, web.basic_auth(*login))
    return service["labels"][monitor["jobLabel"]], metrics


def check_query(query, scrapes):
    selectors = re.findall(r"(\w+)\{(.*?)\}", query)
    names = re.findall(r"\b(?:scoring_proxy|poolboy_scoring)_\w+|\bup\b", query)
    assert names and names == [name for name, _ in selectors], f"no job in {query}"
    known_labels = set(TARGET_LABELS)
    for name, inside in selectors:
        matchers = dict(re.findall(r'(\w+)[=!]~?"(.*?)"', inside))
        samples = [has for n, has, _ in scrapes[matchers["job"]].samples if n == name]
        assert samples or name == "up", f"{name} is not exported"
        known_labels.update(*samples)
        for label in matchers.keys() - TARGET_LABELS:
            missing = set(matchers[label].split("|")) - {has.get(label) for has in samples}
            assert not missing, f"{name} has no {label} of {missing}"
    grouped = {label for by in re.findall(r"by \((.*?)\)", query) for label in by.split(", ")}
    assert grouped <= known_labels, query


def test_every_metric_and_label_that_is_named_is_exported(kube, programs, scheduler):
    kube.create_all(fleet.sample())
    release = Release(kube, programs)
    release.create("Secret", "scheduler", {"api-key": scheduler.key})
    release.apply(
        {
            "scheduler": {"url": scheduler.url, "secretName": "scheduler"},
            "disruption": {"enabled": True},
        },
        f"--set-file=scheduler.capacity={ROOT}/examples/capacity.yaml",
    )
    release.run("scoring-proxy")
    release.run("scoring-controller")
    wait_for(lambda: fleet.score(kube, "guid-subject"), "scores")

    monitors = specs(render(WATCHED, release.namespace), "ServiceMonitor")

    def scrape():
        """Exposure is worked out up to a second after the scores."""
        found = dict(scrape_as_the_operator_would(kube, release, monitor) for monitor in monitors)
        return "poolboy_scoring_pool_exposure{" in found["scoring-controller"].text and found

    scrapes = wait_for(scrape, "the pools' exposure")
    for metrics in scrapes.values():
        promtool("check", "metrics", stdin=metrics.text)
    for query in [rule["expr"] for rule in ALERTS] + PANEL_QUERIES:
        # A status has a series only once some request has ended with it.
        check_query(re.sub(r'status=~".*?"', 'status="OK"', query), scrapes)
    [_, namespaces] = DASHBOARD["templating"]["list"]
    assert re.search(r"\((\w+),", namespaces["query"])[1] in scrapes["scoring-proxy"].names
