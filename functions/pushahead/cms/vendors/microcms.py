"""microCMS. A call has the content before and after a change, each with a published value, a draft value or both."""

from datetime import datetime
from typing import NamedTuple

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import first_text, optional_time, read_id, usual_texts
from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import as_object
from pushahead.values.times import parse_instant, rfc3339

SAVED_AT = ("updatedAt", "revisedAt", "publishedAt", "createdAt")  # In order of preference.
IMAGES = ("image", "eyecatch", "thumbnail")


class _Content(NamedTuple):
    """Empty before it is made and after it is deleted."""

    id: object
    status: list[object]
    published: Json
    draft: Json

    @property
    def is_published(self) -> bool:
        return "PUBLISH" in self.status


def is_signed(call: Call, secret: str) -> bool:
    return matches(call.headers.get("x-microcms-signature", ""), hmac_of(secret, call.body).hex())


def read(headers: Headers, body: Json) -> Entry:
    if "contents" not in body:
        raise Invalid("contents", "is missing; the webhook must be a Custom Notification", "required")
    if not body["contents"]:
        raise Ignored("This is about an API, and not about any one content.")
    contents = as_object(body["contents"], "contents")
    old, new = _read_content(contents, "old"), _read_content(contents, "new")
    if body.get("type") == "delete":
        return Entry(id=_id(body, old), version=_last_saved(old, new), is_published=False)
    _check_not_a_draft(body, old, new)
    id, version = _id(body, old), _last_saved(old, new)
    if not new.is_published:
        return Entry(id=id, version=version, is_published=False)
    fields = new.published
    if not fields:
        raise Invalid("contents.new.publishValue", "is missing, though the status is PUBLISH", "required")
    return Entry(
        id=id,
        version=version,
        is_published=True,
        published_at=optional_time(fields.get("publishedAt"), "publishedAt"),
        created_at=optional_time(fields.get("createdAt"), "createdAt") if old.is_published else None,
        fields=fields,
        **usual_texts(fields | {"image": _image_url(fields)}),
    )


def _read_content(contents: Json, side: str) -> _Content:
    place = f"contents.{side}"
    content = as_object(contents.get(side) or {}, place)
    status = content.get("status") if content else []
    if not isinstance(status, list):
        raise Invalid(f"{place}.status", 'must be a list such as ["PUBLISH"]')
    published = as_object(content.get("publishValue") or {}, f"{place}.publishValue")
    draft = as_object(content.get("draftValue") or {}, f"{place}.draftValue")
    return _Content(content.get("id"), status, published, draft)


def _check_not_a_draft(body: Json, old: _Content, new: _Content) -> None:
    """A draft cancels nothing. If it did, it could tie with the publish after it, and would win."""
    if not (old.is_published or new.is_published) and (old.status or body.get("type") == "new"):
        raise Ignored("The content was not published before this change, and is not now.")
    is_unrevised = all(old.published.get(name) == new.published.get(name) for name in ("revisedAt", "publishedAt"))
    if old.is_published and new.is_published and "DRAFT" in new.status and is_unrevised:
        raise Ignored("A draft was saved, which changes nothing that is published.")


def _id(body: Json, old: _Content) -> str:
    """An id is unique only within its API. A call that changes it is about the push that the old id has."""
    id = read_id((old.is_published and old.id) or body.get("id"), "id")
    return f"{read_id(body['api'], 'api')}.{id}" if body.get("api") else id


def _last_saved(old: _Content, new: _Content) -> datetime:
    """A delete has no time of its own. So it ties with the last save, and no push wins a tie."""
    values = (old.published, old.draft, new.published, new.draft)
    texts = [text for value in values if (text := first_text(value, *SAVED_AT))]
    if not texts:
        raise Invalid("contents", "has no publishValue or draftValue with an updatedAt", "required")
    return max(parse_instant(text, "updatedAt") for text in texts)


def _image_url(fields: Json) -> str:
    """An image field holds an object."""
    urls = {name: value.get("url") if isinstance(value := fields.get(name), dict) else value for name in IMAGES}
    return first_text(urls, *IMAGES)


def sample(published_at: datetime) -> Json:
    id = "x7k2m9q4vb"
    value = {
        "id": id,
        **dict.fromkeys(("createdAt", "updatedAt", "publishedAt", "revisedAt"), rfc3339(published_at)),
        "title": "The harbour bridge reopens on Monday",
        "description": "Repairs finished two weeks early, and buses return to their usual routes.",
        "eyecatch": {"url": "https://example.com/images/harbour-bridge.jpg", "height": 630, "width": 1200},
        "featured": True,
    }
    new = {"id": id, "status": ["PUBLISH"], "draftKey": None, "publishValue": value, "draftValue": None}
    return {"service": "example", "api": "news", "id": id, "type": "new", "contents": {"old": None, "new": new}}


CMS = Cms(
    title="microCMS",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In microCMS, open the API of your articles, then API Settings (API設定), then Webhook.",
        "Press Add (追加), and choose Custom Notification (カスタム通知).",
        "Paste the URL, and paste the secret into Secret (シークレット).",
        "Under コンテンツの公開時・更新時 (published or updated), tick every box.",
        "Do the same under コンテンツの公開終了時 (unpublished) and 公開中コンテンツの削除時 (deleted), and save.",
    ),
)
