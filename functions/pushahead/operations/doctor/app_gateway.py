"""The doctor's check of `app_gateway`, made as an app with no token would call it."""

from uuid import uuid4

from pushahead.cloud.config import is_loopback
from pushahead.cloud.context import Cloud
from pushahead.operations.doctor.findings import Finding
from pushahead.project.current import current_settings

CHECK = "app gateway"
PATIENCE_SECONDS = 15.0  # Allows for a cold start.


def findings(cloud: Cloud) -> list[Finding]:
    if not (url := cloud.config.app_gateway_url):
        return []
    import requests

    try:
        with requests.Session() as session:
            session.trust_env = not is_loopback(url)
            reply = session.get(f"{url}/v1/app/devices/{uuid4()}", timeout=PATIENCE_SECONDS, allow_redirects=False)
    except requests.RequestException as error:
        return [_failed(f"{url} gave no answer ({type(error).__name__}).", "Run scripts/deploy, and read its logs.")]
    status, ours = reply.status_code, reply.headers.get("Content-Type") == "application/problem+json"
    if not ours and status in (401, 403):
        remedy = 'Run scripts/deploy. See "If public access is refused" in docs/deploying.md.'
        return [_failed(f"Cloud Run answered {status}, so apps can't reach {url}.", remedy)]
    if not ours or status != 401:
        remedy = "Read the gateway's logs. Check its instance limit, and that its account has roles/datastore.user."
        return [_failed(f"{url} answered {status} to a call with no token, where 401 is right.", remedy)]
    advice = None
    if not current_settings(cloud).values.needs_app_check(local=cloud.config.emulated):
        advice = "Anyone who can sign in can register devices from a script. Set require_app_check to true."
    return [Finding(check=CHECK, ok=True, detail="It is public, reads Firestore and asks for a token.", remedy=advice)]


def _failed(detail: str, remedy: str) -> Finding:
    return Finding(check=CHECK, ok=False, detail=detail, remedy=remedy)
