"""The promise to users of the last release, held against what is recorded in tests/released.

To record a new release, build it and run these tests on that build:

    SCORING_RECORD_RELEASE=1 SCORING_BUILD_DIR=DIR python3 -m pytest tests/system/test_compat.py
"""

import gzip
import json
import os
import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from harness import ROOT, fleet, replace_file, wait_for, web
from harness.budgets import filter_flags, settle
from harness.install import cached, run
from harness.paths import BUILD, sanitizers
from harness.state import SUFFIXES, FileStore, clusters, drain, drains, undrain

RELEASED = ROOT / "tests/released"
RECORDING = bool(os.environ.get("SCORING_RECORD_RELEASE"))
SOURCE = Path(cached("CMAKE_HOME_DIRECTORY"))
# Removed, or given another default, on purpose. Empty this when a release is recorded.
CHANGED_FLAGS = {"--max-watches", "--policy", "--spread", "--state"}


def released(name, current):
    """What the release gave where this build gives `current`."""
    path = RELEASED / f"{name}.json"
    if RECORDING:
        path.write_text(json.dumps(current, indent=1, sort_keys=True) + "\n")
    return json.loads(path.read_text())


def released_file(path):
    copy = RELEASED / Path(path).name
    if RECORDING:
        shutil.copy(SOURCE / path, copy)
    return copy


def test_no_rpc_or_field_has_changed():
    image = RELEASED / "api.binpb"
    if RECORDING:
        run("buf", "build", SOURCE / "proto", "--exclude-source-info", "--output", image)
    assert b"BatchEvaluateRequest" in image.read_bytes()
    run("buf", "breaking", SOURCE / "proto", "--against", image)


def test_a_program_built_against_the_released_library_runs(programs, proxy, tmp_path):
    exports = released_file("client/libscoring/exports.map")
    header = released_file("client/include/scoring.h")
    functions = re.findall(r"scoring_\w+", exports.read_text())
    # All that the linker takes from a library is its name, its symbols and their versions.
    (tmp_path / "symbols.c").write_text("".join(f"void {name}(void) {{}}\n" for name in functions))
    library = ["-shared", "-fPIC", "-Wl,-soname,libscoring.so.1", f"-Wl,--version-script={exports}"]
    run("cc", *library, "symbols.c", "-o", "libscoring.so", cwd=tmp_path)
    uses = f"#include <scoring.h>\nvoid *every_function[] = {{{', '.join(functions)}}};\n"
    (tmp_path / "uses.c").write_text(uses)
    sources = [released_file("examples/rank.c"), "uses.c"]
    options = [f"-fsanitize={name}" for name in sanitizers()]
    run("cc", *options, "-I", header.parent, *sources, "-L.", "-lscoring", "-orank", cwd=tmp_path)

    env = proxy.client_env | {"LD_LIBRARY_PATH": BUILD / "lib"}
    done = programs.run(tmp_path / "rank", "ocpv05", "ocpv06", env=env, status=0)
    assert (done.stdout, done.stderr) == ("ocpv06 73.69\nocpv05 65.58\n", "")


def test_the_header_keeps_its_layouts_values_and_prototypes(programs, tmp_path):
    old = released_file("client/include/scoring.h")
    text = re.sub(r"(?s)/\*.*?\*/", "", old.read_text())
    growth = re.search(r"(?s)fields at the end of (.*?)\. Start", old.read_text())[1]
    may_grow = {f"scoring{name}" for name in re.findall(r"_[a-z_]+", growth)}
    facts = re.findall(r"(SCORING_\w+) = \d+", text)
    for struct, body in re.findall(r"(?s)struct (\w+) \{(.*?)\};", text):
        facts += [] if struct in may_grow else [f"sizeof(struct {struct})"]
        for field in re.findall(r"(\w+)(?:\[\d+\])?[;,]", body):
            facts += [f"offsetof(struct {struct}, {field})"]
            facts += [f"sizeof(((struct {struct} *)0)->{field})"]
    # A prototype that differs from the header's does not compile.
    prototypes = re.findall(r"(?ms)^SCORING_API .*?;", text)
    prints = "".join(f'printf("{fact} %zu\\n", (size_t){fact});\n' for fact in facts)
    source = ["#include <scoring.h>", "#include <stdio.h>", *prototypes, f"int main(){{{prints}}}"]
    (tmp_path / "facts.c").write_text("\n".join(source))

    def under(folder):
        run("cc", "-I", folder, "facts.c", "-ofacts", cwd=tmp_path)
        return programs.run(tmp_path / "facts", status=0).stdout.splitlines()

    before = under(old.parent)
    assert "offsetof(struct scoring_row, score) 32" in before and len(prototypes) > 10
    assert under(SOURCE / "client/include") == before


