"""Sessions: a signed cookie that says whose it is, and a record that says that it hasn't ended.

The signature needs no secret of its own. It is made with a hash of the key that began the session, or for a member with
the provider's client secret. It is checked first, so a stranger's cookie costs no read.
"""

import hmac
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer

from pushahead.cloud.config import Config
from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import all_at_once
from pushahead.cloud.writes import deleting
from pushahead.project.current import current_settings
from pushahead.project.keys import ApiKey, Keys
from pushahead.project.members import Member, read_member
from pushahead.project.roles import Account
from pushahead.project.sessions import Sessions, StoredSession
from pushahead.values.addresses import digest

LIFETIME_SECONDS = 12 * 3_600
FORMAT = 2
# Each sign-in adds one record and clears away this many, so the sweep needn't look.
EXPIRED_DELETED_AT_ONCE = 50


class Cookie(NamedTuple):
    """What a cookie with a good signature says. Its session may have ended."""

    csrf: str  # Every form repeats it.
    key: Account | None = None
    email: str = ""
    term: str = ""


def new_token() -> str:
    return secrets.token_urlsafe(24)


def same_token(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(), expected.encode())


def begin(holder: ApiKey | Member, cloud: Cloud, *, replacing: Cookie | None) -> str:
    """The cookie's value. A member is saved too, so this raises Conflict if they have changed since they were read."""
    current_settings(cloud, even_if_paused=True)  # A restore has to be found before the session begins, or it ends it.
    token, real_now = new_token(), datetime.now(UTC)
    session = StoredSession(
        id=digest(token), began_at=cloud.clock.now(), expires_at=real_now + timedelta(seconds=LIFETIME_SECONDS)
    )
    ended = {it.id for it in Sessions(cloud.store).expired(real_now).first(EXPIRED_DELETED_AT_ONCE)}
    ended |= {digest(replacing.csrf)} if replacing else set()
    members = [holder] if isinstance(holder, Member) else []
    cloud.store.save_with(session, members, *(deleting(session.but(id=id)) for id in ended))
    if isinstance(holder, Member):
        claims = {"v": FORMAT, "csrf": token, "email": holder.email, "term": holder.term}
        return provider_signer("member", cloud.config).dumps(claims)
    return _key_signer(holder, cloud.config).dumps({"v": FORMAT, "csrf": token})


def read(value: str, keys: Keys, config: Config) -> Cookie | None:
    for api_key in keys.known:
        with suppress(BadData):
            return Cookie(_key_signer(api_key, config).loads(value, LIFETIME_SECONDS)["csrf"], key=api_key.account)
    if config.oidc_client_secret:
        with suppress(BadData):
            claims = provider_signer("member", config).loads(value, LIFETIME_SECONDS)
            return Cookie(claims["csrf"], email=claims["email"], term=claims["term"])
    return None


def resume(cookie: Cookie, cloud: Cloud) -> Account | None:
    """Nothing about a session is cached, so every instance knows at once, and none admits anyone during an outage."""
    session: StoredSession | None
    member: Member | None
    if cookie.key:
        session, member = _stored(cookie, cloud), None
    else:
        session, member = all_at_once(lambda: _stored(cookie, cloud), lambda: read_member(cookie.email, cloud))
    restore = current_settings(cloud, even_if_paused=True).restore
    if session is None or (restore and session.is_from_before(restore)):
        return None
    if member:
        return member.account(cloud.config, restore) if member.term == cookie.term else None
    return cookie.key


def end(cookie: Cookie, cloud: Cloud) -> None:
    if session := _stored(cookie, cloud):
        cloud.store.commit(deleting(session.but(version=None)))


def _stored(cookie: Cookie, cloud: Cloud) -> StoredSession | None:
    return cloud.store.get(StoredSession, digest(cookie.csrf))


def provider_signer(purpose: str, config: Config) -> URLSafeTimedSerializer:
    assert config.oidc_client_secret
    salt = f"{purpose}/{config.project}/{config.name}/{config.oidc_issuer}"
    return _signer(config.oidc_client_secret.get_secret_value().encode(), salt)


def _key_signer(api_key: ApiKey, config: Config) -> URLSafeTimedSerializer:
    # With the role in the salt, changing it ends the key's sessions, as removing the key does.
    return _signer(api_key.key_hash, f"console/{config.project}/{api_key.account.role}/{api_key.account.name}")


def _signer(secret: bytes, salt: str) -> URLSafeTimedSerializer:
    return URLSafeTimedSerializer(secret, salt, signer_kwargs={"key_derivation": "hmac", "digest_method": "sha256"})
