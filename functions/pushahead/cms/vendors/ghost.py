"""Ghost. A call has the post as it is now in `current`, and the old values of what changed in `previous`."""

from datetime import datetime, timedelta

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant

_ON_THE_SITE = ("published", "scheduled")
_TICK = timedelta(microseconds=1)


def is_signed(call: Call, secret: str) -> bool:
    """The header is `sha256=HEX, t=MS`. Older versions leave the time out of what they sign."""
    signature, _, stamp = call.headers.get("x-ghost-signature", "").partition(", t=")
    signed = (call.body + stamp.encode(errors="replace"), call.body)
    return any(matches(signature, f"sha256={hmac_of(secret, each).hex()}") for each in signed)


def read(headers: Headers, body: Json) -> Entry:
    if "post" not in body:
        raise Ignored("Only posts are pushed")
    change = _object(body["post"], "post")
    current, previous = (_object(change.get(side) or {}, f"post.{side}") for side in ("current", "previous"))
    post, field = (current, "post.current") if current else (previous, "post.previous")
    is_published = current.get("status") in _ON_THE_SITE and not current.get("email_only")
    version = parse_instant(post.get("updated_at"), f"{field}.updated_at")
    if not is_published and previous.get("status") not in _ON_THE_SITE:
        version -= _TICK
    return Entry(
        id=read_id(post.get("id"), f"{field}.id"),
        version=version,
        is_published=is_published,
        published_at=optional_time(post.get("published_at"), f"{field}.published_at"),
        fields=post,
        title=first_text(post, "title"),
        summary=first_text(post, "custom_excerpt"),
        url=first_text(post, "url"),
        image=first_text(post, "feature_image"),
    )


def _object(value: object, field: str) -> Json:
    if not isinstance(value, dict):
        raise Invalid(field, "must be an object")
    return value


def sample(now: datetime) -> Json:
    post = {
        "id": "65f1c0de8a3b2c0001d4e5f6",
        "title": "The night market returns",
        "status": "published",
        "custom_excerpt": "Forty stalls open by the river this Friday.",
        "url": "https://example.com/night-market/",
        "published_at": now.isoformat(),
        "updated_at": now.isoformat(),
    }
    return {"post": {"current": post, "previous": {"status": "draft"}}}


CMS = Cms(
    title="Ghost",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In Settings, open Integrations and choose Add custom integration.",
        "Choose Add webhook. Set Event to Post updated, and fill in Target URL and Secret.",
        "Add the same webhook for Post created and Post deleted.",
    ),
)
