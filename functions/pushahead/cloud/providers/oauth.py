"""The OAuth token that FCM wants: one for the process, fetched ahead of need."""

import math
import os
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Protocol, cast

from pushahead.cloud.clock import Clock
from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.cloud.providers.error_replies import json_object, seconds_to_wait
from pushahead.cloud.providers.protocol import Credential

SCOPE = "https://www.googleapis.com/auth/firebase.messaging"
# Seconds before expiry. Google's metadata server gives no new token until the old one has under four minutes left.
RENEW_AHEAD = 180.0
FETCH_TIMEOUT = 3.0  # Seconds. Short, because a worker with no usable token waits for the fetch.
# The least seconds between fetches, since hundreds of requests can fail together. A retry waits longer than this.
FETCH_PAUSE = 5.0
REFUSALS = (400, 401, 403, 404)  # The statuses with which a token endpoint turns credentials down.


class GoogleCredentials(Protocol):
    """The part of google.auth's credentials that we use."""

    expiry: datetime | None  # Naive UTC.

    def refresh(self, request: Any) -> None: ...

    def apply(self, headers: dict[str, str]) -> None: ...


CredentialSource = Callable[[], GoogleCredentials]


class StandInCredentials:
    expiry: datetime | None = None

    def refresh(self, request: Any) -> None:
        pass

    def apply(self, headers: dict[str, str]) -> None:
        headers["authorization"] = "Bearer anonymous"


def default_credentials() -> GoogleCredentials:
    import google.auth

    return cast(GoogleCredentials, google.auth.default(scopes=[SCOPE])[0])


class AccessTokens:
    def __init__(self, source: CredentialSource, clock: Clock) -> None:
        self._source = source
        self._clock = clock
        self._lock = threading.Lock()
        self._one_fetch = threading.Lock()  # Guards `_google`. Never wait for `_lock` while holding it.
        self._google: GoogleCredentials | None = None
        self._held: Credential | Answer | None = None
        self._expires_at = -math.inf
        self._fetch_at = -math.inf
        self._replaced_at = -math.inf

    def current(self) -> Credential | Answer:
        with self._lock:
            return self._current()

    def replace(self, refused: Credential) -> Credential | Answer:
        """The first to report a refused token fetches another, and the rest share it."""
        with self._lock:
            if self._held is refused and self._clock.seconds() >= self._replaced_at + FETCH_PAUSE:
                self._held = None
                self._replaced_at = self._clock.seconds()
            return self._current()

    def _current(self) -> Credential | Answer:
        if self._held is not None and self._clock.seconds() < self._fetch_at:
            return self._held
        if isinstance(self._held, Credential) and self._clock.seconds() + FETCH_PAUSE < self._expires_at:
            # On another thread, because a worker's open requests make no progress while it waits.
            self._fetch_at = self._clock.seconds() + FETCH_PAUSE
            threading.Thread(target=self._renew, args=(self._held,), name="oauth", daemon=True).start()
            return self._held
        return self._hold(*self._fetch())

    def _renew(self, old: Credential) -> None:
        fresh, expires_at = self._fetch()
        with self._lock:
            if isinstance(fresh, Credential) and self._held is old:
                self._hold(fresh, expires_at)

    def _hold(self, fetched: Credential | Answer, expires_at: float) -> Credential | Answer:
        self._held, self._expires_at = fetched, expires_at
        self._fetch_at = max(expires_at - RENEW_AHEAD, self._clock.seconds() + FETCH_PAUSE)
        return fetched

    def _fetch(self) -> tuple[Credential | Answer, float]:
        """A token and its expiry, or why there is none."""
        headers: dict[str, str] = {}
        with self._one_fetch:
            fetch = _Fetch()
            try:
                google = self._google = self._google or self._source()
                google.refresh(fetch)
                google.apply(headers)
            except Exception as error:  # google.auth lets many kinds through, and a worker needs an answer for each.
                return _failure(error, fetch), -math.inf
            expires_at = google.expiry.replace(tzinfo=UTC).timestamp() if google.expiry else math.inf
        return Credential(tuple(f"{name}: {value}".encode() for name, value in headers.items())), expires_at


class _Fetch:
    """The transport for one fetch. It keeps the last reply, whose status google.auth leaves out of its errors."""

    def __init__(self) -> None:
        self._deadline: float | None = None  # Set by the first request, since finding credentials can be slow too.
        self._reply: Any = None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Limits the fetch to FETCH_TIMEOUT, where google.auth would wait minutes. It never retries a TimeoutError."""
        from google.auth.transport.requests import Request

        self._deadline = self._deadline or time.monotonic() + FETCH_TIMEOUT
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._reply = Request()(*args, **{**kwargs, "timeout": left})
        return self._reply

    @property
    def inconclusive(self) -> bool:
        """Whether a reply came that is not OAuth's refusal. google.auth takes a 502 or a garbled one for final."""
        if self._reply is None:
            return False
        return not (self._reply.status in REFUSALS and json_object(self._reply.data).get("error"))

    @property
    def retry_after(self) -> float | None:
        return None if self._reply is None else seconds_to_wait(self._reply.headers.get("retry-after"), time.time())


def _failure(error: Exception, fetch: _Fetch) -> Answer:
    from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError

    # The error's own text can quote the token endpoint's reply, so only its kind is passed on.
    if isinstance(error, DefaultCredentialsError) and not _has_attached_account():
        detail = "No Google credentials: attach a service account, or set GOOGLE_APPLICATION_CREDENTIALS"
        return Answer(Verdict.SETUP, "NO_CREDENTIALS", None, detail)
    passing = fetch.inconclusive or isinstance(error.__cause__, TransportError)
    if isinstance(error, RefreshError) and not error.retryable and not passing:
        detail = "Google refused an OAuth token: the service account or its key may be disabled"
        return Answer(Verdict.SETUP, "NO_CREDENTIALS", None, detail)
    detail = f"Fetching an OAuth token failed: {type(error).__name__}"
    return Answer(Verdict.UNSENT, "OAUTH_UNAVAILABLE", fetch.retry_after, detail)


def _has_attached_account() -> bool:
    """Cloud Run always attaches one, so finding none there means only that its metadata server didn't answer."""
    return "K_SERVICE" in os.environ and not os.environ.get("GOOGLE_APPLICATION_CREDENTIALS")
