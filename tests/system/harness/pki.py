"""A certificate authority for one test run."""

import ipaddress
import ssl
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID


@dataclass(frozen=True)
class Identity:
    """The PEM files of a certificate that serves for a server or a client."""

    cert: Path
    key: Path
    ca: Path
    serial: int

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        return context


def client_context(ca, identity=None):
    """An ssl context that trusts only the certificate file `ca`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(ca)
    if identity:
        context.load_cert_chain(identity.cert, identity.key)
    return context


def _subject(name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _host(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    """`cert` is the path of its own certificate."""

    def __init__(self, folder, name="test-ca"):
        self._folder = Path(tempfile.mkdtemp(prefix="ca-", dir=folder))
        self._name = name
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.cert = self._folder / "ca.crt"
        self._sign(self.cert, name, self._key, x509.BasicConstraints(ca=True, path_length=None), 7)

    def issue(self, name="server", hosts=("127.0.0.1", "::1", "localhost"), days=7):
        """A new key and certificate with the common name `name`. days=-1 has already expired."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        key = ec.generate_private_key(ec.SECP256R1())
        (folder / "tls.key").write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
        )
        names = x509.SubjectAlternativeName([_host(host) for host in hosts])
        serial = self._sign(folder / "tls.crt", name, key, names, days)
        return Identity(folder / "tls.crt", folder / "tls.key", self.cert, serial)

    def _sign(self, path, name, key, extension, days):
        now = datetime.now(UTC)
        certificate = (
            x509.CertificateBuilder()
            .subject_name(_subject(name))
            .issuer_name(_subject(self._name))
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=30))
            .not_valid_after(now + timedelta(days=days))
            .add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
            .sign(self._key, hashes.SHA256())
        )
        path.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
        return certificate.serial_number
