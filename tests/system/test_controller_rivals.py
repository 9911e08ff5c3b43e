"""The running controller against other writers, and an API server that refuses its patches."""

from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from harness import fleet, wait_for

HANDLE = "guid-lab-0"
BEHIND_FRONT = {"leader_election": False, "watch_timeout": "1s"}

pytestmark = pytest.mark.usefixtures("each_policy")


def read(kube):
    return kube.get("ResourceHandle", fleet.NAMESPACE, HANDLE)


@pytest.mark.parametrize("field", ["preferenceScore", "scoring"])
def test_backs_off_from_a_writer_that_undoes_its_patches(kube, controller, field):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))
    process = controller.start()
    warning = "another writer keeps undoing"

    def is_scored():
        handle = read(kube)
        score = handle["spec"].get("preferenceScore")
        return score != 1 and controller.gives(score, 73.69) and "scoring" in handle["status"]

    def undo():
        wait_for(is_scored)
        if field == "scoring":
            kube.patch_status("ResourceHandle", fleet.NAMESPACE, HANDLE, {"scoring": None})
        else:
            fleet.set_score(kube, HANDLE, 1)
        return warning in process.stderr

    wait_for(undo, "the warning")
    undo()
    wait_for(is_scored)
    assert process.stderr.count(warning) == 1
    # The fourth pause is at least 0.4 s.
    times = [datetime.fromisoformat(write.received) for write in controller.user.writes()]
    assert max(b - a for a, b in pairwise(times)) >= timedelta(seconds=0.4)


@pytest.mark.parametrize("status", [404, 409])
def test_a_false_refusal_is_retried_with_back_off(kube, controller, front, status):
    kube.create_all(fleet.pool_on("lab", ["ocpv06"]))

    def patches():
        return [when for when, method, _ in front.seen if method == "PATCH"]

    def refuse(method, path):
        refused = HANDLE in path and len(patches()) <= 3 and (status == 404 or method == "PATCH")
        return (status, {}) if refused else None

    front.intercept = refuse
    controller.start(**BEHIND_FRONT)
    wait_for(lambda: controller.gives(fleet.score(kube, HANDLE), 73.69))
    assert patches()[3] - patches()[2] >= 0.5
