"""The doctor's check of direct APNs. Apple has no dry run, so it covers only what the settings themselves show."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from cryptography import x509

from pushahead.cloud.config import PREFIX, Config, Misconfigured
from pushahead.cloud.providers.apns import client_pem, signing_key
from pushahead.operations.doctor.findings import Finding

CHECK = "apns"
RENEW_AHEAD = timedelta(days=30)

_BUNDLE_ID = re.compile(r"[A-Za-z0-9_.-]+")
_APPLE_ID = re.compile(r"[A-Za-z0-9]{10}")
# The extensions by which Apple marks what a certificate is good for.
_ENVIRONMENTS = {"1.2.840.113635.100.6.3.1": "sandbox", "1.2.840.113635.100.6.3.2": "production"}
_TOPICS = "1.2.840.113635.100.6.3.6"


def finding(config: Config, now: datetime) -> Finding:
    """Only `send` holds the credentials, so this runs there."""
    environment = "sandbox" if config.apns_sandbox else "production"
    topic = (config.apns_topic or "").strip()
    errors: list[str] = []
    if not _BUNDLE_ID.fullmatch(topic):
        errors.append(f"{PREFIX}APNS_TOPIC is not a bundle id, such as com.example.app")
    advice = None
    checked = ""
    try:
        if config.apns_key:
            signing_key(config.apns_key)
            errors += _id_errors(config)
            checked = "The key can sign, and its ids and the topic are well formed."
        elif config.apns_certificate:
            certificate = x509.load_pem_x509_certificate(client_pem(config.apns_certificate))
            errors += _certificate_errors(certificate, topic, environment, now)
            checked = f"The certificate matches its key, and lasts until {certificate.not_valid_after_utc:%Y-%m-%d}."
            if certificate.not_valid_after_utc - now < RENEW_AHEAD:
                advice = "Renew the certificate before then, or move to a .p8 key, which doesn't expire."
        else:
            errors.append(f"send has neither {PREFIX}APNS_KEY nor {PREFIX}APNS_CERTIFICATE")
    except Misconfigured as error:
        errors.append(str(error))
    if errors:
        remedy = 'Mend that setting and deploy again. See "Send straight to APNs" in docs/guides/operating.md.'
        return Finding(check=CHECK, ok=False, detail="; ".join(errors) + ".", remedy=remedy)
    unchecked = f"Not checked: whether Apple accepts it for {topic} in {environment}. Only a real push shows that."
    return Finding(check=CHECK, ok=True, detail=f"{checked} {unchecked}", remedy=advice)


def _id_errors(config: Config) -> Iterator[str]:
    for name, id in (("KEY_ID", config.apns_key_id), ("TEAM_ID", config.apns_team_id)):
        if not _APPLE_ID.fullmatch((id or "").strip()):
            yield f"{PREFIX}APNS_{name} is not 10 letters and digits, as Apple's ids are"


def _certificate_errors(certificate: x509.Certificate, topic: str, environment: str, now: datetime) -> Iterator[str]:
    name = f"{PREFIX}APNS_CERTIFICATE"
    if certificate.not_valid_after_utc <= now:
        yield f"{name} expired on {certificate.not_valid_after_utc:%Y-%m-%d}"
    extensions = {extension.oid.dotted_string: extension.value for extension in certificate.extensions}
    environments = [good_for for oid, good_for in _ENVIRONMENTS.items() if oid in extensions]
    if environments and environment not in environments:
        yield f"{name} is for {environments[0]} only, but {PREFIX}APNS_SANDBOX chooses {environment}"
    apps = [str(it.value) for it in certificate.subject.get_attributes_for_oid(x509.NameOID.USER_ID)]
    listed = extensions[_TOPICS].public_bytes() if _TOPICS in extensions else b""
    # A VoIP certificate names the bundle id with a suffix.
    if apps and not f"{apps[0]}.".startswith(f"{topic}.") and topic.encode() not in listed:
        yield f"{name} is for {apps[0]}, but {PREFIX}APNS_TOPIC is {topic}"
