"""Child processes, with their output in files."""

import ctypes
import os
import re
import selectors
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .wait import DEADLINE, wait_for

# A child is killed when the thread that started it ends, so one lasting thread starts them all.
_starter = ThreadPoolExecutor(max_workers=1)
_DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL", "--"]
_libc = ctypes.CDLL(None)


class Process:
    """A running command. It cannot outlive the Python that started it."""

    def __init__(self, command, folder, env=None, stdin=None, cwd=None, name=None):
        self.command = [str(word) for word in command]
        self.name = name or Path(self.command[0]).name
        self.expected_status = 0
        files = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=folder))
        self._stdout, self._stderr, given = files / "stdout", files / "stderr", files / "stdin"
        given.write_bytes(stdin.encode() if isinstance(stdin, str) else stdin or b"")
        with given.open("rb") as i, self._stdout.open("wb") as o, self._stderr.open("wb") as e:
            self._child = _starter.submit(
                subprocess.Popen,
                _DIE_WITH_PARENT + self.command,
                stdin=i,
                stdout=o,
                stderr=e,
                env=env,
                cwd=cwd or folder,
            ).result()
        self.pid = self._child.pid

    @property
    def stdout(self):
        return self._stdout.read_bytes().decode(errors="replace")

    @property
    def stderr(self):
        return self._stderr.read_bytes().decode(errors="replace")

    @property
    def returncode(self):
        """None while it runs."""
        return self._child.poll()

    @property
    def running(self):
        return self.returncode is None

    def wait_until(self, condition, what="the condition", timeout=DEADLINE):
        """Like wait_for, but fails at once if the process ends first."""

        def check():
            was_running = self.running
            value = condition()
            assert value or was_running, (
                f"{self.name} exited with {self.returncode} before {what}:\n{self.stderr[-4000:]}"
            )
            return value

        return wait_for(check, what, timeout)

    def wait_log(self, pattern, count=1, timeout=DEADLINE):
        """Waits for the `count`th match of a regular expression in stderr, and returns it."""

        def nth_match():
            matches = list(re.finditer(pattern, self.stderr))
            return matches[count - 1] if len(matches) >= count else None

        return self.wait_until(nth_match, f"{pattern!r} in the log", timeout)

    def address(self, name):
        """The host:port in the `listening` line of that name, in either log format."""
        line = rf'(?m)^(?=.*listening)(?=.*\bname"?[=:]"?{re.escape(name)}(?:["\s]|$))'
        return self.wait_log(line + r'.*\baddress"?[=:]"?([^"\s]+)["\s]')[1]

    def signal(self, number):
        self._child.send_signal(number)

    def wait(self, timeout=DEADLINE):
        """Waits for the exit and returns the status, which is then the caller's to judge."""
        if self.running:
            # Popen's own wait polls, which would add up to 50 ms to a timed run.
            with open(os.pidfd_open(self.pid)) as exited, selectors.PollSelector() as selector:
                selector.register(exited, selectors.EVENT_READ)
                assert selector.select(timeout), f"waited {timeout:g} s for {self.name} to exit"
        self.expected_status = self._child.wait()
        return self.expected_status

    def stop(self):
        """Sends SIGTERM and returns the exit status. Kills a process that does not end."""
        # In this order: a SIGCONT during exit would cancel LeakSanitizer's stop, and hang it.
        self.signal(signal.SIGCONT)
        self.signal(signal.SIGTERM)
        try:
            return self._child.wait(DEADLINE)
        except subprocess.TimeoutExpired:
            self._child.kill()
            return self._child.wait()

    def kill(self):
        """kill -9, which is then not counted as an unclean exit."""
        if self.running:
            self.signal(signal.SIGKILL)
            self.wait()

    def cpu_seconds(self):
        """User and system time so far, of all threads, to the nanosecond."""
        clock = ctypes.c_int()
        assert _libc.clock_getcpuclockid(self.pid, ctypes.byref(clock)) == 0, f"{self.name} is gone"
        return time.clock_gettime(clock.value)

    def rss(self):
        """Resident bytes."""
        return self._memory("VmRSS")

    def peak_rss(self):
        return self._memory("VmHWM")

    def open_files(self):
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def _memory(self, field):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024
