"""Runs the Ansible role as babylon_anarchy_governor would, with one host for each lab."""

import base64
import json
import re
import subprocess
import tempfile
from pathlib import Path

import yaml

from .paths import ROOT, tool
from .proxy import KEY
from .wait import DEADLINE

PLACE = {"include_role": {"name": "place"}}
RELEASE = {"include_role": {"name": "place", "tasks_from": "release"}}
REQUEST = [
    {"kind": "OcpSandbox", "cloud_preference": {"region": "na"}},
    {"kind": "AwsSandbox", "count": 1},
]


def subject(pool=None, **job_vars):
    """The variable anarchy_subject. `pool` is (namespace, name)."""
    keys = (f"poolboy.gpte.redhat.com/resource-pool-{part}" for part in ("namespace", "name"))
    annotations = dict(zip(keys, pool, strict=True)) if pool else {}
    spec = {"vars": {"job_vars": job_vars}}
    return {"anarchy_subject": {"metadata": {"annotations": annotations}, "spec": spec}}


def steered_to(request):
    """The cluster that the sandbox API is asked to prefer, or None. Nothing else may differ."""
    if request == REQUEST:
        return None
    cluster = request[0]["cloud_preference"]["name"]
    assert request == [
        REQUEST[0] | {"cloud_preference": {"region": "na", "name": cluster}},
        REQUEST[1],
    ]
    return cluster


def play(parent, task, labs, **common):
    """Runs `task` for all of {guid: variables} at once. Returns their requests, and the log."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    given = {
        "ansible_connection": "local",
        "ansible_python_interpreter": "/usr/bin/python3",
        "guid": "{{ inventory_hostname }}",
        "sandbox_api_resources": REQUEST,
        "scoring_api_key": KEY,
    }
    show = {"debug": {"msg": "sent {{ guid }} {{ sandbox_api_resources | to_json | b64encode }}"}}
    inventory = {"all": {"hosts": labs, "vars": given | common}}
    (folder / "hosts.json").write_text(json.dumps(inventory))
    tasks = [task, show]
    (folder / "play.yaml").write_text(
        yaml.safe_dump([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    )
    done = subprocess.run(
        [tool("ansible-playbook"), "-vvv", "-i", folder / "hosts.json", folder / "play.yaml"],
        env={"PATH": "/usr/bin:/bin", "HOME": folder, "LC_ALL": "C.UTF-8"}
        | {"ANSIBLE_REMOTE_TMP": folder / "remote", "ANSIBLE_PIPELINING": "true"}
        | {"ANSIBLE_ROLES_PATH": ROOT / "examples/ansible/roles"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=6 * DEADLINE,
        check=False,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    assert KEY not in done.stdout + done.stderr
    sent = re.findall(r'"msg": "sent (\S+) (\S+)"', done.stdout)
    return {guid: json.loads(base64.b64decode(text)) for guid, text in sent}, done.stdout
