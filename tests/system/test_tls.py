"""TLS and mutual TLS on the main port, and their files changing under load."""

import dataclasses
import json
import socket
import ssl

import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from harness import DEADLINE, SAMPLE_SCORES, Volume, wait_equal, wait_for, web, wire
from harness.crowd import Crowd
from harness.files import replace_file
from harness.pki import Authority, client_context
from harness.proxy import KEY
from harness.rpc import candidates, failure, open_channel, scores, stub
from harness.watchers import labelled_fleet

NAMES = list(SAMPLE_SCORES)


def handshake(proxy, context, **options):
    sock = socket.create_connection(("127.0.0.1", proxy.port), DEADLINE)
    return context.wrap_socket(sock, server_hostname="localhost", **options)


def served_serial(proxy):
    with wire.dial(proxy) as sock:
        return x509.load_der_x509_certificate(sock.getpeercert(binary_form=True)).serial_number


def is_admitted(proxy, context, **options):
    """In TLS 1.3 a caller only hears that its certificate was refused once it reads."""
    try:
        with handshake(proxy, context, **options) as sock, sock.makefile("rb") as reader:
            sock.sendall(wire.request(NAMES))
            return wire.read_response(reader) is not None
    except (ssl.SSLError, ConnectionError):
        return False


def mounted(identity, volume):
    return dataclasses.replace(identity, cert=volume / "tls.crt", key=volume / "tls.key")


def secret(identity, **more):
    return {"tls.crt": identity.cert, "tls.key": identity.key, **more}


@pytest.mark.parametrize("is_mutual", [False, True])
def test_every_protocol_is_served(start_proxy, authority, is_mutual):
    proxy = start_proxy(tls=authority.issue(), client=authority.issue("ci") if is_mutual else None)
    body = wire.body_for(NAMES).ljust(300_000)
    for option, version in (("--http1.1", "1.1"), ("--http2", "2"), ("--no-alpn", "1.1")):
        for newest in ("1.2", "1.3"):
            response = proxy.curl(wire.EVALUATE, option, "--tls-max", newest, body=body)
            assert (response.version, response.scores()) == (version, SAMPLE_SCORES)
    assert scores(proxy.grpc.Evaluate(candidates=candidates(NAMES))) == SAMPLE_SCORES
    assert "scoring.v1.ScoringService" in proxy.grpcurl("list").stdout


def test_a_caller_that_reads_late_gets_every_answer(start_proxy, authority):
    proxy = start_proxy(tls=authority.issue())
    names = [f"cluster-{i}" for i in range(300)]
    with wire.dial(proxy, receive_buffer=1 << 14) as sock, sock.makefile("rb") as reader:
        sock.sendall(wire.request(names) * 12)
        bodies = {wire.read_response(reader).body for _ in range(12)}
    assert len(bodies) == 1
    assert b"cluster-299" in bodies.pop()


@pytest.mark.parametrize("has_tls", [True, False])
def test_a_caller_that_reads_late_gets_every_listing(start_proxy, authority, tmp_path, has_tls):
    fleet = replace_file(tmp_path / "c.yaml", labelled_fleet(300, 64))
    proxy = start_proxy(tls=authority.issue() if has_tls else None, capacity_file=fleet)
    request = f"GET /api/v1/clusters HTTP/1.1\r\nHost: x\r\nX-API-Key: {KEY}\r\n\r\n".encode()
    with wire.dial(proxy, receive_buffer=1 << 14) as sock, sock.makefile("rb") as reader:
        sock.sendall(request * 12)
        listings = [json.loads(wire.read_response(reader).body)["clusters"] for _ in range(12)]
    assert len(listings[0]) == 300
    assert listings == [listings[0]] * 12


def test_cleartext_weak_ciphers_and_other_protocols_are_refused(start_proxy, authority):
    proxy = start_proxy(tls=authority.issue())
    with pytest.raises(ConnectionError):
        web.request(proxy.address, "GET", "/")
    proxy.process.wait_log("TLS failed with a caller.*http request")

    weak = proxy.tls_context()
    weak.maximum_version = ssl.TLSVersion.TLSv1_2
    weak.set_ciphers("ECDHE-ECDSA-AES128-SHA256")
    other = proxy.tls_context()
    other.set_alpn_protocols(["imap"])
    assert not is_admitted(proxy, weak)
    assert not is_admitted(proxy, other)
    assert is_admitted(proxy, proxy.tls_context())
    assert proxy.metrics().value("scoring_proxy_limit_hits_total", limit="tls") == 3


def test_mutual_tls_admits_only_the_authoritys_own(start_proxy, authority, tmp_path):
    proxy = start_proxy(tls=authority.issue(), client=authority.issue("ci"), keys=None)
    assert proxy.evaluate(NAMES, key=None).scores() == SAMPLE_SCORES
    for identity in (None, Authority(tmp_path).issue("ci"), authority.issue("ci", days=-1)):
        assert not is_admitted(proxy, client_context(authority.cert, identity))
    with open_channel(proxy.address, authority.cert) as channel:
        error = failure(stub(channel).Evaluate, candidates=candidates(NAMES))
    assert error.code() == grpc.StatusCode.UNAVAILABLE


