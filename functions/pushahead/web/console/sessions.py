"""Sessions that need no storage and no secret of their own: each is signed with a hash of the key that began it."""

import hmac
import secrets
from contextlib import suppress
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from pushahead.project.keys import ApiKey, Keys
from pushahead.project.roles import Account

# In real time, so that moving the local clock signs nobody out.
LIFETIME_SECONDS = 12 * 3_600
FORMAT = 1


class Session(NamedTuple):
    account: Account
    csrf: str  # Every form repeats it.


def new_token() -> str:
    return secrets.token_urlsafe(24)


def same_token(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(), expected.encode())


def begin(api_key: ApiKey, project: str) -> str:
    """The cookie's value."""
    return _signer(api_key, project).dumps({"v": FORMAT, "csrf": new_token()})


def resume(cookie: str, keys: Keys, project: str) -> Session | None:
    for api_key in keys.known:
        with suppress(BadData):
            return Session(api_key.account, _signer(api_key, project).loads(cookie, LIFETIME_SECONDS)["csrf"])
    return None


def _signer(api_key: ApiKey, project: str) -> URLSafeTimedSerializer:
    # With the role in the salt, changing it ends the key's sessions, as removing the key does.
    return URLSafeTimedSerializer(
        api_key.key_hash,
        salt=f"console/{project}/{api_key.account.role}/{api_key.account.name}",
        signer_kwargs={"key_derivation": "hmac", "digest_method": "sha256"},
    )
