"""Strapi. It signs nothing, so the secret comes in a header that the admin adds to the webhook."""

from datetime import datetime

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id, usual_texts
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant

_REMOVALS = ("entry.unpublish", "entry.delete")


def is_signed(call: Call, secret: str) -> bool:
    given = call.headers.get("authorization", "").strip()
    scheme, _, token = given.partition(" ")
    return matches(given, secret) or (scheme.lower() == "bearer" and matches(token.strip(), secret))


def read(headers: Headers, body: Json) -> Entry:
    event, entry = first_text(body, "event"), body.get("entry")
    if not event.startswith("entry.") or entry is None:
        raise Ignored("The call is not about an entry")
    if not isinstance(entry, dict):
        raise Invalid("entry", "must be an object")
    published_at = optional_time(entry.get("publishedAt"), "entry.publishedAt")
    if not published_at and event not in _REMOVALS:
        raise Ignored("Only a draft was saved")
    id = read_id(entry.get("documentId", entry.get("id")), "entry.documentId")
    return Entry(
        id=":".join(filter(None, (id, first_text(entry, "locale")))),
        version=parse_instant(body.get("createdAt"), "createdAt"),
        is_published=event not in _REMOVALS,
        published_at=published_at,
        fields=entry,
        **usual_texts(entry),
    )


def sample(now: datetime) -> Json:
    entry = {
        "id": 2,
        "documentId": "hgv1vny5cebq2l3czil1rpb3",
        "title": "The night market returns",
        "description": "Forty stalls open by the river this Friday.",
        "createdAt": now.isoformat(),
        "updatedAt": now.isoformat(),
        "publishedAt": now.isoformat(),
    }
    return {"event": "entry.publish", "createdAt": now.isoformat(), "model": "article", "entry": entry}


CMS = Cms(
    title="Strapi",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In Settings, open Webhooks and choose Create new webhook. Fill in Name and URL.",
        "Under Headers, add the key Authorization. Its value is the word Bearer, a space and the secret.",
        "Under Events, tick every box in the Entry row, and save.",
    ),
)
