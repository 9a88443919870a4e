"""Contentful. A publish carries the entry as the Delivery API has it, and a save carries the Management API's draft.

Versions are times, because `revision` counts only publishes, and an archive has none.
"""

from datetime import datetime
from urllib.parse import quote

from pushahead.cms.vendors.entries import Call, Cms, Entry, Headers, Ignored, hmac_of, matches
from pushahead.cms.vendors.fields import optional_time, read_id, usual_texts
from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import as_object, excerpt
from pushahead.values.times import rfc3339

TOPIC = "x-contentful-topic"
LIVE_ENVIRONMENT = "master"  # If it is an alias, a change that is made through it has this name too.
IS_PUBLISHED_AFTER = {
    "ContentManagement.Entry.publish": True,
    "ContentManagement.Entry.unpublish": False,
    "ContentManagement.Entry.archive": False,
    "ContentManagement.Entry.delete": False,
}


def is_signed(call: Call, secret: str) -> bool:
    """The timestamp never expires, since a retry can come late and a repeat changes nothing."""
    headers = ";".join(f"{name}:{call.headers.get(name, '').strip()}" for name in _signed_names(call.headers))
    signed = f"POST\n{_as_signed(call.path)}\n{headers}\n".encode(errors="replace") + call.body
    return matches(call.headers.get("x-contentful-signature", ""), hmac_of(secret, signed).hex())


def _signed_names(headers: Headers) -> list[str]:
    names = headers.get("x-contentful-signed-headers", "").lower().split(",")
    return list(dict.fromkeys(name.strip() for name in names))


def _as_signed(path: str) -> str:
    """Contentful escapes the query, and then the whole as JavaScript's `encodeURI` does. So it escapes any % again."""
    route, query, *_ = f"{path}?".split("?")
    query = quote(query, safe="!'()*", errors="replace")
    return quote(f"{route}?{query}" if query else route, safe="!'()*#$&+,/:;=?@", errors="replace")


def read(headers: Headers, body: Json) -> Entry:
    is_published = _is_published(headers, body)
    sys = _sys_of(body)
    _check_environment(sys)
    id = read_id(sys.get("id"), "sys.id")
    version = _first_time(sys, "deletedAt", "archivedAt", "updatedAt", "publishedAt", "createdAt")
    if version is None:
        raise Invalid("sys.updatedAt", "is missing; have the webhook send its default payload", "required")
    if not is_published:
        return Entry(id=id, version=version, is_published=False)
    # In a publish, `createdAt` is the time of the first publish, and not of the first draft.
    published_at = version if sys.get("revision") == 1 else _first_time(sys, "firstPublishedAt", "createdAt")
    texts = usual_texts(_in_first_locale(as_object(body.get("fields") or {}, "fields")))
    return Entry(id=id, version=version, is_published=True, published_at=published_at, fields=body, **texts)


def _is_published(headers: Headers, body: Json) -> bool:
    topic = headers.get(TOPIC)
    if topic is None:
        return _looks_published(body)
    if topic not in IS_PUBLISHED_AFTER:
        raise Ignored(f"The event is {excerpt(topic)}, which neither publishes an entry nor takes one down.")
    # Anyone who has seen a call could send it again with another topic, unless the topic is signed.
    if TOPIC not in _signed_names(headers) and IS_PUBLISHED_AFTER[topic] != _looks_published(body):
        raise Ignored(f"The event is said to be {topic}, but that is not signed, and the body says otherwise.")
    return IS_PUBLISHED_AFTER[topic]


def _looks_published(body: Json) -> bool:
    sys = _sys_of(body)
    if sys.get("type") not in ("Entry", "DeletedEntry", None):
        raise Ignored("This is not an entry.")
    if sys.get("type") == "DeletedEntry" or sys.get("deletedAt") or sys.get("archivedAt"):
        return False
    if "version" in sys and "revision" not in sys:
        raise Ignored("A draft was saved, which changes nothing that is published.")
    return "fields" in body


def _sys_of(body: Json) -> Json:
    if not isinstance(sys := body.get("sys"), dict):
        raise Invalid("sys", "is missing; have the webhook send its default payload", "required")
    return sys


def _check_environment(sys: Json) -> None:
    """Another environment is a copy of the live one, and its entries have the same ids."""
    match sys:
        case {"environment": {"sys": {"id": str(name)}}} if name != LIVE_ENVIRONMENT:
            raise Ignored(
                f"The change was made in the environment {excerpt(name)}, and only {LIVE_ENVIRONMENT} pushes. "
                f"If {LIVE_ENVIRONMENT} is an alias of it, publish through the alias."
            )


def _first_time(sys: Json, *names: str) -> datetime | None:
    return next((optional_time(sys[name], f"sys.{name}") for name in names if sys.get(name)), None)


def _in_first_locale(fields: Json) -> Json:
    """A field that lacks that locale, as one that isn't translated may, gives its own first."""
    localised = {name: values for name, values in fields.items() if isinstance(values, dict) and values}
    first = next((locale for values in localised.values() for locale in values), None)
    return {name: values.get(first, next(iter(values.values()))) for name, values in localised.items()}


def sample(published_at: datetime) -> Json:
    def link(kind: str, id: str) -> Json:
        return {"sys": {"type": "Link", "linkType": kind, "id": id}}

    return {
        "metadata": {"tags": [], "concepts": []},
        "fields": {
            "title": {"en-US": "The harbour bridge reopens on Monday"},
            "slug": {"en-US": "harbour-bridge"},
            "summary": {"en-US": "Repairs finished two weeks early, and buses return to their usual routes."},
            "featured": {"en-US": True},
        },
        "sys": {
            "type": "Entry",
            "id": "3hT8qLw0ZkVb5nRcY2mXe7",
            "space": link("Space", "k4v9x2m7q1zd"),
            "environment": link("Environment", LIVE_ENVIRONMENT),
            "contentType": link("ContentType", "article"),
            "revision": 1,
            "createdAt": rfc3339(published_at),
            "updatedAt": rfc3339(published_at),
            "publishedVersion": 6,
        },
    }


CMS = Cms(
    title="Contentful",
    is_signed=is_signed,
    read=read,
    sample=sample,
    steps=(
        "In Contentful, open Settings, then Webhooks. On the Settings tab, press Enable request verification.",
        "Contentful makes the secret, so enter it here. A space has only one: if yours has it already, use that.",
        "Press Add Webhook and paste the URL. Keep the POST method and the default payload.",
        "Select specific triggering events. In the Entry row, tick Publish, Unpublish and Delete.",
        "Under Filters, keep the environment master, and add the Content Type ID of your articles. Save.",
    ),
)
