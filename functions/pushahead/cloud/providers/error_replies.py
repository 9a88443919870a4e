"""Reading a provider's error reply, which may be garbage and may echo what we sent."""

import json
import re
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

from pushahead.cloud.providers.answers import Answer, Verdict

# Retries end after an hour, so a longer wait changes nothing but how long a bad header stalls everyone.
LONGEST_RETRY_AFTER = 3600.0
LONGEST_DETAIL = 200  # Characters of the provider's own words that we keep for people to read.

_SECONDS = re.compile(r"[0-9]+(\.[0-9]+)?")
_CODE = re.compile(r"[A-Za-z][A-Za-z_]{0,47}")
# Credentials, and anything long enough to be most of an address that was echoed in another form.
_SECRET = re.compile(r"[Bb]earer [\w.~+/=-]{16,}|ya29\.[\w.-]+|[\w:%-]{48,}")
_SERVER_REASONS = {500: "INTERNAL", 503: "UNAVAILABLE"}


def json_object(body: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def http_date(header: str | None) -> float | None:
    try:
        moment = parsedate_to_datetime(header or "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def seconds_to_wait(retry_after: str | None, now: float) -> float | None:
    text = (retry_after or "").strip()
    if _SECONDS.fullmatch(text):
        return min(float(text), LONGEST_RETRY_AFTER)
    moment = http_date(text)
    return None if moment is None else min(max(moment - now, 0.0), LONGEST_RETRY_AFTER)


def code(value: object, address: str) -> str:
    """The value if it looks like an error code, or else "". A code becomes a key in the stored counts."""
    return value if isinstance(value, str) and value != address and _CODE.fullmatch(value) else ""


def safe_detail(text: str, address: str) -> str:
    if address:
        for echo in (address, json.dumps(address)[1:-1], quote(address, safe="", errors="replace")):
            if echo in text:
                # A very short address would otherwise eat the middle of ordinary words.
                pattern = re.escape(echo) if len(echo) >= 8 else rf"(?<!\w){re.escape(echo)}(?!\w)"
                text = re.sub(pattern, "…", text)
    text = " ".join(_SECRET.sub("…", text).split())
    text = text if len(text) <= LONGEST_DETAIL else text[: LONGEST_DETAIL - 1] + "…"
    return text if text.isprintable() else "".join(letter for letter in text if letter.isprintable())


def by_status(status: int, reason: str, retry_after: float | None, detail: str) -> Answer:
    """The answer for a status that means the same from every provider, the unexpected ones included."""
    reason = reason or _SERVER_REASONS.get(status, f"HTTP_{status}")
    detail = detail or f"HTTP {status}"
    if status >= 500 or status == 408:
        return Answer(Verdict.SERVER_ERROR, reason, retry_after, detail)
    if status < 300:  # Neither an acceptance nor a refusal, so the push may have arrived.
        return Answer(Verdict.UNANSWERED, reason, retry_after, detail)
    if status in (400, 413, 422, 431):
        return Answer(Verdict.BAD_PAYLOAD, reason, None, detail)
    if status in (421, 425):  # HTTP defines these as "not processed", so sending again is safe.
        return Answer(Verdict.UNSENT, reason, retry_after, detail)
    # A redirect, a proxy's demand or a wrong method: we are not talking to what we think we are.
    return Answer(Verdict.SETUP, reason, None, detail)
