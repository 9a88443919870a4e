"""What a reservation may say. Whatever FCM is known to refuse is refused now, not months later."""

import re

from pushahead.messages.counts import count_if_text
from pushahead.messages.fields import FieldReader
from pushahead.messages.parts import (
    APS,
    NOTIFICATIONS,
    alerts,
    header,
    header_field,
    part,
    shows,
)
from pushahead.messages.schema import MESSAGE, Kind, Plain, Shape
from pushahead.values.errors import ApiWarning, Invalid, Json
from pushahead.values.explanations import explain
from pushahead.values.inputs import as_int_if_whole
from pushahead.values.json_values import as_object, check_json, empty_as_map, type_name

# Enough for a full payload for each platform, together with its options.
MAX_MESSAGE_BYTES = 32 * 1024
_TARGETS = ("token", "tokens", "fid", "fids", "topic", "condition")

# Platform, header, what its value must match, and that rule in words.
_HEADER_RULES = (
    ("apns", "apns-priority", r"1|5|10", "must be 10, 5 or 1"),
    ("apns", "apns-expiration", r"[0-9]{1,18}", "must be a Unix time in whole seconds, or 0"),
    ("webpush", "TTL", r"[0-9]{1,18}", "must be a whole number of seconds, 0 or more"),
    ("webpush", "Topic", r"[A-Za-z0-9_-]{1,32}", "must be 1 to 32 ASCII letters, digits, hyphens or underscores"),
    ("webpush", "Urgency", r"(?i)very-low|low|normal|high", "must be very-low, low, normal or high"),
)
_MAX_COLLAPSE_ID_BYTES = 64  # Apple's limit.
# A Unix time below this is before September 2001, so it was surely meant as a duration.
EARLIEST_LIKELY_EXPIRATION = 1_000_000_000
# Firebase's SDKs take these spellings and translate them; a raw payload reaches Apple as written.
_APS_SPELLINGS = {
    "contentAvailable": "content-available",
    "content_available": "content-available",
    "mutableContent": "mutable-content",
    "mutable_content": "mutable-content",
    "threadId": "thread-id",
    "thread_id": "thread-id",
}


def clean_message(raw: object, *, strict: bool, template: bool = False) -> tuple[Json, list[ApiWarning]]:
    """The message as we store it, and any warnings about it. Cleaning it again changes nothing."""
    given = as_object(raw, "message")
    for key in _TARGETS:
        if given.get(key) is not None:
            raise Invalid(f"message.{key}", "is a target; put recipients in the reservation's `to` instead")
    if given.get("name") is not None:
        raise Invalid("message.name", "is set by FCM; to label the reservation, put `name` beside `message`")
    check_json(given, "message", max_bytes=MAX_MESSAGE_BYTES)

    reader = FieldReader(strict=strict, template=template)
    message = reader.read_whole(given, MESSAGE, "message")
    check_json(message, "message", max_bytes=MAX_MESSAGE_BYTES)  # Turning data into text can make it longer.
    if payload := part(message, "apns", "payload"):
        message["apns"]["payload"] = _with_whole_numbers(_with_empty_maps(payload))
    if template and "badge" in (aps := part(message, *APS)):  # "3" is a template too, with no tags.
        aps["badge"] = count_if_text(aps["badge"])
    _check_headers(message)
    _check_android(message, reader)
    _check_apns(message, reader)
    if not _has_content(message) and not reader.passed_unknown_fields:
        text = "has nothing to deliver; give it a notification with a title or body, or some data"
        raise Invalid("message", explain("nothing_to_deliver", text))
    if "notification" in message and not any(shows(message, *path) for path in NOTIFICATIONS):
        reader.warn("empty_notification", "message.notification", "has no text; leave it out of a data-only message")
    return message, reader.warnings


def _with_empty_maps(payload: Json) -> Json:
    """Apple's own maps only: under any other key, [] may really be a list."""
    aps = empty_as_map(payload.get("aps"))
    if not isinstance(aps, dict):
        return payload
    return payload | {"aps": aps | {key: {} for key in ("alert", "content-state", "attributes") if aps.get(key) == []}}


