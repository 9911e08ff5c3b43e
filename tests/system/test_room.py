"""Place, on clusters whose nodes a real Prometheus describes."""

import contextlib
import json

import pytest

from harness.files import replace_file
from harness.prometheus import GI, Monitored, Node, Pod, Prometheus
from harness.wait import wait_for

GPU = "nvidia.com/gpu"


def monitored(*groups, waiting=()):
    """A group is (how many nodes, cores of each, cores requested on each[, more of Node])."""
    nodes, pods = [], list(waiting)
    for count, cores, requested, *more in groups:
        options = dict(*more)
        taken = options.pop("taken", {})
        for _ in range(count):
            nodes.append(Node(f"n{len(nodes)}", cores, 256 * GI, **options))
            pods.append(Pod(f"p{len(nodes)}", nodes[-1].name, requested, GI, devices=taken))
    return Monitored(nodes, pods, lacks=("node_",))


INFRA = {"taints": {"infra": "NoSchedule"}}
GPUS = {"devices": {GPU: 4}}
CLUSTERS = {
    "roomy": monitored((4, 64, 52)),
    "infra": monitored((2, 16, 15), (3, 16, 0.1, INFRA)),
    "cordoned": monitored((6, 100, 61), (4, 100, 80, {"cordoned": True})),
    "typo": monitored((2, 16, 4), waiting=[Pod("typo", "", 500, GI, "Pending")]),
    "waiting": monitored((2, 16, 4), waiting=[Pod("next", "", 12, GI, "Pending")]),
    "crumbs": monitored((24, 8, 4)),
    "no-slots": monitored((4, 64, 1, {"slots": 1})),
    "gpus-taken": monitored(
        (1, 100, 10, GPUS | {"taken": {GPU: 4}}),
        waiting=[Pod("queued", "", 1, GI, "Pending", {GPU: 1})],
    ),
    "gpus-only": monitored((2, 32, 1, GPUS | {"taints": {GPU: "NoSchedule"}})),
    "autoscaled": monitored((1, 16, 12)),
    "small": monitored((1, 32, 1)),
}
WRITTEN = [
    {"name": "autoscaled", "cpu": {"capacity": 400}},
    {
        "name": "written",
        "cpu": {"capacity": 100, "used": 90},
        "memory": {"capacity": "1Ti", "used": 0},
        "resources": {"vms": {"capacity": 10, "used": 11}},
    },
]


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    server = Prometheus(tmp_path_factory.mktemp("prometheus"), replicas="a", rules=False)
    with contextlib.closing(server):
        server.show(CLUSTERS)
        yield server


@pytest.fixture
def ask(start_proxy, prometheus, tmp_path):
    """Places on the clusters named, and gives the answer or the error."""
    file = {"prometheus": {"url": prometheus.url, "preset": "kube-prometheus"}, "clusters": WRITTEN}
    capacity = replace_file(tmp_path / "capacity.json", json.dumps(file))
    proxy = start_proxy(upstream=None, capacity_file=capacity)
    wait_for(lambda: len(proxy.grpc.ListClusters().clusters) == len(CLUSTERS) + 1)

    def ask(names, cpu, more=(), **fields):
        candidates = [{"name": name} for name in names.split()]
        body = {"resources": {"cpu": cpu} | dict(more), "candidates": candidates, "dry_run": True}
        answer = proxy.http("POST", "/api/v1/placements", body | fields)
        assert answer.status in (200, 409), answer
        return answer.json()

    return ask


def reason(answer):
    [rejected] = answer["rejected"]
    return rejected["reason"]


def test_only_nodes_that_the_work_can_use_count(ask):
    assert reason(ask("infra", 8)) == "cpu would reach 119%, over its limit of 100%"
    assert ask("infra", 8, tolerations=["infra"], parts=1)["fits_node"]
    assert ask("cordoned", 6 * 39, parts=6)["fits_node"]
    assert "do not have room for all of the parts" in reason(ask("cordoned", 7 * 20, parts=7))


def test_a_waiting_pod_takes_room_only_if_it_can_fit(ask):
    assert ask("typo", 24, parts=2)["cluster"] == "typo"
    assert "cluster" not in ask("waiting", 24, parts=2)
    assert ask("waiting", 12, parts=1)["cluster"] == "waiting"


def test_free_room_in_small_pieces_comes_last_and_is_refused_only_with_parts(ask):
    answer = ask("crumbs roomy", 8)
    assert (answer["cluster"], answer["alternatives"]) == ("roomy", ["crumbs"])
    assert answer["fits_node"] is True
    assert ask("crumbs", 8)["fits_node"] is False
    assert reason(ask("crumbs", 8, parts=1)) == "no node has room for the work"
    assert ask("crumbs roomy", 8, parts=2)["cluster"] == "crumbs"
    assert "free pod slot" in reason(ask("no-slots roomy", 1))


def test_a_burst_sees_the_nodes_fill(ask):
    answers = [ask("roomy", 7, parts=1, dry_run=False) for _ in range(5)]
    assert [answer.get("cluster") for answer in answers] == [*4 * ["roomy"], None]
    assert ask("roomy", 20, parts=4)["fits_node"]


def test_a_resource_matters_only_to_work_that_asks_for_it(ask):
    assert ask("gpus-taken roomy", 4)["cluster"] == "gpus-taken"
    assert "nvidia_com_gpu would reach" in reason(ask("gpus-taken", 4, {GPU: 1}))
    assert ask("written", 4)["cluster"] == "written"
    assert "vms would reach" in reason(ask("written", 4, {"vms": 1}))


def test_asking_for_a_device_in_either_spelling_tolerates_its_taint(ask):
    assert "no capacity left" in reason(ask("gpus-only", 1))
    for name in (GPU, "nvidia_com_gpu"):
        assert ask("gpus-only", 8, {name: 4}, parts=1, dry_run=False)["fits_node"]
    assert "cluster" not in ask("gpus-only", 8, {GPU: 1})


def test_an_autoscaled_cluster_takes_what_a_new_node_would_hold(ask):
    assert ask("autoscaled", 16 * 24, {"memory": "2Ti"}, parts=24)["fits_node"]
    assert "cluster" not in ask("autoscaled", 17, parts=1)
    assert "cluster" not in ask("autoscaled", 9 * 25, parts=25)


def test_where_nodes_are_not_known_totals_serve_and_the_answer_shows_it(ask):
    answer = ask("written", 10, {"memory": "1395864371200m"}, parts=1)
    assert answer["cluster"] == "written"
    assert "fits_node" not in answer


def test_most_copies_goes_by_what_the_nodes_could_take(ask):
    assert ask("small cordoned", 4)["cluster"] == "small"
    assert ask("small cordoned", 4, strategy="most_copies")["cluster"] == "cordoned"
    assert ask("crumbs small", 5, strategy="most_copies")["cluster"] == "small"


def test_an_excluded_cluster_is_rejected_by_name(ask):
    answer = ask("small roomy", 1, exclude=["small", "unknown"])
    assert (answer["cluster"], reason(answer)) == ("roomy", "the request excludes it")


def test_a_count_is_judged_by_nodes(ask):
    assert ask("crumbs roomy", 3, parts=1, count=40)["fits_node"]
    assert "only 40 of 41" in ask("crumbs roomy", 3, parts=1, count=41)["detail"]
    assert ask("crumbs roomy", 3, count=41)["fits_node"] is False
