"""microCMS."""

from datetime import datetime

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.values.errors import Json
from pushahead.values.json_values import as_object
from pushahead.values.times import parse_instant, rfc3339


def is_signed(call: Call, secret: str) -> bool:
    return matches(call.headers.get("x-microcms-signature", ""), hmac_of(secret, call.body).hex())


def read(headers: Headers, body: Json) -> Entry:
    contents = as_object(body.get("contents") or {}, "contents")
    old, new = (as_object(contents.get(side) or {}, f"contents.{side}") for side in ("old", "new"))
    fields = as_object(new.get("publishValue") or old.get("publishValue") or {}, "publishValue")
    if not fields:
        raise Ignored("Nothing was published.")
    return Entry(
        id=f"{read_id(body.get('api'), 'api')}.{read_id(body.get('id'), 'id')}",
        version=parse_instant(fields.get("updatedAt"), "updatedAt"),
        is_published=bool(new.get("publishValue")),
        published_at=optional_time(fields.get("publishedAt"), "publishedAt"),
        fields=fields,
        **usual_texts(fields),
    )


def sample(published_at: datetime) -> Json:
    at = rfc3339(published_at)
    value = {"id": "x7k2m9q4vb", "updatedAt": at, "publishedAt": at, "title": "The harbour bridge reopens on Monday"}
    new = {"id": "x7k2m9q4vb", "status": ["PUBLISH"], "publishValue": value, "draftValue": None}
    return {"service": "example", "api": "news", "id": new["id"], "type": "new", "contents": {"old": None, "new": new}}


CMS = Cms(
    title="microCMS",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=("In the API's settings, add a custom webhook with the URL and the secret.",),
)
