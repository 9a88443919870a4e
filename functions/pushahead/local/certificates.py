"""Throwaway keys for the stand-ins, kept in the data folder. Nothing outside it trusts them."""

import os
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


def server_identity(folder: Path) -> Path:
    """The stand-ins' certificate followed by its key."""
    return _kept(folder / "tls-server.pem", lambda: _self_signed("Pushahead local"))


def server_certificate(folder: Path) -> Path:
    """The certificate alone, for clients to trust."""
    identity = x509.load_pem_x509_certificate(server_identity(folder).read_bytes())
    return _kept(folder / "tls-certificate.pem", lambda: identity.public_bytes(Encoding.PEM))


def apns_client_identity(folder: Path) -> Path:
    """A client certificate followed by its key."""
    return _kept(folder / "apns-client.pem", lambda: _self_signed("Pushahead local APNs client"))


def apns_key(folder: Path) -> str:
    """The text of a .p8 signing key."""
    return _kept(folder / "apns-key.p8", lambda: _key_pem(ec.generate_private_key(ec.SECP256R1()))).read_text()


def _kept(path: Path, make: Callable[[], bytes]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        # Private to the user, and renamed into place so that a kill leaves no half-written key.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as temporary:
            temporary.write(make())
        os.replace(temporary.name, path)
    return path


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def _self_signed(common_name: str) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])
    hosts = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1")), x509.DNSName("localhost")])
    now = datetime.now(UTC)  # TLS goes by real time, wherever the local clock has jumped to.
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=36_500))  # It is never renewed.
        .add_extension(hosts, critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + _key_pem(key)
