"""Sanity."""

import re
from base64 import urlsafe_b64encode
from datetime import datetime

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.values.errors import Json
from pushahead.values.times import parse_instant, rfc3339

_SIGNATURE = re.compile(r"t=([0-9]+)[, ]+v1=([^, ]+)")


def is_signed(call: Call, secret: str) -> bool:
    if not (found := _SIGNATURE.fullmatch(call.headers.get("sanity-webhook-signature", "").strip())):
        return False
    digest = hmac_of(secret, f"{found[1]}.".encode() + call.body)
    return matches(found[2], urlsafe_b64encode(digest).decode().rstrip("="))


def read(headers: Headers, body: Json) -> Entry:
    id = read_id(body.get("_id"), "_id")
    if id.startswith(("drafts.", "versions.")):
        raise Ignored("This is a draft.")
    return Entry(
        id=id,
        version=parse_instant(body.get("_updatedAt"), "_updatedAt"),
        is_published=headers.get("sanity-operation") != "delete",
        published_at=optional_time(body.get("publishedAt"), "publishedAt"),
        created_at=optional_time(body.get("_createdAt"), "_createdAt"),
        fields=body,
        **usual_texts(body),
    )


def sample(published_at: datetime) -> Json:
    at = rfc3339(published_at)
    title = "The harbour bridge reopens on Monday"
    return {"_id": "harbour-bridge", "_type": "post", "_createdAt": at, "_updatedAt": at, "title": title}


CMS = Cms(
    title="Sanity",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=("Under API, Webhooks, create a webhook with the URL and the secret.",),
)
