"""Headless Chromium, driven over its DevTools pipe."""

import base64
import json
import os
import socket
import subprocess
from pathlib import Path

from .paths import tool
from .wait import DEADLINE

_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # the sandbox refuses to run as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Browser:
    """One tab, which reaches only files and 127.0.0.1. Chromium exits when its pipe closes."""

    def __init__(self, folder):
        chromium = tool("chromium")
        self._log = Path(folder) / "chromium.log"
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(4 * DEADLINE)
        self._received = b""
        self._events = []
        self._last_id = 0
        self._session = {}
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh", chromium, *_FLAGS]
        with theirs, self._log.open("wb") as log:
            self._child = subprocess.Popen(
                [*command, f"--user-data-dir={folder}/chromium"],
                stdin=theirs,
                stdout=log,
                stderr=log,
                env={"PATH": "/usr/bin:/bin", "HOME": str(folder)},
            )
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def _receive(self):
        while b"\0" not in self._received:
            more = self._socket.recv(1 << 20)
            assert more, f"Chromium exited:\n{self._log.read_text()[-4000:]}"
            self._received += more
        text, _, self._received = self._received.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _seen(self, method):
        return [event["params"] for event in self._events if event["method"] == method]

    def call(self, method, **params):
        """Any command of the DevTools protocol."""
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._socket.sendall(json.dumps(command).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"]

    def open(self, url, width=1280, height=800, dark=False):
        """Returns once the page has loaded."""
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        self._events.clear()
        navigation = self.call("Page.navigate", url=url)
        assert "errorText" not in navigation, f"{url}: {navigation['errorText']}"
        while not any(
            event["name"] == "load" and event["loaderId"] == navigation["loaderId"]
            for event in self._seen("Page.lifecycleEvent")
        ):
            self._receive()

    def wait_for_reload(self):
        """Returns once the page has loaded once more by itself."""
        loads = len(self._seen("Page.loadEventFired"))
        while len(self._seen("Page.loadEventFired")) == loads:
            self._receive()

    def evaluate(self, expression):
        """The value of a JavaScript expression in the page."""
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply["result"].get("description")
        return reply["result"].get("value")

    def texts(self, selector):
        """The text of each element that a CSS selector finds."""
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map(element => element.textContent)")

    @property
    def requests(self):
        """The URLs asked for since open()."""
        return [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]

    @property
    def errors(self):
        """What the console has complained of since open()."""
        entries = [event["entry"] for event in self._seen("Log.entryAdded")]
        thrown = [event["exceptionDetails"] for event in self._seen("Runtime.exceptionThrown")]
        return [item["text"] for item in entries + thrown if item.get("level", "error") == "error"]

    def screenshot(self, path):
        """Writes what is in view as a PNG."""
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self):
        self._socket.close()
        try:
            self._child.wait(DEADLINE)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
