"""API keys."""

import hashlib
import hmac
from typing import NamedTuple, cast

from pushahead.cloud.config import PREFIX, Config, Misconfigured
from pushahead.project.roles import GRANTS, Account, Role, either
from pushahead.values.errors import Unauthenticated


class ApiKey(NamedTuple):
    account: Account
    key_hash: bytes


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
    if not (name and key and role.lower() in GRANTS):
        raise Misconfigured(
            f"{PREFIX}API_KEYS: entry {number} is not name:role:key with a role of {either(list(GRANTS))}"
        )
    return ApiKey(Account(name, cast(Role, role.lower())), _hashed(key))


def _hashed(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
