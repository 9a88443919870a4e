"""API keys and their roles."""

import hashlib
import hmac
from typing import Literal, NamedTuple, cast, get_args

from pushahead.cloud.config import PREFIX, Config, Misconfigured
from pushahead.values.errors import Forbidden, Unauthenticated

Role = Literal["register", "read", "write", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)


class ApiKey(NamedTuple):
    name: str
    role: Role
    key_hash: bytes

    def may(self, role: Role) -> bool:
        """Each role includes those before it, except that a key for reading may not register."""
        return ROLES.index(self.role) >= ROLES.index(role) and (self.role, role) != ("read", "register")

    def require(self, role: Role) -> None:
        if not self.may(role):
            raise Forbidden("forbidden", f"This needs the {named(role)} role, and the key has {self.role}.")


def named(role: Role) -> str:
    return "register or write" if role == "register" else role


class Keys:
    def __init__(self, config: Config) -> None:
        entries = config.api_keys.get_secret_value().replace("\n", ",").split(",")
        self.known = [_parsed(entry, number) for number, entry in enumerate(entries, 1) if entry.strip()]
        if len({api_key.key_hash for api_key in self.known}) < len(self.known):
            raise Misconfigured(f"{PREFIX}API_KEYS: two entries have the same key")

    def find(self, key: str) -> ApiKey:
        key_hash = _hashed(key)
        for api_key in self.known:
            if hmac.compare_digest(api_key.key_hash, key_hash):
                return api_key
        raise Unauthenticated("unauthenticated", "This needs a valid API key, as `Authorization: Bearer KEY`.")


def _parsed(entry: str, number: int) -> ApiKey:
    name, role, key = (*(part.strip() for part in entry.split(":", 2)), "", "")[:3]
    if not (name and key and role.lower() in ROLES):
        raise Misconfigured(
            f"{PREFIX}API_KEYS: entry {number} is not name:role:key with a role of register, read, write or admin"
        )
    return ApiKey(name, cast(Role, role.lower()), _hashed(key))


def _hashed(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