def _with_whole_numbers(payload: Json) -> Json:
    """Apple wants an integer for a badge or a switch, and a direct push reaches it as it was written."""
    aps = payload.get("aps")
    if not isinstance(aps, dict):
        return payload
    return payload | {"aps": {key: as_int_if_whole(value) for key, value in aps.items()}}


def _has_content(message: Json) -> bool:
    return (
        any(shows(message, *path) for path in NOTIFICATIONS)
        or any(part(message, *path, "data") for path in ((), ("android",), ("androidV2",), ("webpush",)))
        or any(value != {} for value in part(message, "apns", "payload").values())
        or "backgroundSync" in part(message, "androidV2")
    )


def _check_headers(message: Json) -> None:
    for platform, name, pattern, rule in _HEADER_RULES:
        value = header(message, platform, name)
        if value is not None and not re.fullmatch(pattern, value):
            raise Invalid(header_field(message, platform, name), rule)
    if len((header(message, "apns", "apns-collapse-id") or "").encode()) > _MAX_COLLAPSE_ID_BYTES:
        raise Invalid(
            header_field(message, "apns", "apns-collapse-id"), f"is over {_MAX_COLLAPSE_ID_BYTES} bytes; shorten it"
        )


def _check_android(message: Json, reader: FieldReader) -> None:
    if "android" in message and "androidV2" in message:
        raise Invalid("message.androidV2", "can't be sent together with message.android; keep one")
    if {"remoteNotification", "backgroundSync"} <= part(message, "androidV2").keys():
        reader.warn(
            "android_kinds_mixed", "message.androidV2", "has remoteNotification and backgroundSync; FCM may want one"
        )


def _check_apns(message: Json, reader: FieldReader) -> None:
    field = "message.apns.payload.aps"
    aps = as_object(part(message, "apns", "payload").get("aps", {}), field)
    if not isinstance(aps.get("alert"), str | dict | None):
        raise Invalid(f"{field}.alert", f"must be a string or an object, not {type_name(aps['alert'])}")
    for wrong, right in _APS_SPELLINGS.items():
        if wrong in aps:
            reader.warn("aps_key_misspelt", f"{field}.{wrong}", f"may be ignored; Apple spells it {right}")

    if 0 < int(header(message, "apns", "apns-expiration") or 0) < EARLIEST_LIKELY_EXPIRATION:
        reader.warn(
            "apns_expiration_past",
            header_field(message, "apns", "apns-expiration"),
            "is a Unix time, not a duration, and this one is long past; delivery.cap_ttl can set it for you",
        )

    # Calls, live activities and the like show no alert, yet may go at priority 10.
    special = header(message, "apns", "apns-push-type") not in (None, "alert", "background")
    if special or part(message, "apns").get("liveActivityToken") or shows(message, "notification") or alerts(aps):
        return
    priority = header(message, "apns", "apns-priority")
    field = header_field(message, "apns", "apns-priority")
    if priority == "10":
        raise Invalid(field, 'can\'t be 10 in a data-only message; use "5", or add a notification')
    if priority is None and aps.get("content-available"):
        reader.warn("apns_priority_unset", field, 'defaults to 10 at FCM, but a data-only message needs "5"')


def camel_patch(patch: object) -> object:
    """Renames a merge patch's fields to camelCase, so that they match those of the stored message."""
    return _respell(patch, MESSAGE)


def _respell(patch: object, kind: Kind | None) -> object:
    if isinstance(kind, Shape) or kind in (Plain.DATA, Plain.HEADERS, Plain.OBJECT):
        patch = empty_as_map(patch)
    if kind is Plain.OBJECT and isinstance(patch, dict):
        return _with_empty_maps(patch)
    if not isinstance(kind, Shape) or not isinstance(patch, dict):
        return patch
    respelt: Json = {}
    for key, value in patch.items():
        name = kind.spellings.get(key) or key
        # Given both spellings, keep both, so that clean_message refuses them rather than one winning silently.
        respelt[key if name in patch else name] = _respell(value, kind.fields.get(name))
    return respelt
