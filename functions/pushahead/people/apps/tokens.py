"""Verifies Firebase ID tokens and App Check tokens. Only `app_gateway` and local mode ever load firebase-admin."""

import json
import os
from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from pushahead.cloud.config import Config
from pushahead.messages.parts import part
from pushahead.people.apps.public_keys import PublicKeys
from pushahead.people.device_input import could_be_user_id
from pushahead.values.errors import Json, Unauthenticated

ID_KEYS_URL = "https://www.googleapis.com/robot/v1/metadata/x509/securetoken@system.gserviceaccount.com"
APP_CHECK_KEYS_URL = "https://firebaseappcheck.googleapis.com/v1/jwks"
APP_CHECK_ISSUER = "https://firebaseappcheck.googleapis.com/"
CLOCK_SKEW_SECONDS = 10  # An app uses a token the moment that it is issued.
# What the libraries raise for a claim of the wrong type or size, or for text that is not Unicode.
_CLAIM_ERRORS = (ValueError, TypeError, OverflowError, RecursionError)


class Tokens:
    def __init__(self, config: Config, *, unsigned: bool = False) -> None:
        """`unsigned` admits the Auth emulator's ID tokens. It is not a setting, so no environment can turn it on."""
        self._project = config.fcm_project or config.project
        self._unsigned = unsigned
        stand_in = config.firebase_keys_url
        self._has_keys = bool(stand_in) or not config.emulated  # Among stand-ins, Google is never called.
        self._id_keys = PublicKeys(f"{stand_in}/id-token" if stand_in else ID_KEYS_URL, _certificates)
        self._app_check_keys = PublicKeys(f"{stand_in}/app-check" if stand_in else APP_CHECK_KEYS_URL, _key_set)

    def user_of(self, id_token: str) -> str | None:
        """None for someone who is signed in anonymously."""
        if self._unsigned and id_token.endswith("."):
            claims = self._emulators_claims(id_token)
        else:
            claims = self._verified("ID token", id_token, self._id_keys, self._verify_id_token)
        firebase = part(claims, "firebase")
        # Each tenant has uids of its own, so its "ann" is not the project's. firebase-admin doesn't look.
        if firebase.get("tenant") is not None:
            raise _rejected("ID token", "is of an Identity Platform tenant, and not of the project's own users")
        user_id: str = claims["sub"]
        # The registry trims ids, so such a one would be taken for another user's, and it can't store half a character.
        if not could_be_user_id(user_id) or user_id != user_id.strip() or len(user_id) > 128:
            raise _rejected(
                "ID token", "has a uid that is blank, too long, not Unicode, or starts or ends with a space"
            )
        # The provider is how the session began. Someone who has since signed up has an identity.
        anonymous = firebase.get("sign_in_provider") == "anonymous" and not firebase.get("identities")
        return None if anonymous else user_id

    def check_app(self, token: str) -> None:
        self._verified("App Check token", token, self._app_check_keys, self._verify_app_check_token)

    def _verified(self, noun: str, token: str, keys: PublicKeys, verify: Callable[[str], Json]) -> Json:
        import jwt
        from firebase_admin.exceptions import InvalidArgumentError  # type: ignore[import-untyped]

        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") != "RS256" or not header.get("kid"):
                raise _rejected(noun, "is not signed by Firebase")
            if not self._has_keys:
                raise _rejected(noun, "can't be checked here, since local mode never fetches Google's keys")
            if not keys.has(header["kid"]):
                raise _rejected(noun, "is not signed by Firebase")
            jwt.decode(token, options={"verify_signature": False})  # firebase-admin assumes that it holds an object.
            return verify(token)
        except (jwt.InvalidTokenError, InvalidArgumentError, *_CLAIM_ERRORS) as error:
            # The library's own text may quote the token.
            expired = "expired" in str(error)
            raise _rejected(noun, "has expired" if expired else f"is not valid for {self._project}") from None

    def _emulators_claims(self, token: str) -> Json:
        import jwt

        checks: Any = {"verify_signature": False, "require": ["exp", "sub"]}
        checks |= {f"verify_{claim}": True for claim in ("exp", "aud", "iss", "sub")}
        issuer = f"https://securetoken.google.com/{self._project}"
        try:
            return jwt.decode(token, options=checks, audience=self._project, issuer=issuer)
        except jwt.ExpiredSignatureError:
            raise _rejected("ID token", "has expired") from None
        except (jwt.InvalidTokenError, *_CLAIM_ERRORS):
            raise _rejected("ID token", f"is not valid for {self._project}") from None

    def _verify_id_token(self, token: str) -> Json:
        # With this variable set, firebase-admin skips the signature. It looks on every call, and has no switch.
        os.environ.pop("FIREBASE_AUTH_EMULATOR_HOST", None)
        claims: Json = self._auth.verify_id_token(token, clock_skew_seconds=CLOCK_SKEW_SECONDS)
        return claims

    def _verify_app_check_token(self, token: str) -> Json:
        """Firebase's own checks. firebase-admin makes the same ones, but allows no clock skew."""
        import jwt

        header = jwt.get_unverified_header(token)
        claims = jwt.decode(
            token,
            self._app_check_keys.held[header["kid"]].key,
            algorithms=["RS256"],
            audience=f"projects/{self._project}",
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iss", "sub"]},
        )
        if not (header.get("typ") == "JWT" and claims["sub"] and str(claims["iss"]).startswith(APP_CHECK_ISSUER)):
            raise jwt.InvalidTokenError
        return claims

    @cached_property
    def _auth(self) -> Any:
        """Verifying needs only public keys. With no credentials given, the library would go looking for some."""
        from firebase_admin import App, auth  # type: ignore[import-untyped]
        from google.auth.credentials import AnonymousCredentials

        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        client = auth.Client(App("pushahead", anonymous, {"projectId": self._project}))
        _give_keys(client, self._id_keys)
        return client


def _give_keys(client: Any, keys: PublicKeys) -> None:
    """Replaces the transport by which firebase-admin fetches certificates.

    The library has no public way to be given keys, so this is our one use of a private name. The functions pin the
    library's version, and the tests try this against that version.
    """
    from google.auth.transport import Request

    verifier = getattr(client, "_token_verifier", None)
    if verifier is None or not isinstance(getattr(verifier, "request", None), Request):
        raise RuntimeError("This firebase-admin can't be given keys. Use the version in functions/requirements.txt.")
    verifier.request = lambda *_, **__: SimpleNamespace(status=200, data=json.dumps(keys.held).encode())


def _certificates(reply: Any) -> dict[str, str]:
    from cryptography.x509 import load_pem_x509_certificate

    if not [load_pem_x509_certificate(text.encode()) for text in reply.values()]:
        raise ValueError("the reply holds no certificates")
    return dict(reply)


def _key_set(reply: Any) -> dict[str, Any]:
    from jwt import PyJWKSet

    return {key.key_id: key for key in PyJWKSet.from_dict(reply).keys if key.key_id}


def _rejected(noun: str, why: str) -> Unauthenticated:
    return Unauthenticated("unauthenticated", f"The {noun} {why}.")
