"""google.auth's own service account credentials, against a token endpoint on loopback."""

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from flask import Flask
from google.auth.exceptions import DefaultCredentialsError
from google.oauth2.service_account import Credentials

from pushahead.cloud.providers.answers import Verdict
from pushahead.cloud.providers.oauth import FETCH_PAUSE, SCOPE, AccessTokens
from pushahead.local.cloud import Served
from tests.support.firebase import private_key

PASSING, FINAL = (Verdict.UNSENT, "OAUTH_UNAVAILABLE"), (Verdict.SETUP, "NO_CREDENTIALS")


@pytest.fixture(scope="module")
def endpoint():
    app = Flask("tokens")
    app.add_url_rule("/token", "token", lambda: server.reply, methods=["POST"])
    server = Served(app)
    pem = private_key("id").private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    account = {"client_email": "send@example.com", "private_key": pem, "token_uri": f"{server.url}/token"}
    server.credentials = Credentials.from_service_account_info(account, scopes=[SCOPE])
    yield server
    server.stop()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (("<html>Bad Gateway</html>", 502), PASSING),
        (({"error": "bad_gateway"}, 502), PASSING),
        (("", 501), PASSING),
        (({"error": "rate_limit_exceeded"}, 429), PASSING),
        (("<html>Sign in to the network</html>", 200), PASSING),
        (('{"access_tok', 200), PASSING),
        (({}, 200), PASSING),
        ((b"\xff\xfe", 400), PASSING),
        (("<html>Bad Request</html>", 400), PASSING),
        (({"error": "invalid_grant"}, 400), FINAL),
        (({"error": "disabled_client"}, 401), FINAL),
    ],
    ids=str,
)
def test_only_oauths_own_rejection_is_a_set_up_error(endpoint, clock, monkeypatch, reply, expected):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    tokens, endpoint.reply = AccessTokens(lambda: endpoint.credentials, clock), reply
    assert tokens.current()[:2] == expected

    endpoint.reply = {"access_token": "fresh", "expires_in": 3600}
    clock.at += FETCH_PAUSE
    assert b"authorization: Bearer fresh" in tokens.current().headers


def test_on_cloud_run_finding_no_credentials_is_a_passing_error(clock, monkeypatch):
    def none_found():
        raise DefaultCredentialsError

    monkeypatch.setenv("K_SERVICE", "send")
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
    assert AccessTokens(none_found, clock).current()[:2] == PASSING
