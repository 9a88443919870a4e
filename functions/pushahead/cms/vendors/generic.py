"""Any sender that can write our own body and sign it as Standard Webhooks."""

from datetime import UTC, datetime, timedelta

from standardwebhooks.webhooks import EmptyWebhookSecretError, Webhook

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.cms.versions import read_version
from pushahead.values.comparing import as_boolean
from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import as_object, excerpt
from pushahead.values.times import rfc3339

TOLERANCE = timedelta(minutes=5)  # The standard's.
REQUIRED = ("id", "version", "published")
FIELDS = (*REQUIRED, "publish_at", "entry")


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
    _check_names(body)
    if (is_published := as_boolean(body["published"])) is None:
        raise Invalid("published", "must be true or false")
    fields = {} if body.get("entry") is None else as_object(body["entry"], "entry")
    return Entry(
        id=read_id(body["id"], "id"),
        version=read_version(body["version"]),
        is_published=is_published,
        published_at=optional_time(body.get("publish_at"), "publish_at"),
        fields=fields,
        **usual_texts(fields),
    )


def _check_names(body: Json) -> None:
    """To pass over a misspelt `publish_at` would send a scheduled post's push now."""
    for name in body:
        if name not in FIELDS:
            advice = f"use only {', '.join(FIELDS)}, and put the post's own fields in entry"
            raise Invalid(excerpt(name), f"is not a known field; {advice}", "unknown_field")
    for name in REQUIRED:
        if name not in body:
            raise Invalid(name, "is required", "required")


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
