"""Starts what a benchmark needs, and stops it afterwards."""

import contextlib
import json
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from harness.kube import Cluster
from harness.process import Process
from harness.programs import Programs
from harness.proxy import Proxy
from harness.scheduler import Scheduler

T = TypeVar("T")


def expect(condition: object, problem: object) -> None:
    """A fast wrong answer proves nothing, so it ends the benchmark."""
    if not condition:
        raise AssertionError(problem)


class Bench(contextlib.ExitStack):
    def __init__(self, quick: bool) -> None:
        super().__init__()
        self.quick = quick
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.programs = self.enter_context(contextlib.closing(Programs(self.folder)))

    def size(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def scheduler(self) -> Scheduler:
        scheduler = Scheduler()
        self.callback(scheduler.kill)
        return scheduler.start()

    def proxy(
        self, scheduler: Scheduler | None, prefix: Sequence[str] = (), **settings: object
    ) -> Proxy:
        """A proxy with the key check on and, unless `settings` say otherwise, one worker."""
        proxy = Proxy(self.programs, scheduler, **{"workers": 1} | settings)
        self.callback(proxy.close_channels)
        return proxy.start(prefix)

    def kube(self) -> Cluster:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        return self.enter_context(contextlib.closing(Cluster(folder))).open()

    def process(self, *command: object, name: str | None = None) -> Process:
        """Starts a program that is not ours."""
        process = Process(command, self.folder, name=name)
        self.callback(process.kill)
        return process

    def file(self, content: bytes) -> Path:
        with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as file:
            file.write(content)
        return Path(file.name)

    def capacity_file(self, names: Iterable[str]) -> Path:
        """For the built-in scheduler, where a benchmark needs more misses than Python can serve."""
        clusters = [
            {
                "name": name,
                "cpu": {"capacity": 1000, "used": 100 + index * 37 % 800},
                "memory": {"capacity": "1000Gi", "used": f"{100 + index * 53 % 800}Gi"},
            }
            for index, name in enumerate(names)
        ]
        return self.file(json.dumps({"clusters": clusters}).encode())
