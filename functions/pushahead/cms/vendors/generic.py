"""Any sender that can write our own body and sign it as Standard Webhooks."""

from datetime import UTC, datetime, timedelta
from typing import Any

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.cms.versions import read_version
from pushahead.values.comparing import as_boolean
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import Input, checked
from pushahead.values.json_values import as_object
from pushahead.values.times import rfc3339

TOLERANCE = timedelta(minutes=5)  # The standard's.


class _Body(Input, frozen=True):
    """Any other field is refused, since passing over a misspelt `publish_at` would send a scheduled push now."""

    id: Any
    version: Any
    published: Any
    publish_at: Any = None
    entry: Any = None


def check_secret(secret: str) -> None:
    try:
        Webhook(secret)
    except (ValueError, EmptyWebhookSecretError):
        advice = "must be base64, with or without whsec_ before it; `openssl rand -base64 32` makes one"
        raise Invalid("secret", advice) from None


def is_signed(call: Call, secret: str) -> bool:
    """The library's own `verify` knows only the real clock, and the local cloud's clock can jump."""
    try:
        signed_at = datetime.fromtimestamp(float(call.headers["webhook-timestamp"]), UTC)
        expected = Webhook(secret).sign(call.headers["webhook-id"], signed_at, call.body)
    except (KeyError, ValueError, OverflowError, OSError, EmptyWebhookSecretError):
        return False
    is_fresh = any(abs(now - signed_at) <= TOLERANCE for now in (call.received_at, datetime.now(UTC)))
    return is_fresh and any(matches(given, expected) for given in call.headers.get("webhook-signature", "").split())


def read(headers: Headers, body: Json) -> Entry:
    given = checked(_Body, body)
    id, version = read_id(given.id, "id"), read_version(given.version)
    if (is_published := as_boolean(given.published)) is None:
        raise Invalid("published", "must be true or false")
    if not is_published:  # The rest goes unread, so that a draft's zero date can't keep a push from being cancelled.
        return Entry(id=id, version=version, is_published=False)
    fields = {} if given.entry is None else as_object(given.entry, "entry")
    return Entry(
        id=id,
        version=version,
        is_published=True,
        published_at=optional_time(given.publish_at, "publish_at"),
        fields=fields,
        **usual_texts(fields),
    )


def sample(published_at: datetime) -> Json:
    return {
        "id": "42",
        "version": 1,
        "published": True,
        "publish_at": rfc3339(published_at),
        "entry": {
            "title": "The harbour bridge reopens on Monday",
            "summary": "Repairs finished two weeks early, and buses return to their usual routes.",
            "url": "https://example.com/news/harbour-bridge",
            "image": "https://example.com/images/harbour-bridge.jpg",
        },
    }


CMS = Cms(
    title="Any other CMS",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        'Whenever a post is saved or deleted, POST {"id", "version", "published", "publish_at", "entry"} to the URL.',
        "Give as version a number that grows with each save, or the time of the save.",
        "Give as publish_at when the post first went live, or will. Without it, an edit of an old post pushes.",
        "Sign each call with the secret, using a Standard Webhooks library. Sign a retry afresh.",
    ),
)
