"""Each way of reaching a real API server. The proxy's budget filter shows that one works."""

import base64
import json
import shutil

import pytest
import yaml

from harness import Volume, replace_file, wait_equal, wait_for
from harness.budgets import CONFIG, ROLE, ask, budget, pod, protected, settle
from harness.relay import Tunnel

EXEC_V1 = "client.authentication.k8s.io/v1"
# Prints the file `answer`, and notes each run in the file `runs`.
PLUGIN = """#!/bin/sh
cd "$(dirname "$0")" || exit
echo "$KUBERNETES_EXEC_INFO" >>runs
cat "$1$SUFFIX" >&2
cat "$1$SUFFIX"
"""


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


@pytest.fixture
def folder(tmp_path, kube):
    """Where the kubeconfig goes, which is not where the programs run."""
    path = tmp_path / "config"
    path.mkdir()
    shutil.copy(kube.ca, path / "ca.crt")
    return path


@pytest.fixture
def write_config(kube, folder):
    def write(user=None, **cluster):
        cluster = {"server": kube.url, "certificate-authority": "ca.crt"} | {
            name.replace("_", "-"): value for name, value in cluster.items()
        }
        config = {
            "current-context": "x",
            "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user or {"token": kube.token}}],
        }
        return replace_file(folder / "kubeconfig", yaml.safe_dump(config))

    return write


@pytest.fixture
def start(start_proxy):
    def start_filter(kubeconfig=None, **options):
        settings = {"disruption_config": CONFIG, "kubeconfig": kubeconfig, "debug": True}
        return start_proxy(upstream=None, **settings | options)

    return start_filter


@pytest.fixture
def reader(kube):
    """A client certificate whose name may read budgets."""
    return kube.authority.issue(kube.user(ROLE).name)


@pytest.fixture
def plugin(folder):
    """Takes the status for the plugin to print, and returns the kubeconfig's user."""
    replace_file(folder / "plugin", PLUGIN).chmod(0o755)

    def answer(**status):
        credential = {"apiVersion": EXEC_V1, "kind": "ExecCredential", "status": status}
        replace_file(folder / "answer", json.dumps(credential))
        settings = {
            "command": "./plugin",
            "args": ["ans"],
            "env": [{"name": "SUFFIX", "value": "wer"}],
        }
        return {"exec": {"apiVersion": EXEC_V1, "provideClusterInfo": True} | settings}

    return answer


def wait_for_refusal(proxy, cause):
    wait_for(lambda: cause in ask(proxy, []).text, f"a refusal for {cause}")


def test_a_token_file_and_relative_paths(kube, folder, write_config, start):
    replace_file(folder / "token", f"\ufeff{kube.token}\r\n")
    settle(kube, start(write_config({"tokenFile": "token"})))


def test_a_client_certificate_in_files(kube, folder, write_config, start, reader):
    shutil.copy(reader.key, folder / "client.key")
    user = {"client-certificate": str(reader.cert), "client-key": "../config/client.key"}
    settle(kube, start(write_config(user)))


def test_the_data_forms(kube, write_config, start, reader):
    user = {"client-certificate-data": encoded(reader.cert), "client-key-data": encoded(reader.key)}
    file = write_config(
        user, certificate_authority=None, certificate_authority_data=encoded(kube.ca)
    )
    settle(kube, start(file))


def test_the_server_is_verified(kube, authority, write_config, start):
    wait_for_refusal(start(write_config(certificate_authority=str(authority.cert))), "certificate")
    wait_for_refusal(start(write_config(certificate_authority=None)), "certificate")
    settle(kube, start(write_config(certificate_authority=None, insecure_skip_tls_verify=True)))


def test_tls_server_name(kube, write_config, start):
    settle(kube, start(write_config(tls_server_name="kubernetes")))
    wait_for_refusal(start(write_config(tls_server_name="impostor")), "impostor")


def test_proxy_url(kube, write_config, start, cleanup):
    tunnel = Tunnel(kube.port).start()
    cleanup.callback(tunnel.kill)
    settle(kube, start(write_config(proxy_url=f"http://{tunnel.address}")))
    assert tunnel.accepted


def test_impersonation(kube, write_config, start):
    nobody = {"token": kube.token, "as": "nobody"}
    wait_for_refusal(start(write_config(nobody)), 'User \\"nobody\\" cannot list')
    settle(kube, start(write_config(nobody | {"as-groups": ["system:masters"]})))


def test_several_files_in_the_variable(kube, tmp_path, write_config, start):
    first = {"users": [{"name": "u", "user": {"token": kube.token}}]}
    files = [
        tmp_path / "absent",
        replace_file(tmp_path / "first", json.dumps(first).encode("utf-16")),
        write_config({"token": "outranked"}),
    ]
    settle(kube, start(env={"KUBECONFIG": ":".join(map(str, files))}))


def test_the_file_in_the_home_folder(kube, tmp_path, start):
    (tmp_path / ".kube").mkdir()
    shutil.copy(kube.kubeconfig, tmp_path / ".kube/config")
    settle(kube, start())


def test_a_plugin_gives_a_token_and_runs_again_when_it_is_refused(
    kube, folder, write_config, start, plugin
):
    proxy = start(write_config(plugin(token="revoked-token")))
    wait_for_refusal(proxy, "HTTP 401")
    plugin(token=kube.token)
    settle(kube, proxy)
    info = json.loads((folder / "runs").read_text().splitlines()[0])
    assert info["spec"]["interactive"] is False
    assert info["spec"]["cluster"]["server"] == kube.url
    assert info["spec"]["cluster"]["certificate-authority-data"] == encoded(kube.ca)
    assert kube.token not in proxy.log
    assert "revoked-token" not in proxy.log


def test_a_plugin_gives_a_certificate_and_runs_again_when_it_expires(
    kube, folder, write_config, start, plugin, reader
):
    user = plugin(
        clientCertificateData=reader.cert.read_text(),
        clientKeyData=reader.key.read_text(),
        expirationTimestamp="2001-01-01T00:00:00Z",
    )
    settle(kube, start(write_config(user)))
    assert len((folder / "runs").read_text().splitlines()) >= 2


def test_a_pods_token_is_reread_when_it_rotates(kube, tmp_path, start):
    old, new = kube.user(ROLE), kube.user(ROLE)
    files = {"token": old.token, "ca.crt": kube.ca, "namespace": "shop"}
    mount = Volume(tmp_path / "serviceaccount", files)
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": kube.port}
    proxy = start(env=env, service_account_dir=mount.folder, watch_timeout="1s")
    settle(kube, proxy)

    mount.swap(files | {"token": ""})
    proxy.process.wait_log("the old ones stay in force")
    settle(kube, proxy)

    mount.swap(files | {"token": new.token})
    wait_for(new.requests, "a call with the new token")
    settle(kube, proxy)
    assert old.token not in proxy.log
    assert new.token not in proxy.log


def test_a_list_of_several_pages_is_read_whole(kube, start):
    names = [f"app{number}" for number in range(260)]
    kube.create_all([budget(name, 0) | {"status": None} for name in names], parallel=4)
    user = kube.user(ROLE)
    proxy = start(user.kubeconfig)
    wait_equal(lambda: ask(proxy, []).status, 200)
    assert list(protected(proxy, [pod(name) for name in names])) == names
    assert any("continue=" in request.uri for request in user.requests())
