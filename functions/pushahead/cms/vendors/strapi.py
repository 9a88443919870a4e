"""Strapi. It signs nothing, so the secret comes in a header that an admin adds to the webhook.

Strapi 5 keeps a document's draft beside its published version, and replaces that version at every publish.
Strapi 4 has no `documentId`, and one row that is either a draft or published.
"""

from datetime import datetime, timedelta

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id, usual_texts
from pushahead.values.errors import Invalid, Json
from pushahead.values.times import parse_instant, rfc3339

_SAVES = ("entry.create", "entry.update")
_REMOVALS = ("entry.unpublish", "entry.delete")
_EVENTS = (*_SAVES, "entry.publish", *_REMOVALS)
_LONG_AGO = timedelta(days=1)


def is_signed(call: Call, secret: str) -> bool:
    given = call.headers.get("authorization", "").strip()
    scheme, _, token = given.partition(" ")
    return matches(given, secret) or (scheme.lower() == "bearer" and matches(token.strip(), secret))


def read(headers: Headers, body: Json) -> Entry:
    event, entry = _event_and_entry(body)
    is_draft = "publishedAt" in entry and not entry["publishedAt"]  # Strapi 4 leaves it out of a type with no drafts.
    if is_draft and "documentId" in entry and event not in _REMOVALS:
        raise Ignored("Only a draft was saved.")
    texts = usual_texts(entry)
    texts["image"] = texts["image"] or _media_url(entry)
    return Entry(
        id=_lasting_id(body, entry),
        version=_version(event, entry, sent_at=optional_time(body.get("createdAt"), "createdAt")),
        is_published=not is_draft and event not in _REMOVALS,
        published_at=_first_published_at(event, entry),
        created_at=_time(entry, "createdAt"),
        # One webhook may serve every content type, so `only_if` needs a way to tell them apart.
        fields={"model": body.get("model")} | entry,
        **texts,
    )


def _event_and_entry(body: Json) -> tuple[str, Json]:
    event, uid, entry = first_text(body, "event"), first_text(body, "uid"), body.get("entry")
    if not event:
        raise Invalid("event", "must name the event, such as entry.publish")
    if event == "trigger-test":
        raise Ignored("Strapi tested the webhook.")
    if event not in _EVENTS:
        raise Ignored("The event doesn't change what is published.")
    if uid and not uid.startswith("api::"):
        raise Ignored("The entry is one of Strapi's own or a plugin's, such as a user.")
    if entry is None:
        raise Ignored("The entry was replaced or deleted before Strapi could send it.")
    if not isinstance(entry, dict):
        raise Invalid("entry", "must be an object")
    return event, entry


def _lasting_id(body: Json, entry: Json) -> str:
    if "documentId" not in entry:
        return f"{read_id(body.get('model'), 'model')}:{read_id(entry.get('id'), 'entry.id')}"
    document = read_id(entry["documentId"], "entry.documentId")
    return f"{document}:{read_id(entry['locale'], 'entry.locale')}" if entry.get("locale") else document


def _version(event: str, entry: Json, *, sent_at: datetime | None) -> datetime:
    """When the row last changed. Calls wait in a queue, so the time of sending is only a last resort.

    Publishing in bulk doesn't move `updatedAt`. The removal of a published row has that row's version, and so beats it.
    """
    updated_at = parse_instant(entry.get("updatedAt"), "entry.updatedAt")
    published_at = _time(entry, "publishedAt")
    if published_at and not (sent_at and sent_at < published_at):
        return max(updated_at, published_at)
    return max(updated_at, sent_at) if sent_at and event in _REMOVALS else updated_at


def _first_published_at(event: str, entry: Json) -> datetime | None:
    """None where an edit of an old article looks just like a first publish."""
    published_at, created_at = _time(entry, "publishedAt"), _time(entry, "createdAt")
    if "documentId" not in entry:
        return published_at or created_at
    updated_at = _time(entry, "updatedAt")
    if published_at and updated_at and updated_at - published_at > _LONG_AGO:
        return published_at
    if event in _SAVES:  # Of a type with no drafts, whose `publishedAt` moves at every save.
        return created_at
    first = _time(entry, "firstPublishedAt")  # Only where the site has turned it on.
    # A duplicate inherits it from the original.
    return None if first and created_at and first < created_at else first


def _time(entry: Json, name: str) -> datetime | None:
    return optional_time(entry.get(name), f"entry.{name}")


def _media_url(entry: Json) -> str:
    """Files on Strapi's own disk have only a path, which is no use to a phone."""
    urls = (first_text(media, "url") for media in (entry.get("image"), entry.get("cover")) if isinstance(media, dict))
    return next((url for url in urls if url.startswith("https://")), "")


def sample(published_at: datetime) -> Json:
    moment = rfc3339(published_at)
    entry = {
        "id": 2,
        "documentId": "hgv1vny5cebq2l3czil1rpb3",
        "title": "The harbour bridge reopens",
        "description": "Traffic is moving again after six months of repairs.",
        "slug": "harbour-bridge-reopens",
        "cover": {"name": "bridge.jpg", "url": "https://example.com/uploads/bridge.jpg"},
        "category": {"name": "News", "slug": "news"},
        "locale": "en",
        "createdAt": moment,
        "updatedAt": moment,
        "publishedAt": moment,
        "firstPublishedAt": moment,
    }
    return {
        "event": "entry.publish",
        "createdAt": moment,
        "model": "article",
        "uid": "api::article.article",
        "entry": entry,
    }


CMS = Cms(
    title="Strapi",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In Strapi, open Settings, then Webhooks, and press Create new webhook. Give it a Name, and paste the URL.",
        "Under Headers, set Key to Authorization. Set Value to the word Bearer, a space and the secret.",
        "Under Events, tick the whole row of the content type to push. If there is no such row, tick Entry, "
        'and give this hook a condition such as entry.model == "article".',
        "Press Save, and then Trigger to test it.",
        "In Strapi 5, set future.experimental_firstPublishedAt to true in config/features. "
        "Without it, a draft that was begun over a day before this hook was made is taken for an old article.",
    ),
)
