"""Google's public keys, fetched so that a key server in trouble is never taken for a bad token.

firebase-admin's own fetches report a garbled reply as an invalid token, and make every request wait for its own
try: up to 30 s each, one after another, for App Check.
"""

import math
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

import requests

from pushahead.cloud.config import is_loopback
from pushahead.cloud.logs import Event, log

FETCH_SECONDS = 4.0
FRESH_SECONDS = 3_600
USABLE_SECONDS = 6 * 3_600  # The longest that Firebase advises keeping App Check's keys.
# A token that names an unknown key may be newer than our keys, but made-up ones must not each cost a fetch.
UNKNOWN_KEY_SECONDS = 60
RETRY_SECONDS = 2.0


class KeysUnavailable(Exception):
    """The token may be good or bad: there is no telling until the keys can be fetched."""


class PublicKeys:
    def __init__(self, url: str, read: Callable[[Any], Mapping[str, Any]]) -> None:
        """`read` turns the reply's JSON into keys by id, and raises if it holds none."""
        self._url, self._read = url, read
        self.held: Mapping[str, Any] = {}
        self._fetched_at = self._tried_at = -math.inf
        self._fetch: threading.Thread | None = None
        self._lock = threading.Lock()

    def has(self, key_id: str) -> bool:
        age = time.monotonic() - self._fetched_at
        if key_id in self.held and age < USABLE_SECONDS:
            if age > FRESH_SECONDS:
                self._fetching()
            return True
        if age > UNKNOWN_KEY_SECONDS:
            self._fetching().join(FETCH_SECONDS)
            if time.monotonic() - self._fetched_at > UNKNOWN_KEY_SECONDS:
                raise KeysUnavailable
        return key_id in self.held

    def _fetching(self) -> threading.Thread:
        """Requests share one fetch. It has a thread of its own, since no timeout ends a reply that trickles in."""
        with self._lock:
            since = time.monotonic() - self._tried_at
            if not self._fetch or since > (2 * FETCH_SECONDS if self._fetch.is_alive() else RETRY_SECONDS):
                self._tried_at = time.monotonic()
                self._fetch = threading.Thread(target=self._refresh, name="keys", daemon=True)
                self._fetch.start()
            return self._fetch

    def _refresh(self) -> None:
        try:
            with requests.Session() as session:
                session.trust_env = not is_loopback(self._url)
                reply = session.get(self._url, timeout=FETCH_SECONDS, allow_redirects=False)
            if reply.status_code != 200:
                raise ValueError(f"the answer was {reply.status_code}")
            self.held, self._fetched_at = self._read(reply.json()), time.monotonic()
        except Exception as error:  # Whatever is wrong with the reply, the keys that we hold stay in use.
            log(Event.KEYS_UNAVAILABLE, url=self._url, cause=f"{type(error).__name__}: {error}"[:300])
