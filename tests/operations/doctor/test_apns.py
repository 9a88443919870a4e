from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from pydantic import SecretStr

from pushahead.cloud.config import Config
from pushahead.operations.doctor.apns import finding

NOW = datetime(2030, 1, 1, tzinfo=UTC)
KEY = ec.generate_private_key(ec.SECP256R1())
P8 = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
WITH_KEY = {"apns_key": SecretStr(P8), "apns_key_id": "ABCDE12345", "apns_team_id": "FGHIJ67890"}


def certificate(app="com.example.app", days=300):
    """For the sandbox only."""
    name, ends = x509.Name([x509.NameAttribute(x509.NameOID.USER_ID, app)]), NOW + timedelta(days=days)
    sandbox = x509.UnrecognizedExtension(x509.ObjectIdentifier("1.2.840.113635.100.6.3.1"), b"\x05\x00")
    builder = x509.CertificateBuilder(name, name, KEY.public_key(), 1, ends - timedelta(days=365), ends)
    pem = builder.add_extension(sandbox, False).sign(KEY, hashes.SHA256()).public_bytes(Encoding.PEM)
    return {"apns_certificate": SecretStr(pem.decode() + P8), "apns_sandbox": True}


@pytest.mark.parametrize(
    ("settings", "ok", "words"),
    [
        (WITH_KEY, True, "Not checked"),
        (WITH_KEY | {"apns_key": SecretStr("AuthKey.p8")}, False, "text of a .p8 file"),
        (WITH_KEY | {"apns_key_id": "AuthKey_ABCDE12345"}, False, "APNS_KEY_ID"),
        (WITH_KEY | {"apns_team_id": "Example Inc"}, False, "APNS_TEAM_ID"),
        (WITH_KEY | {"apns_topic": "My App"}, False, "not a bundle id"),
        ({}, False, "neither"),
        (certificate(), True, "Not checked"),
        (certificate("com.example.app.voip"), True, "Not checked"),
        (certificate(days=10), True, "Renew"),
        (certificate(days=-1), False, "expired on 2029-12-31"),
        (certificate("com.example.application"), False, "is for com.example.application"),
        (certificate() | {"apns_sandbox": False}, False, "sandbox only"),
    ],
)
def test_what_the_settings_alone_show(settings, ok, words):
    found = finding(Config.model_construct(**{"apns_topic": "com.example.app"} | settings), NOW)
    assert found.ok == ok and words in f"{found.detail} {found.remedy}"
