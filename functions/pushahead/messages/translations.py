"""Checks a booking's `locales`: the title and body in other languages."""

from pushahead.messages.parts import (
    ANDROID_NOTIFICATION,
    ANDROID_V2_NOTIFICATION,
    APS,
    TEXT_KEYS,
    WEB_NOTIFICATION,
    part,
    shows,
)
from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import as_object, check_json, child, type_name
from pushahead.values.locales import normalize_locale

MAX_LOCALES = 100
# The texts are stored in the reservation's document, which Firestore caps at 1 MiB.
MAX_LOCALES_BYTES = 256 * 1024


def clean_locales(raw: object, message: Json) -> Json:
    """The texts by normalised locale. `message` must be cleaned already."""
    given = {} if raw is None else as_object(raw, "locales")
    if len(given) > MAX_LOCALES:
        raise Invalid("locales", f"has {len(given):,} entries; the most is {MAX_LOCALES}")
    check_json(given, "locales", max_bytes=MAX_LOCALES_BYTES)
    locales: Json = {}
    for key, entry in given.items():
        if entry is None:
            continue
        field = child("locales", key)
        try:
            locale = normalize_locale(key)
        except ValueError as error:
            raise Invalid(field, str(error)) from None
        if locale in locales:
            raise Invalid(field, f"is a second entry for {locale}; keep one")
        locales[locale] = _clean_text(entry, field)
    if locales:
        _check_translatable(message)
    return locales


def _clean_text(entry: object, field: str) -> Json:
    text = {key: value for key, value in as_object(entry, field).items() if value is not None}
    for key, value in text.items():
        if key not in ("title", "body"):
            raise Invalid(child(field, key), "can't vary by locale; only title and body can")
        if not isinstance(value, str):
            raise Invalid(child(field, key), f"must be a string, not {type_name(value)}")
    if not any(text.values()):
        raise Invalid(field, "has no text; give it a title, a body or both")
    return text


def _check_translatable(message: Json) -> None:
    own_texts = [
        (*path, key)
        for path in (ANDROID_NOTIFICATION, ANDROID_V2_NOTIFICATION, WEB_NOTIFICATION, (*APS, "alert"))
        for key in TEXT_KEYS
        if part(message, *path).get(key)
    ]
    if isinstance(part(message, *APS).get("alert"), str):
        own_texts.append((*APS, "alert"))
    if own_texts:
        raise Invalid(
            "locales", f"would be overridden by message.{'.'.join(own_texts[0])}; move that to message.notification"
        )
    if not shows(message, "notification"):
        raise Invalid("locales", "has no text to replace in a data-only message; add message.notification")
