"""A pytest plugin: a Prometheus for each test file, fronts for it, and proxies that poll it."""

import contextlib

import pytest
import yaml

from . import replace_file
from .hub import LOADS, simple
from .prometheus import Front, Prometheus


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with contextlib.closing(Prometheus(tmp_path_factory.mktemp("prometheus"))) as server:
        yield server


@pytest.fixture
def start_front(prometheus, cleanup):
    def start(**options):
        front = Front(prometheus, **options)
        cleanup.callback(front.kill)
        return front.start()

    return start


@pytest.fixture
def start(start_proxy, tmp_path):
    """Starts a proxy on a capacity file with this `prometheus` section, and the rest as given."""

    def start(section, clusters=(), limits=None, **settings):
        content = {"prometheus": {"interval": "200ms"} | section, "clusters": list(clusters)}
        path = replace_file(tmp_path / "capacity.yaml", yaml.dump(content | {"limits": limits}))
        return start_proxy(capacity_file=path, **{"cache_ttl": "1h"} | settings)

    return start


@pytest.fixture
def hub(prometheus, start_front):
    prometheus.show(series=simple(LOADS))
    return start_front()
