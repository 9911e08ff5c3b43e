"""Runs the programs of the build under test, and checks how they end."""

import re

from .paths import BUILD
from .process import Process
from .wait import DEADLINE

_SANITIZER_STATUS = 86
_SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY|FATAL): \w+Sanitizer|: runtime error: ")
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}:detect_stack_use_after_return=1",
    "UBSAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}:print_stacktrace=1",
    "TSAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}:halt_on_error=1:second_deadlock_stack=1",
}


def flags(**settings):
    """flags(cache_ttl="1s", debug=True) is ["--cache-ttl=1s", "--debug=true"]. None is left out."""
    return [
        f"--{name.replace('_', '-')}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in settings.items()
        if value is not None
    ]


class Programs:
    """Starts programs in `folder`, which is also their HOME, with none of our own environment."""

    def __init__(self, folder):
        self.folder = folder
        self.processes = []

    def start(self, program, *args, env=None, stdin=None, cwd=None, prefix=()):
        """Starts bin/`program` (or an absolute path), behind a `prefix` such as prlimit."""
        path = BUILD / "bin" / program
        assert path.exists(), f"{path} is not built; SCORING_BUILD_DIR names the build to test"
        clean = {"PATH": "/usr/bin:/bin", "HOME": self.folder, **SANITIZER_OPTIONS, **(env or {})}
        variables = {name: str(value) for name, value in clean.items() if value is not None}
        process = Process([*prefix, path, *args], self.folder, variables, stdin, cwd, path.name)
        self.processes.append(process)
        return process

    def run(self, program, *args, status=None, timeout=DEADLINE, **options):
        """Runs a program to its end. The result has returncode, stdout and stderr."""
        process = self.start(program, *args, **options)
        process.wait(timeout)
        assert status in (None, process.returncode), (
            f"{process.name} exited with {process.returncode}, not {status}:\n{process.stderr}"
        )
        return process

    def close(self):
        """Stops what still runs, last first. Fails on a sanitizer report or an unclean exit."""
        faults = []
        for process in reversed(self.processes):
            status = process.stop()
            crashed = status in (_SANITIZER_STATUS, -4, -6, -7, -8, -11)  # ILL ABRT BUS FPE SEGV
            if crashed or status != process.expected_status:
                faults.append(f"{process.name} exited with {status}:\n{process.stderr[-12000:]}")
            elif _SANITIZER_REPORT.search(process.stderr):
                faults.append(f"{process.name} has a sanitizer report:\n{process.stderr[-12000:]}")
        assert not faults, "\n".join(faults)