@pytest.mark.parametrize("program", ["scoring-proxy", "scoring-controller", "scorectl"])
def test_every_command_flag_variable_and_default_is_still_there(programs, program):
    page = programs.run(program, "--help=markdown", status=0).stdout
    rows = [re.split(r"(?<!\\)\|", row) for row in re.findall(r"(?m)^[| ]+`.*", page)]
    cells = [[cell.strip(" `") for cell in row[1:-2]] for row in rows]
    # A flag with its variable and default, or a command; neither with its arguments.
    current = sorted(" | ".join([first.partition(" ")[0], *rest]) for first, *rest in cells)
    before = released(f"{program}-settings", current)
    assert "--log-format | SCORING_LOG_FORMAT | text" in before
    changed = {row.partition(" ")[0] for row in set(before) - set(current)}
    assert changed <= CHANGED_FLAGS
    assert all(f"`{flag}" in (ROOT / "CHANGELOG.md").read_text() for flag in changed)


def metrics_of(scrape):
    """Each metric with its type, and each series' name with the names of its labels."""
    series = {f"{name}{{{','.join(sorted(labels))}}}" for name, labels, _ in scrape.samples}
    return series | set(re.findall(r"(?m)^# TYPE (.*)$", scrape.text))


def test_every_metric_of_the_proxy_is_still_there(kube, start_proxy):
    proxy = start_proxy(**filter_flags(kube.kubeconfig))
    settle(kube, proxy)
    assert proxy.evaluate(["ocpv05"]).status == 200
    before = released("scoring-proxy-metrics", sorted(metrics_of(proxy.metrics())))
    assert "scoring_proxy_requests_total{caller,route,status}" in before
    assert set(before) - metrics_of(proxy.metrics()) == set()


def test_every_metric_of_the_controller_is_still_there(kube, controller):
    kube.create_all(fleet.pool_on("lab", ["ocpv06", "ocpv05"]))
    address = controller.start().address("metrics")

    def current():
        return metrics_of(web.Metrics.scrape(address))

    wait_for(lambda: "poolboy_scoring_score_patches_total{cluster,cluster_domain}" in current())
    fleet.bind(kube, "guid-lab-0")
    wait_for(lambda: "poolboy_scoring_binds_total{cluster,cluster_domain,scored}" in current())
    assert set(released("scoring-controller-metrics", sorted(current()))) - current() == set()


def test_the_released_capacity_file_gives_the_same_scores(start_proxy, tmp_path):
    text = released_file("examples/capacity.yaml").read_text()
    proxy = start_proxy(capacity_file=replace_file(tmp_path / "capacity.yaml", text))
    answer = proxy.evaluate(re.findall(r"name: (\w+)", text)).json()
    current = [
        [row["name"], row["eligible"], row.get("score"), row.get("scores")]
        for row in answer["ranked"] + answer["excluded"]
    ]
    assert len(current) == 5 and released("capacity-scores", current) == current


def written(kube):
    return {
        item["metadata"]["name"]: {
            "score": item["spec"].get("preferenceScore"),
            "status": {key: item["status"].get(key) for key in ("placements", "scoring")},
        }
        for item in kube.list("ResourceHandle")
    }


# Every release's scores stay here. Only those of the last are recorded, with these flags.
RECORDED_SCORES = {
    "0.2.0-exact": ["--policy=exact"],
    "0.2.0-balanced": ["--policy=balanced"],
    "0.2.0-spread": ["--policy=exact", "--spread=5"],
}


