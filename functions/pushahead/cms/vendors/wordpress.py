"""WordPress has no webhooks, so these calls come from our own plugin, in cms/wordpress_plugin."""

from datetime import datetime

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.cms.versions import read_version
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import rfc3339


def is_signed(call: Call, secret: str) -> bool:
    return matches(call.headers.get("x-pushahead-signature", ""), f"sha256={hmac_of(secret, call.body).hex()}")


def read(headers: Headers, body: Json) -> Entry:
    if body.get("ping") is True:
        raise Ignored("The plugin tested its connection.")
    entry_id = read_id(body.get("id"), "id")
    version = read_version(body.get("version"))
    if not isinstance(version, int):
        raise Invalid("version", "must be a whole number")
    is_published = body.get("published")
    if not isinstance(is_published, bool):
        raise Invalid("published", "must be true or false")
    if not is_published:
        return Entry(id=entry_id, version=version, is_published=False)
    published_at = optional_time(body.get("publish_at"), "publish_at")
    if published_at is None:
        raise Invalid("publish_at", "is needed for a published post", "required")
    fields = body.get("entry")
    if not isinstance(fields, dict):
        raise Invalid("entry", "must be an object")
    return Entry(
        id=entry_id, version=version, is_published=True, published_at=published_at, fields=fields, **usual_texts(fields)
    )


def sample(published_at: datetime) -> Json:
    return {
        "id": 42,
        "version": int(published_at.timestamp() * 1000),
        "published": True,
        "publish_at": rfc3339(published_at),
        "entry": {
            "title": "The harbour bridge reopens",
            "summary": "Traffic is moving again after six months of repairs.",
            "url": "https://example.com/harbour-bridge-reopens/",
            "image": "https://example.com/wp-content/uploads/bridge.jpg",
            "type": "post",
            "slug": "harbour-bridge-reopens",
            "status": "publish",
            "categories": ["news"],
            "tags": ["transport"],
            "author": "News desk",
            "sticky": False,
        },
    }


CMS = Cms(
    title="WordPress",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "Download the plugin.",
        "In WordPress, open Plugins, then Add New, then Upload Plugin. Upload the zip and activate it.",
        "Open Settings, then Pushahead. Paste the URL and the secret, and save.",
        "Press Test the connection.",
    ),
)
