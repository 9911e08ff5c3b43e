"""Waiting on conditions. Deadlines are generous: they end a broken test, and measure nothing."""

import time

DEADLINE = 60.0


def _attempts(seconds):
    end = time.monotonic() + seconds
    pause = 0.005
    yield
    while time.monotonic() < end:
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
        yield


def wait_for(condition, what="the condition", timeout=DEADLINE):
    """Calls `condition` until it returns something true, and returns that."""
    for _ in _attempts(timeout):
        if value := condition():
            return value
    raise AssertionError(f"waited {timeout:g} s for {what}")


def wait_equal(read, expected, timeout=DEADLINE):
    """Calls `read` until it returns `expected`. A failure shows the last value."""
    for _ in _attempts(timeout):
        if (value := read()) == expected:
            return
    raise AssertionError(f"waited {timeout:g} s for {expected!r}, and last saw {value!r}")


def holds(condition, seconds, what="the condition"):
    """Checks that `condition` stays true, for showing that something does not happen."""
    for _ in _attempts(seconds):
        assert condition(), f"{what} did not hold"
