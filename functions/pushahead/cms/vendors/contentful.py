"""Contentful."""

from datetime import datetime
from urllib.parse import quote

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.values.errors import Json
from pushahead.values.json_values import as_object
from pushahead.values.times import parse_instant, rfc3339


def is_signed(call: Call, secret: str) -> bool:
    names = sorted(call.headers.get("x-contentful-signed-headers", "").split(","))
    headers = ";".join(f"{name}:{call.headers.get(name, '').strip()}" for name in names)
    path, _, query = call.path.partition("?")
    path = quote(f"{path}?{quote(query, safe='!*()')}" if query else path, safe=";,/?:@&=+$!*'()#")
    signed = f"POST\n{path}\n{headers}\n".encode(errors="replace") + call.body
    return matches(call.headers.get("x-contentful-signature", ""), hmac_of(secret, signed).hex())


def read(headers: Headers, body: Json) -> Entry:
    sys = as_object(body.get("sys"), "sys")
    topic = headers.get("x-contentful-topic", "ContentManagement.Entry.publish")
    if not topic.endswith((".Entry.publish", ".Entry.unpublish", ".Entry.delete", ".Entry.archive")):
        raise Ignored("Only publishing, unpublishing, archiving or deleting an entry changes its push.")
    fields = as_object(body.get("fields", {}), "fields")
    first_locale = {name: next(iter(it.values()), None) for name, it in fields.items() if isinstance(it, dict)}
    version = parse_instant(sys.get("deletedAt") or sys.get("updatedAt"), "sys.updatedAt")
    return Entry(
        id=read_id(sys.get("id"), "sys.id"),
        version=version,
        is_published=sys.get("type") != "DeletedEntry" and "fields" in body,
        published_at=version if sys.get("revision") == 1 else optional_time(sys.get("createdAt"), "sys.createdAt"),
        fields=body,
        **usual_texts(first_locale),
    )


def sample(published_at: datetime) -> Json:
    at = rfc3339(published_at)
    return {
        "sys": {"type": "Entry", "id": "5KsDBWseXY6QegucYAoacS", "revision": 1, "createdAt": at, "updatedAt": at},
        "fields": {"title": {"en-US": "The harbour bridge reopens on Monday"}},
    }


CMS = Cms(
    title="Contentful",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=("Under Settings, Webhooks, add a webhook with the URL.",),
)
