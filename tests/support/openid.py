"""PyPI's oidc-provider-mock on loopback, made as strict as a real provider.

By itself it checks a registered client's secret and redirect URI, wants a nonce, and takes each code once. It ignores
PKCE, so that is checked here. Its page also links a stylesheet on the internet, which is taken out.
"""

import hashlib
import re
from base64 import urlsafe_b64encode
from operator import attrgetter
from urllib.parse import parse_qsl, urlsplit

import flask
import oidc_provider_mock
import requests
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock._app import OpenIDCode

from pushahead.local.cloud import Served


def _fit_to_our_authlib():
    """It was written for an older Authlib than ours. This touches only Authlib's server side, which we don't use."""
    for name in ("redirect_uri", "data"):
        if not hasattr(OAuth2Request, name):
            setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")))
    if "get_client_claims" not in vars(OpenIDCode):  # Its last release for Python 3.11.
        OpenIDCode.get_client_claims = lambda self, client: {"iss": self.get_jwt_config(None)["iss"]}
        OpenIDCode.resolve_client_private_key = lambda self, client: self.get_jwt_config(None)["key"]


class Provider:
    def __init__(self):
        _fit_to_our_authlib()
        app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        app.debug = False
        app.before_request(self._before)
        app.after_request(self._after)
        self._served = Served(app)
        self.url, self._challenges = self._served.url, {}
        self.instead = {}  # By path: a function that answers in the provider's place.
        self.http = requests.Session()
        self.http.trust_env = False

    def stop(self):
        self._served.stop()

    def register(self, *consoles):
        """The settings of a deployment that has its console at these addresses."""
        uris = [f"{console}/sign-in/callback" for console in consoles]
        client = self.http.post(f"{self.url}/oauth2/clients", json={"redirect_uris": uris}).json()
        return {
            "oidc_issuer": self.url,
            "oidc_client_id": client["client_id"],
            "oidc_client_secret": client["client_secret"],
        }

    def account(self, subject, email, verified=True):
        claims = {"email": email} | ({} if verified is None else {"email_verified": verified})
        assert self.http.put(f"{self.url}/users/{subject}", json=claims).ok
        return subject

    def authorize(self, address, subject):
        """Where it sends the browser back to."""
        reply = self.http.post(address, {"sub": subject}, allow_redirects=False)
        assert reply.is_redirect, reply.text
        return reply.headers["Location"]

    def _before(self):
        request = flask.request
        if request.path in self.instead:
            return self.instead[request.path]()
        if request.path == "/oauth2/authorize" and request.args.get("code_challenge_method") != "S256":
            return {"error": "invalid_request"}, 400
        if request.path == "/oauth2/token" and (challenge := self._challenges.get(request.form.get("code"))):
            hashed = hashlib.sha256(request.form.get("code_verifier", "").encode()).digest()
            if urlsafe_b64encode(hashed).decode().rstrip("=") != challenge:
                return {"error": "invalid_grant"}, 400
        return None

    def _after(self, response):
        if code := dict(parse_qsl(urlsplit(response.location or "").query)).get("code"):
            self._challenges[code] = flask.request.args["code_challenge"]
        if response.mimetype == "text/html":
            response.set_data(re.sub(r"<(link|script)\b[^>]*https?://[^>]*>(</script>)?", "", response.get_data(True)))
        return response