def test_a_dropped_client_ca_cannot_be_resumed(start_proxy, authority, tmp_path):
    old, new = Authority(tmp_path, "old"), Authority(tmp_path, "new")
    volume = Volume(tmp_path / "ca", {"ca.crt": old.cert})
    proxy = start_proxy(tls=authority.issue(), client=old.issue(), tls_client_ca=volume / "ca.crt")
    context = proxy.tls_context()
    with handshake(proxy, context) as sock:
        sock.sendall(wire.request(NAMES))
        sock.recv(1)
        session = sock.session
    with handshake(proxy, context, session=session) as sock:
        assert sock.session_reused

    volume.swap({"ca.crt": new.cert})
    newcomer = client_context(authority.cert, new.issue())
    wait_for(lambda: is_admitted(proxy, newcomer), "the new authority")
    assert not is_admitted(proxy, context, session=session)


@pytest.mark.threads
def test_keys_and_certificates_are_swapped_under_load(start_proxy, authority, tmp_path, cleanup):
    first = authority.issue()
    volume = Volume(tmp_path / "secret", secret(first, keys=f"both {KEY}\nonly key-number-0\n"))
    proxy = start_proxy(tls=mounted(first, volume), api_keys_file=volume / "keys")
    lasting = web.connect(proxy.address, proxy.tls_context())
    cleanup.callback(lasting.close)

    def on_one_connection():
        body = wire.body_for(NAMES)
        answer = web.exchange(lasting, "POST", wire.EVALUATE, body, {"X-API-Key": KEY})
        assert answer.scores() == SAMPLE_SCORES

    def on_new_connections():
        assert proxy.evaluate(NAMES).scores() == SAMPLE_SCORES

    def over_grpc():
        assert scores(proxy.grpc.Evaluate(candidates=candidates(NAMES))) == SAMPLE_SCORES

    with Crowd(kept=on_one_connection, new=on_new_connections, grpc=over_grpc) as crowd:
        for number in (1, 2):
            crowd.wait_rounds(10)
            identity, key = authority.issue(), f"key-number-{number}"
            volume.swap(secret(identity, keys=f"both {KEY}\nonly {key}\n"))
            wait_equal(lambda: served_serial(proxy), identity.serial)
            wait_equal(lambda key=key: proxy.evaluate(NAMES, key=key).status, 200)
            assert proxy.evaluate(NAMES, key=f"key-number-{number - 1}").status == 401
        crowd.wait_rounds(10)


def test_a_bad_new_certificate_leaves_the_old_in_force(start_proxy, authority, tmp_path):
    first, second = authority.issue(), authority.issue()
    volume = Volume(tmp_path / "secret", secret(first))
    proxy = start_proxy(tls=mounted(first, volume))
    volume.swap({"tls.crt": second.cert, "tls.key": first.key})
    proxy.process.wait_log("the key does not belong to the first certificate")
    assert served_serial(proxy) == first.serial
    volume.swap(secret(second))
    wait_equal(lambda: served_serial(proxy), second.serial)


def test_pem_as_people_save_it(start_proxy, authority, tmp_path):
    identity = authority.issue()
    chain = identity.cert.read_text() + authority.cert.read_text()
    both = f"# for the proxy\n{identity.key.read_text()}\n{chain}".rstrip().replace("\n", " \r\n")
    volume = Volume(
        tmp_path / "secret", {"tls.crt": both.encode("utf-16"), "tls.key": both.encode("utf-8-sig")}
    )
    assert served_serial(start_proxy(tls=mounted(identity, volume))) == identity.serial


def test_clients_read_pem_with_a_byte_order_mark_and_crlf(
    programs, start_proxy, start_scheduler, authority, tmp_path
):
    def saved(name, *sources):
        texts = ["\ufeff" + source.read_text().replace("\n", "\r\n") for source in sources]
        (tmp_path / name).write_bytes("".join(texts).encode())
        return tmp_path / name

    identity = authority.issue()
    ca = saved("joined", Authority(tmp_path, "other").cert, identity.ca)
    scheduler = start_scheduler(tls=identity)
    proxy = start_proxy(upstream=scheduler, scheduler_ca=ca, tls=identity, client=identity)
    flags = [f"--proxy={proxy.url}", f"--proxy-ca={ca}"]
    flags += [f"--tls-cert={saved('cert', identity.cert)}"]
    flags += [f"--tls-key={saved('private', identity.key)}"]
    rank = programs.start("scorectl", "rank", *NAMES, *flags, env={"SCORING_API_KEY": KEY})
    assert rank.wait() == 0


def test_a_bad_file_at_the_start_is_a_wrong_setting(programs, scheduler, authority, tmp_path):
    identity = authority.issue()
    encrypted = serialization.load_pem_private_key(identity.key.read_bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"passphrase"),
    )
    good = identity.cert.read_text()
    for name, content, cause in (
        ("tls.key", encrypted, "the key is encrypted"),
        ("tls.key", identity.cert, 'no whole "PRIVATE KEY" block'),
        ("tls.key", authority.issue().key, "does not belong"),
        ("tls.crt", "", 'certificate chain has no "BEGIN CERTIFICATE" block'),
        ("tls.crt", good + good[:200], "certificate 2 of the certificate chain is damaged"),
        ("ca.crt", identity.key, 'client CA has no "BEGIN CERTIFICATE" block'),
    ):
        files = secret(identity) | {"ca.crt": authority.cert} | {name: content}
        volume = Volume(tmp_path / "secret", files)
        flags = [f"--tls-cert={volume / 'tls.crt'}", f"--tls-key={volume / 'tls.key'}"]
        flags += [f"--tls-client-ca={volume / 'ca.crt'}", f"--scheduler-url={scheduler.url}"]
        flags += ["--listen=127.0.0.1:0", "--admin-listen=0"]
        done = programs.run("scoring-proxy", *flags, status=2)
        assert "--tls-cert" in done.stderr
        assert cause in done.stderr
