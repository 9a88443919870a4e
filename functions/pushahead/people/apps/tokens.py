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
_ODD_CLAIMS = (ValueError, TypeError, OverflowError, RecursionError)


class Tokens:
    def __init__(self, config: Config, *, unsigned: bool = False) -> None:
        """`unsigned` admits the Auth emulator's ID tokens. It is not a setting, so no environment can turn it on."""
        self._project, self._unsigned = config.fcm_project or config.project, unsigned
        urls = (ID_KEYS_URL, APP_CHECK_KEYS_URL)
        if stand_in := config.firebase_keys_url:
            urls = (f"{stand_in}/id-token", f"{stand_in}/app-check")
        self._has_keys = bool(stand_in) or not config.emulated  # Among stand-ins, Google is never called.
        self._id_keys, self._app_check_keys = PublicKeys(urls[0], _certificates), PublicKeys(urls[1], _key_set)

    def user_of(self, id_token: str) -> str | None:
        """None for someone who is signed in anonymously."""
        if self._unsigned and id_token.endswith("."):
            claims = self._emulators_claims(id_token)
        else:
            claims = self._verified("ID token", id_token, self._id_keys, self._verify_id_token)
        firebase = part(claims, "firebase")
        # Each tenant has uids of its own, so its "ann" is not the project's. firebase-admin doesn't look.
        if firebase.get("tenant") is not None:
            raise _refused("ID token", "is of an Identity Platform tenant, and not of the project's own users")
        user_id: str = claims["sub"]
        # The registry trims ids, so such a one would be taken for another user's, and it can't store half a character.
        if not could_be_user_id(user_id) or user_id != user_id.strip() or len(user_id) > 128:
            raise _refused("ID token", "has a uid that is blank, too long, not Unicode, or starts or ends with a space")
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
                raise _refused(noun, "is not signed by Firebase")
            if not self._has_keys:
                raise _refused(noun, "can't be checked here, since local mode never fetches Google's keys")
            if not keys.has(header["kid"]):
                raise _refused(noun, "is not signed by Firebase")
            jwt.decode(token, options={"verify_signature": False})  # firebase-admin assumes that it holds an object.
            return verify(token)
        except (jwt.InvalidTokenError, InvalidArgumentError, *_ODD_CLAIMS) as error:
            # The library's own text may quote the token.
            expired = "expired" in str(error)
            raise _refused(noun, "has expired" if expired else f"is not valid for {self._project}") from None

    def _emulators_claims(self, token: str) -> Json:
        import jwt

        checks: Any = {"verify_signature": False, "require": ["exp", "sub"]}
        checks |= {f"verify_{claim}": True for claim in ("exp", "aud", "iss", "sub")}
        issuer = f"https://securetoken.google.com/{self._project}"
        try:
            return jwt.decode(token, options=checks, audience=self._project, issuer=issuer)
        except jwt.ExpiredSignatureError:
            raise _refused("ID token", "has expired") from None
        except (jwt.InvalidTokenError, *_ODD_CLAIMS):
            raise _refused("ID token", f"is not valid for {self._project}") from None

    def _verify_id_token(self, token: str) -> Json:
        # With this variable set, firebase-admin skips the signature. It looks on every call, and has no switch.
        os.environ.pop("FIREBASE_AUTH_EMULATOR_HOST", None)
        claims: Json = self._auth.verify_id_token(token, clock_skew_seconds=CLOCK_SKEW_SECONDS)
        return claims

    def _verify_app_check_token(self, token: str) -> Json:
        """Firebase's own checks. firebase-admin makes the same ones, but allows no clock skew."""
        import jwt

        claims = jwt.decode(
            token,
            self._app_check_keys.held[jwt.get_unverified_header(token)["kid"]].key,
            algorithms=["RS256"],
            audience=f"projects/{self._project}",
            leeway=CLOCK_SKEW_SECONDS,
            options={"require": ["exp", "iss", "sub"]},
        )
        is_typed = jwt.get_unverified_header(token).get("typ") == "JWT"
        if not (is_typed and claims["sub"] and str(claims["iss"]).startswith(APP_CHECK_ISSUER)):
            raise jwt.InvalidTokenError
        return claims

    @cached_property
    def _firebase(self) -> Any:
        """Verifying needs only public keys. With no credentials given, the library would go looking for some."""
        import firebase_admin  # type: ignore[import-untyped]
        from google.auth.credentials import AnonymousCredentials

        anonymous = AnonymousCredentials()  # type: ignore[no-untyped-call]
        return firebase_admin.App("pushahead", anonymous, {"projectId": self._project})

    @cached_property
    def _auth(self) -> Any:
        from firebase_admin import auth

        def reply(*_: object, **__: object) -> SimpleNamespace:
            return SimpleNamespace(status=200, data=json.dumps(self._id_keys.held).encode())

        client = auth.Client(self._firebase)
        # firebase-admin has no public way to be given keys. Should it rename this, fail before it fetches its own.
        assert client._token_verifier.request
        client._token_verifier.request = reply
        return client


def _certificates(reply: Any) -> dict[str, str]:
    from cryptography.x509 import load_pem_x509_certificate

    if not [load_pem_x509_certificate(text.encode()) for text in reply.values()]:
        raise ValueError("the reply holds no certificates")
    return dict(reply)


def _key_set(reply: Any) -> dict[str, Any]:
    from jwt import PyJWKSet

    return {key.key_id: key for key in PyJWKSet.from_dict(reply).keys if key.key_id}


def _refused(noun: str, why: str) -> Unauthenticated:
    return Unauthenticated("unauthenticated", f"The {noun} {why}.")
