"""Ghost. A call has the post as it is now in `current`, and the old values of what changed in `previous`."""

import re
from datetime import datetime, timedelta

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id
from pushahead.messages.html_text import plain_text
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant, rfc3339

_SIGNATURE = re.compile(r"sha256=([0-9a-f]{64}), *t=([0-9]{1,15})")  # The time is in milliseconds.
_LIVE_OR_DUE = ("published", "scheduled")
_LAST_RANK = 999_999  # A rank is added to a whole second as microseconds.
_RANKS_A_SECOND = 10  # So they last for over a day, which is as long as a published post can still be pushed.
_PAYWALL = "<!--members-only-->"
_GATED_BLOCK = re.compile(r"<!--\s*kg-gated-block:begin.*?(?:<!--kg-gated-block:end-->|\Z)", re.DOTALL)
_LONGEST_EXCERPT = 500  # As Ghost's own.


def is_signed(call: Call, secret: str) -> bool:
    """Older versions leave the time out of what they sign. It never expires, since a late repeat changes nothing."""
    header = _signature(call.headers)
    if not header:
        return False
    digest, sent_ms = header.groups()
    return any(matches(digest, hmac_of(secret, signed).hex()) for signed in (call.body + sent_ms.encode(), call.body))


def read(headers: Headers, body: Json) -> Entry:
    if "post" not in body:
        raise Ignored("The call is not about a post.")
    change = _object(body["post"], "post")
    current, previous = (_object(change.get(side) or {}, f"post.{side}") for side in ("current", "previous"))
    post, field = (current, "post.current") if current else (previous, "post.previous")
    entry_id = read_id(post.get("id"), f"{field}.id")
    if current and not first_text(current, "status"):
        raise Invalid("post.current.status", "must be the post's status, such as published")
    updated_at = parse_instant(post.get("updated_at"), f"{field}.updated_at")
    try:
        version = updated_at + timedelta(microseconds=_rank(current, previous, _seconds_since(updated_at, headers)))
    except OverflowError:
        raise Invalid(f"{field}.updated_at", "falls outside the years 1 to 9999") from None
    return Entry(
        id=entry_id,
        version=version,
        is_published=current.get("status") in _LIVE_OR_DUE and not current.get("email_only"),
        published_at=optional_time(post.get("published_at"), f"{field}.published_at"),
        fields=post,
        title=first_text(post, "title"),
        summary=first_text(post, "custom_excerpt") or _public_excerpt(post),
        url=first_text(post, "url"),  # Until a scheduled post is live this is its preview, which then redirects to it.
        image=first_text(post, "feature_image"),
    )


def _signature(headers: Headers) -> re.Match[str] | None:
    return _SIGNATURE.fullmatch(headers.get("x-ghost-signature", "").strip())


def _object(value: object, field: str) -> Json:
    if not isinstance(value, dict):
        raise Invalid(field, "must be an object")
    return value


def _seconds_since(moment: datetime, headers: Headers) -> float:
    """Until Ghost sent the call."""
    header = _signature(headers)
    return max(0, int(header[2]) / 1000 - moment.timestamp()) if header else 0


def _rank(current: Json, previous: Json, seconds_since_update: float) -> int:
    """Orders calls with the same `updated_at`. It has whole seconds, and a deletion or a new tag doesn't move it."""
    if not current:
        return _LAST_RANK  # Nothing follows a deletion.
    if current["status"] == "draft" and previous.get("status") not in _LIVE_OR_DUE:
        return -1  # The editor often saves a draft just before it publishes it.
    return min(int(seconds_since_update * _RANKS_A_SECOND), _LAST_RANK)


def _public_excerpt(post: Json) -> str:
    """The start of what a visitor can read. The `excerpt` in a webhook includes text that is only for members."""
    html = first_text(post, "html")
    if post.get("visibility", "public") != "public":
        html = html.partition(_PAYWALL)[0] if _PAYWALL in html else ""
    elif not _GATED_BLOCK.search(html):
        return re.sub(r"\s*\n\s*", " ", first_text(post, "excerpt")[:_LONGEST_EXCERPT])
    return plain_text(_GATED_BLOCK.sub("", html))[:_LONGEST_EXCERPT]


def sample(published_at: datetime) -> Json:
    text = "Traffic is moving again after six months of repairs."
    tag = {"name": "News", "slug": "news"}
    author = {"name": "News desk", "slug": "news-desk"}
    post = {
        "id": "65f1c0de8a3b2c0001d4e5f6",
        "title": "The harbour bridge reopens",
        "slug": "harbour-bridge-reopens",
        "status": "published",
        "visibility": "public",
        "featured": True,
        "email_only": False,
        "html": f"<p>{text}</p>",
        "excerpt": text,
        "custom_excerpt": None,
        "url": "https://example.com/harbour-bridge-reopens/",
        "feature_image": "https://example.com/content/images/bridge.jpg",
        "tags": [tag],
        "primary_tag": tag,
        "authors": [author],
        "primary_author": author,
        "published_at": rfc3339(published_at),
        "updated_at": rfc3339(published_at),
    }
    return {"event": "post.edited", "post": {"current": post, "previous": {"status": "draft", "published_at": None}}}


CMS = Cms(
    title="Ghost",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In Ghost, open Settings, then Integrations, and press Add custom integration.",
        "Press Add webhook. Set Event to Post updated, and paste the Target URL and the Secret.",
        "Add two more webhooks in the same way, for Post created and Post deleted.",
        "Ghost sends no webhook when a post is unscheduled, unpublished or deleted from the list of posts, so its push "
        "would still go. Do those from the post's own page, "
        'or hold scheduled posts until they are live with the condition entry.status == "published".',
    ),
)