@pytest.mark.parametrize("release", ["0.1.0-exact", *RECORDED_SCORES])
def test_what_a_released_controller_wrote_is_kept_and_can_be_undone(kube, controller, release):
    kube.create_all([*fleet.sample(), *fleet.pool_on("own", ["ocpv05", "ocpv06"], score=7)])
    original = written(kube)
    if RECORDING and release in RECORDED_SCORES:
        controller.run("--once", *RECORDED_SCORES[release])
        released(f"handles/{release}", written(kube))
    scored = json.loads((RELEASED / f"handles/{release}.json").read_text())
    for name, fields in scored.items():
        kube.patch_status("ResourceHandle", fleet.NAMESPACE, name, fields["status"])
        fleet.set_score(kube, name, fields["score"])
    assert scored["guid-own-1"]["score"] != original["guid-own-1"]["score"] == 7

    if release.endswith("exact"):
        writes = len(controller.user.writes())
        controller.run("--once", "--policy=exact")
        assert written(kube) == scored and len(controller.user.writes()) == writes
        assert scored["guid-own-1"]["score"] == 73.69
    controller.run("undo")
    assert written(kube) == original


TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")


def record_state(proxy, store):
    assert drain(proxy, "ocpv08", reason="upgrade").status == 200
    assert drain(proxy, "ocpv10", reason="for now", duration="2h").status == 200
    assert drain(proxy, "ocpv05").status == undrain(proxy, "ocpv05").status == 200
    assert proxy.evaluate(["ocpv05", "ocpv06"]).status == 200
    placed = [place(proxy, name).json() for name in ("first", "second", "released")]
    assert proxy.http("DELETE", f"/api/v1/placements/{placed[2]['id']}").status == 200
    proxy.stop()
    for document in SUFFIXES:
        (RELEASED / f"state/state{SUFFIXES[document]}").write_bytes(store.read(document))
    released("state/placed", placed)


def restore_state(store):
    """Stores the released documents, with their times moved as if they had just been written."""
    texts = {}
    for document, suffix in SUFFIXES.items():
        stored = (RELEASED / f"state/state{suffix}").read_bytes()
        texts[document] = (stored if document == "drains" else gzip.decompress(stored)).decode()
    since = datetime.now(UTC) - datetime.fromisoformat(TIME.search(texts["drains"])[0])

    def moved(match):
        time = datetime.fromisoformat(match[0]) + since - timedelta(seconds=10)
        return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    for document, text in texts.items():
        content = TIME.sub(moved, text).encode()
        store.write(document, content if document == "drains" else gzip.compress(content))


def place(proxy, request_id):
    body = {"resources": {"cpu": "4", "memory": "8Gi"}, "request_id": request_id, "hold": "1h"}
    return proxy.http("POST", "/api/v1/placements", body | {"candidates": [{"name": "ocpv06"}]})


def test_the_released_state_opens_whole(start_proxy, scheduler, tmp_path):
    capacity = released_file("examples/capacity.yaml")
    settings = {"capacity_file": capacity, "scheduler_url": scheduler.url}
    settings["env"] = {"CLUSTER_SCHEDULER_API_KEY": scheduler.key}
    store = FileStore(tmp_path)
    if RECORDING:
        record_state(start_proxy(**settings, **store.settings), store)
    restore_state(store)
    placed = json.loads((RELEASED / "state/placed.json").read_text())

    proxy = start_proxy(**settings, **store.settings)
    assert drains(proxy) == {"ocpv08": "upgrade", "ocpv10": "for now"}
    assert "until" in clusters(proxy)["ocpv10"]["drain"]
    assert clusters(proxy)["ocpv06"]["resources"]["cpu"]["reserved"] == 8
    assert place(proxy, "first").json()["id"] == placed[0]["id"]
    assert proxy.http("DELETE", f"/api/v1/placements/{placed[1]['id']}").status == 200
    assert proxy.http("DELETE", f"/api/v1/placements/{placed[2]['id']}").status == 404
    assert clusters(proxy)["ocpv06"]["resources"]["cpu"]["reserved"] == 4
    scheduler.kill()
    assert proxy.evaluate(["ocpv05", "ocpv06"]).scores() == {"ocpv06": 73.69, "ocpv05": 65.58}
