"""Agreeing with Poolboy: which handle a claim gets, where a handle is, and which to leave alone."""

import json
from datetime import UTC, datetime, timedelta

from harness import fleet, wait_equal, wait_for
from harness.controller import Controller, documented_roles
from harness.kube_api import path_of
from harness.kube_user import POOLBOY_GROUP, rule

API = f"{POOLBOY_GROUP}/v1"
PROVIDER = {
    "apiVersion": API,
    "kind": "ResourceProvider",
    "metadata": {"name": "lab", "namespace": fleet.NAMESPACE},
    "spec": {"matchIgnore": ["/spec/vars/.*_state"]},
}
PROVIDER_CRD = {
    "kind": "CustomResourceDefinition",
    "metadata": {"name": f"resourceproviders.{POOLBOY_GROUP}"},
    "spec": {
        "group": POOLBOY_GROUP,
        "scope": "Namespaced",
        "names": {"kind": "ResourceProvider", "plural": "resourceproviders"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


def making(item, **variables):
    item["spec"]["resources"][0]["template"] = {"spec": {"vars": variables}}
    return item


def by_provider(item, size):
    """As in a pool with spec.provider: only its handles show the resources."""
    item["spec"]["provider"] = {"name": "lab", "parameterValues": {"size": size}}
    if item["kind"] == "ResourcePool":
        del item["spec"]["resources"]
        return item
    return making(item, size=size)


def run(programs, items, *arguments):
    dump = items if isinstance(items, str) else json.dumps(fleet.dump(items))
    return programs.run("scoring-controller", *arguments, "--from=-", stdin=dump, status=0).stdout


def pools(output):
    return {row["name"]: row for row in json.loads(output)["pools"]}


def next_handles(programs, items):
    rows = pools(run(programs, items, "plan", "--output=json"))
    return {name: row["next"] for name, row in rows.items()}


def test_a_claim_takes_the_best_match_of_any_pool_in_its_namespace(programs):
    expiring = making(fleet.handle("guid-expiring", "small", score=99), size=1)
    end = datetime.now(UTC) + timedelta(seconds=100)
    expiring["spec"]["lifespan"] = {"end": end.strftime("%Y-%m-%dT%H:%M:%SZ")}
    items = [
        making(fleet.pool("small"), size=1),
        making(fleet.pool("also-small"), size=1),
        making(fleet.pool("large"), size=2),
        making(fleet.pool("huge"), size=3),
        making(fleet.handle("guid-own", "small", score=10), size=1),
        making(fleet.handle("guid-rival", "also-small", score=20), size=1, extra=fleet.SECRET),
        making(fleet.handle("guid-large", "large", score=30), size=2),
        making(fleet.handle("guid-far", None, score=99, namespace="elsewhere"), size=1),
        expiring,
        PROVIDER,
    ]
    assert next_handles(programs, items) == {
        "small": "guid-rival",
        "also-small": "guid-rival",
        "large": "guid-large",
        "huge": None,
    }
    table = run(programs, items, "plan")
    assert "The next claim gets guid-rival (of pool also-small), as before." in table
    assert "No handle matches the next claim" in table
    assert "Assumed" not in table
    assert "guid-rival (of pool also-small)" in run(programs, items, "explain", "guid-own")
    assert "lifespan" in run(programs, items, "explain", "guid-expiring")


def test_providers_are_read_where_they_can_be_and_else_the_assumption_is_stated(
    programs, kube, proxy, cleanup
):
    items = [
        making(fleet.pool("lab"), desired_state="started"),
        making(fleet.handle("guid-stopped", "lab"), desired_state="stopped"),
    ]
    sure = {"lab": {"namespace": fleet.NAMESPACE, "name": "lab", "next": "guid-stopped"}}
    assert pools(run(programs, [*items, PROVIDER], "plan", "--output=json")) == sure
    unsure = pools(run(programs, items, "plan", "--output=json"))
    assert unsure["lab"]["next"] is None
    assert "ResourceProvider was not read" in unsure["lab"]["assumed"]
    assert unsure["lab"]["assumed"] in run(programs, items, "plan")

    kube.create_all(items)
    kube.create(PROVIDER_CRD)
    cleanup.callback(kube.delete, PROVIDER_CRD["kind"], None, PROVIDER_CRD["metadata"]["name"])
    path = path_of("ResourceProvider", fleet.NAMESPACE, api_version=API)
    wait_for(lambda: kube.request("POST", path, PROVIDER).status == 201)
    roles = documented_roles()
    roles["ClusterRole"] = [r for r in roles["ClusterRole"] if "resourceproviders" not in str(r)]
    assert (
        pools(Controller(programs, kube, proxy, roles).run("plan", output="json").stdout) == unsure
    )
    roles["ClusterRole"].append(rule(POOLBOY_GROUP, "resourceproviders", "list"))
    assert pools(Controller(programs, kube, proxy, roles).run("plan", output="json").stdout) == sure


def test_a_pool_with_a_provider_makes_what_its_handles_show(programs):
    items = [
        *(by_provider(fleet.pool(name), 1) for name in ("one", "two", "empty")),
        by_provider(fleet.pool("large"), 2),
        by_provider(fleet.handle("guid-one", "one", score=10), 1),
        by_provider(fleet.handle("guid-two", "two", score=20), 1),
        by_provider(fleet.handle("guid-outdated", "two", score=40), 0),
        by_provider(fleet.handle("guid-large", "large", score=30), 2),
    ]
    expected = dict.fromkeys(["one", "two", "empty"], "guid-two") | {"large": "guid-large"}
    assert next_handles(programs, items) == expected


def test_simulate_gives_the_same_advice_for_either_form_of_pool(programs):
    def simulate(form):
        items = [*fleet.pool_on("wide", "aabbcc"), *fleet.pool_on("narrow", "aaa")]
        output = run(programs, list(map(form, items)), "simulate", "--output=json", "--seeds=1")
        return json.loads(output)["strategies"]

    together = simulate(lambda item: making(item, size=1))
    assert simulate(lambda item: by_provider(item, 1)) == together
    apart = simulate(lambda item: making(item, narrow="narrow" in item["metadata"]["name"]))
    assert apart != together


def test_json_values_back_to_back_are_one_dump(programs):
    items = fleet.dump([fleet.pool("lab"), fleet.handle("guid-a", "lab")])["items"]
    for values in (items, [fleet.dump([item]) for item in items]):
        for separator in ("", "\n"):
            text = separator.join(json.dumps(value, indent=2) for value in values)
            assert next_handles(programs, text) == {"lab": "guid-a"}


def test_the_running_controller_reads_several_subjects_and_obeys_the_ignore_label(kube, controller):
    subjects = ["on-best", "on-worst"]
    ignored = fleet.handle("guid-ignored", "lab", placements=["ocpv06"])
    ignored["metadata"]["labels"] = {f"{POOLBOY_GROUP}/ignore": "true"}
    kube.create_all(
        [
            fleet.subject("on-best", "ocpv06"),
            fleet.subject("on-worst", "ocpv10"),
            fleet.handle("guid-cached", "lab", subjects=subjects, placements=["ocpv06"]),
            fleet.handle("guid-summary", "lab", subjects=subjects, provisioned="ocpv06"),
            ignored,
            fleet.pool("lab"),
        ]
    )
    controller.start(leader_election=False)
    scores = {"guid-cached": 34.44, "guid-summary": 34.44, "guid-ignored": None}
    wait_equal(lambda: fleet.scores(kube), scores)
    history = kube.history("ResourceHandle", fleet.NAMESPACE, "guid-cached")
    assert {version["spec"].get("preferenceScore") for version in history} == {None, 34.44}

    kube.patch("ResourceHandle", fleet.NAMESPACE, "guid-ignored", {"metadata": {"labels": None}})
    wait_equal(lambda: fleet.score(kube, "guid-ignored"), 73.69)
