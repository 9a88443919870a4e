"""Sanity. A draft is a document of its own, so a first publish creates a document, and an unpublish deletes it."""

import re
from base64 import urlsafe_b64encode
from datetime import datetime, timedelta

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id, usual_texts
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant, rfc3339

# A post that is dated this long before its document was made has been imported from an archive.
BACKDATED = timedelta(days=7)
_SIGNATURE = re.compile(r"t=([0-9]+)[, ]+v1=([^, ]+)")


def is_signed(call: Call, secret: str) -> bool:
    """The timestamp never expires, since a retry can come late and a repeat changes nothing."""
    if not (found := _SIGNATURE.fullmatch(call.headers.get("sanity-webhook-signature", "").strip())):
        return False
    digest = hmac_of(secret, f"{found[1]}.".encode() + call.body)
    return matches(found[2], urlsafe_b64encode(digest).decode().rstrip("="))


def read(headers: Headers, body: Json) -> Entry:
    operation = headers.get("sanity-operation")
    if operation == "delete":
        return _read_delete(headers, body)
    id, version = _published_id(body), _updated_at(body)
    created_at = optional_time(body.get("_createdAt"), "_createdAt")
    dated = optional_time(body.get("publishedAt"), "publishedAt")
    # Editors fill in `publishedAt`, and it often starts as the time of the first draft. So it is not when the post
    # went live, unless it schedules the post or marks it as an old one.
    is_deliberate = dated and (dated > version or (created_at or version) - dated > BACKDATED)
    return Entry(
        id=id,
        version=version,
        is_published=True,
        published_at=dated if is_deliberate else None,
        # A create is a publish, however old the draft. Anything else may be an edit of an old post.
        created_at=None if operation == "create" else min(filter(None, (created_at, dated)), default=None),
        fields=body,
        **usual_texts(body),
    )


def _read_delete(headers: Headers, body: Json) -> Entry:
    """The body is the document as it last was, so this ties with the last publish, and no push wins a tie.

    The headers are not signed, so they only fill in what a projection such as `after()` has left empty.
    """
    document = body | {
        "_id": body.get("_id") or headers.get("sanity-document-id"),
        "_updatedAt": body.get("_updatedAt") or headers.get("sanity-transaction-time"),
    }
    return Entry(id=_published_id(document), version=_updated_at(document), is_published=False)


def _published_id(document: Json) -> str:
    id = read_id(_projected(document, "_id"), "_id")
    if id.startswith(("drafts.", "versions.")):
        raise Ignored("This is a draft, or a version in a release, which changes nothing that is published.")
    if id.startswith("_.") or first_text(document, "_type").startswith(("sanity.", "system.")):
        raise Ignored("This is an asset, or another of Sanity's own documents.")
    return id


def _updated_at(document: Json) -> datetime:
    return parse_instant(_projected(document, "_updatedAt"), "_updatedAt")


def _projected(document: Json, name: str) -> object:
    if document.get(name) is None:
        advice = "leave the webhook's Projection empty, or have it include _id, _createdAt and _updatedAt"
        raise Invalid(name, f"is missing; {advice}", "required")
    return document[name]


def sample(published_at: datetime) -> Json:
    at = rfc3339(published_at.replace(microsecond=0))
    return {
        "_id": "6f1c2b7e-93a4-4d58-b0e2-5c8a7d31f946",
        "_type": "post",
        "_rev": "Qm4xT9cLw2Zr7VbK0nYs5e",
        "_createdAt": at,
        "_updatedAt": at,
        "title": "The harbour bridge reopens on Monday",
        "slug": {"_type": "slug", "current": "harbour-bridge"},
        "excerpt": "Repairs finished two weeks early, and buses return to their usual routes.",
        "publishedAt": at,
        "featured": True,
    }


CMS = Cms(
    title="Sanity",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "At sanity.io/manage, open your project, then API, then Webhooks, and press Create webhook.",
        "Paste the URL, and choose your live Dataset, such as production.",
        "Under Trigger on, tick Create, Update and Delete. Leave the boxes for drafts and versions unticked.",
        'Set Filter to the type of your articles and nothing more, such as _type == "post".',
        'Leave Projection empty. To add an image, use one such as {..., "image": mainImage.asset->url}.',
        "Paste the secret into Secret, and save.",
    ),
)
