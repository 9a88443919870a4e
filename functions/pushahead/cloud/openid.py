"""The OpenID Connect provider, through Authlib. Importing this is slow, so it is done where it is first needed."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import (
    BaseApp,
    FrameworkIntegration,
    MismatchingIssuerError,
    OAuth2Mixin,
    OpenIDMixin,
)
from authlib.integrations.requests_client import OAuth2Session
from joserfc.errors import JoseError

from pushahead.cloud.config import GOOGLE, Config, is_loopback
from pushahead.values.errors import Json

PATIENCE_SECONDS = 5.0  # For each call. A sign-in makes four at most.
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_CLIENT_ERRORS = ("invalid_client", "unauthorized_client")


class ProviderError(Exception):
    """The text says what went wrong, and holds no code, token or secret."""


class ProviderDown(ProviderError):
    """It gave no answer that we can use."""


class ClientRefused(ProviderError):
    """It doesn't accept our id and secret."""


class AnswerRefused(ProviderError):
    """The code is wrong or spent, or the ID token isn't for this attempt."""


class Attempt(NamedTuple):
    """What the browser keeps while it is at the provider."""

    state: str
    nonce: str
    code_verifier: str
    redirect_uri: str

    @staticmethod
    def new(redirect_uri: str) -> "Attempt":
        return Attempt(secrets.token_urlsafe(24), secrets.token_urlsafe(24), secrets.token_urlsafe(48), redirect_uri)


class Person(NamedTuple):
    subject: str
    email: str
    is_verified: bool


class _Session(OAuth2Session):
    def request(self, method: str, url: str, *arguments: Any, **options: Any) -> requests.Response:  # type: ignore[override]
        self.trust_env = not is_loopback(url)
        options |= {"timeout": PATIENCE_SECONDS, "allow_redirects": False}
        return super().request(method, url, *arguments, **options)


class _Client(OAuth2Mixin[requests.Response], OpenIDMixin, BaseApp[requests.Response]):
    client_cls = _Session


class Provider:
    """Made anew for each use, so that new keys are known at once, and nobody is sent to a provider that is down."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._client = _Client(
            FrameworkIntegration("provider"),
            client_id=config.oidc_client_id,
            client_secret=config.oidc_client_secret and config.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{config.oidc_issuer}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256"},
        )
        with _translated():
            self._metadata = self._client.load_server_metadata()
            self._check_endpoints()
        methods = self._metadata.get("token_endpoint_auth_methods_supported")
        if methods and "client_secret_basic" not in methods:
            self._client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"

    def address_for(self, attempt: Attempt) -> str:
        # Otherwise Google picks the account itself, and someone who is refused can never try their other one.
        choice = {"prompt": "select_account"} if self._config.oidc_issuer == GOOGLE else {}
        with _translated():
            return str(self._client.create_authorization_url(**attempt._asdict(), **choice)["url"])

    def person_with(self, code: str, attempt: Attempt) -> Person:
        with _translated():
            token = self._client.fetch_access_token(
                attempt.redirect_uri, code=code, code_verifier=attempt.code_verifier
            )
            issuers = [self._metadata["issuer"]]
            if issuers == [GOOGLE]:  # Its tokens may name it either way.
                issuers.append(GOOGLE.removeprefix("https://"))
            claims: Json | None = self._client.parse_id_token(token, attempt.nonce, {"iss": {"values": issuers}})
            if not (claims and claims["sub"]):
                raise AnswerRefused("it sent no ID token")
            if not {"email", "email_verified"} <= claims.keys() and self._metadata.get("userinfo_endpoint"):
                claims = self._client.userinfo(token={**token, "userinfo": claims})  # Which checks that `sub` agrees.
        verified = claims.get("email_verified")
        return Person(str(claims["sub"]), str(claims.get("email") or ""), verified is True or verified == "true")

    def _check_endpoints(self) -> None:
        for name in (*_ENDPOINTS, *self._metadata.keys() & {"userinfo_endpoint"}):
            url = str(self._metadata.get(name))
            if not (is_loopback(url) if is_loopback(self._config.oidc_issuer) else url.startswith("https://")):
                raise ProviderDown(f"its discovery document has no {name} that is safe to use")


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except MismatchingIssuerError:
        raise ProviderDown("its discovery document names another issuer") from None
    except (AuthlibBaseError, JoseError) as error:
        kind = ClientRefused if error.error in _CLIENT_ERRORS else AnswerRefused
        raise kind(str(error.error)[:100]) from None
    except requests.HTTPError as error:
        raise ProviderDown(f"it answered {error.response.status_code}") from None
    except requests.JSONDecodeError:
        raise ProviderDown("its answer is not JSON") from None
    except requests.RequestException as error:
        raise ProviderDown(f"it gave no answer ({type(error).__name__})") from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:  # Authlib trusts the shape of what it reads.
        raise ProviderDown(f"its answer can't be read ({type(error).__name__})") from None
