"""A running scoring-proxy, and the ways of calling it."""

import json
import re
import subprocess

from . import rpc, web
from .files import replace_file
from .paths import tool
from .pki import client_context
from .ports import reserve_port
from .programs import flags
from .wait import DEADLINE

KEY = "caller-key-8d2e"
ADMIN_KEY = "admin-key-c47a"
KEYS = f"tester {KEY}\noperator {ADMIN_KEY} admin\n"


class Proxy:
    """A proxy in front of `scheduler`, on ports that it keeps across restarts.

    Keywords become flags (cache_ttl="1s"), and None removes one that is set here. `keys` is the
    text of the key file, or None for no keys. `tls` is the server's Identity. `client` is an
    Identity too: it turns on mutual TLS, and the clients here present it.
    """

    def __init__(
        self, programs, scheduler, *args, keys=KEYS, tls=None, client=None, env=None, **settings
    ):
        self.port = reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.admin_address = f"127.0.0.1:{reserve_port()}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.key = KEY if keys else None
        self.keys_file = programs.folder / f"keys-{self.port}"
        self.ca = tls.ca if tls else None
        self.client = client
        self.process = None
        self.env = {}
        self.settings = {"listen": self.address, "admin_listen": self.admin_address, "workers": 2}
        self._programs = programs
        self._args = args
        self._channels = []
        self._stub = None

        if keys is not None:
            self.settings["api_keys_file"] = replace_file(self.keys_file, keys)
        if scheduler and "capacity_file" not in settings:
            self.settings["scheduler_url"] = scheduler.url
            # The stand-in shares the test's process, which a busy machine can hold up.
            self.settings["scheduler_timeout"] = "1m"
            self.settings["scheduler_ca"] = scheduler.tls and scheduler.tls.ca
            if "scheduler_api_key_file" not in settings:
                self.env["CLUSTER_SCHEDULER_API_KEY"] = scheduler.key
        if tls:
            self.settings |= {"tls_cert": tls.cert, "tls_key": tls.key}
        if client:
            self.settings["tls_client_ca"] = client.ca
        self.settings |= settings
        self.env |= env or {}

    def start(self, prefix=()):
        """Returns once every listener is open, and a store that is only slow has been read."""
        arguments = [*flags(**self.settings), *self._args]
        self.process = self._programs.start(
            "scoring-proxy", *arguments, env=self.env, prefix=prefix
        )
        for name in ("listen", "admin_listen", "extender_listen"):
            if port := re.search(r":[1-9]\d*$", self.settings.get(name) or ""):
                self.process.wait_log(rf"listening.*{port[0]}\b")
        # A busy machine can hold up the API server for longer than the proxy waits as it starts.
        if "the state's store is slow" in self.log:
            self.process.wait_until(lambda: "drains" not in self.admin("/readyz").text)
        return self

    def stop(self):
        self.close_channels()
        assert self.process.stop() == 0, self.log

    def kill(self):
        self.process.kill()

    def restart(self, **settings):
        self.stop()
        self.settings |= settings
        self.start()

    @property
    def log(self):
        return self.process.stderr

    @property
    def client_env(self):
        """The variables that point scorectl or the controller at this proxy."""
        return {
            "SCORING_PROXY_URL": self.url,
            "SCORING_API_KEY": self.key,
            "SCORING_PROXY_CA": self.ca,
            "SCORING_TLS_CERT": self.client and self.client.cert,
            "SCORING_TLS_KEY": self.client and self.client.key,
        }

    # In each client below, key=None sends no key.

    def tls_context(self):
        return self.ca and client_context(self.ca, self.client)

    def http(self, method, path, body=None, key=KEY, headers=None):
        headers = ({} if key is None else {"X-API-Key": key}) | (headers or {})
        return web.request(self.address, method, path, body, headers, self.tls_context())

    def evaluate(self, names, **options):
        body = {"candidates": rpc.candidates(names)}
        return self.http("POST", "/api/v1/evaluate/clusters", body, **options)

    def curl(self, path, *args, body=None, key=KEY, http2=False):
        options = ["--http2-prior-knowledge" if http2 else "--http1.1"]
        options += [] if key is None else ["--header", f"X-API-Key: {key}"]
        options += ["--cacert", self.ca] if self.ca else []
        options += ["--cert", self.client.cert, "--key", self.client.key] if self.client else []
        return web.curl(self.url + path, *options, *args, body=body)

    def grpcurl(self, *words, data=None, key=KEY, options=()):
        """Runs `grpcurl OPTIONS ADDRESS WORDS` with no .proto file. Returns a CompletedProcess."""
        command = [tool("grpcurl"), "-connect-timeout", DEADLINE, *options]
        command += ["-cacert", self.ca] if self.ca else ["-plaintext"]
        command += ["-cert", self.client.cert, "-key", self.client.key] if self.client else []
        command += [] if key is None else ["-H", f"x-api-key: {key}"]
        command += [] if data is None else ["-d", json.dumps(data)]
        return subprocess.run(
            [str(word) for word in (*command, self.address, *words)],
            capture_output=True,
            text=True,
            timeout=DEADLINE,
            env={},
            check=False,
        )

    def stub(self, key=KEY):
        """A grpcio client of every service, on a new connection."""
        self._channels.append(rpc.open_channel(self.address, self.ca, self.client))
        return rpc.stub(self._channels[-1], key)

    @property
    def grpc(self):
        """One stub() with the ordinary key, kept for the test."""
        self._stub = self._stub or self.stub(self.key)
        return self._stub

    def close_channels(self):
        self._stub = None
        while self._channels:
            self._channels.pop().close()

    def admin(self, path, headers=None):
        return web.request(self.admin_address, "GET", path, headers=headers)

    def metrics(self, headers=None):
        return web.Metrics.scrape(self.admin_address, headers)
