"""Whether a message will fit each platform's payload, in every locale."""

from datetime import UTC, datetime

from pushahead.messages.parts import ANDROID_NOTIFICATION, ANDROID_V2_NOTIFICATION, header, part
from pushahead.messages.render import MAX_TTL, apns_image, apns_payload, apns_request, render
from pushahead.messages.validation import MAX_MESSAGE_BYTES
from pushahead.values.addresses import TOPIC_KINDS, TargetKind
from pushahead.values.errors import ApiWarning, Invalid, Json
from pushahead.values.explanations import about, explain
from pushahead.values.json_values import check_json, child, compact

MAX_PAYLOAD_BYTES = 4096  # At FCM and at APNs alike.
MAX_VOIP_PAYLOAD_BYTES = 5120  # Only straight to APNs.
# FCM documents this for topics. A condition is a send to topics, so we hold it to the same.
MAX_TOPIC_PAYLOAD_BYTES = 2048
# Placeholders for measuring a payload's size. They are as long as the real values can be.
_ANY_TAG = "0" * 32
_ANY_TIME = datetime(2030, 1, 1, tzinfo=UTC)
_ADDED_BYTES = 200  # More than rendering adds to a message's own JSON.


def check_payload(
    message: Json,
    *,
    locales: Json | None,
    kind: TargetKind | None,
    cap_ttl: bool,
    tagged: bool = True,
    apns: bool = False,
) -> int:
    """The largest payload that any device can get, in bytes.

    A `kind` of None means registered devices, and `apns` then says whether some may be reached directly.
    """
    check_json(message, "message", max_bytes=MAX_MESSAGE_BYTES)
    through_fcm = kind != "apns_token"
    direct = kind == "apns_token" or (kind is None and apns)
    if direct:
        _check_maps_to_apns(message, only_apns=not through_fcm)
    tag = _ANY_TAG if tagged else None
    ttl_ends = _ANY_TIME + MAX_TTL if cap_ttl else None

    largest = 0
    for field, text in _texts(locales).items():
        rendered = render(message, provider="fcm", text=text, tag=tag, now=_ANY_TIME, ttl_ends=ttl_ends)
        sizes = _fcm_sizes(rendered) if through_fcm else {}
        if direct:  # Apple counts the whole body, punctuation included.
            sizes["APNs"] = _bytes(apns_request(rendered)["payload"])
        _check_sizes(sizes, message, kind, field)
        largest = max(largest, *sizes.values())
    return largest


def apple_size_warnings(message: Json, locales: Json | None) -> list[ApiWarning]:
    """FCM counts keys and values, but Apple counts the whole JSON, with its punctuation and escapes."""
    limit = MAX_VOIP_PAYLOAD_BYTES if header(message, "apns", "apns-push-type") == "voip" else MAX_PAYLOAD_BYTES
    room = limit - _ADDED_BYTES - _bytes(message)
    for field, text in _texts(locales).items():
        if _bytes(text) <= room:
            continue
        size = _bytes(render(message, provider="apns", text=text, tag=None, now=_ANY_TIME, ttl_ends=None)["payload"])
        if size > limit:
            words = f"makes {size:,} bytes of JSON for Apple devices, and Apple refuses over {limit:,}"
            words += f"; shorten it by {size - limit:,} or more"
            return [ApiWarning(code="apns_payload_too_large", message=about(field, words))]
    return []


def _texts(locales: Json | None) -> dict[str, Json | None]:
    """By field. The default message has no text to put in."""
    return {"message": None} | {child("locales", locale): text for locale, text in (locales or {}).items()}


def _check_sizes(sizes: dict[str, int], message: Json, kind: TargetKind | None, field: str) -> None:
    """Names the platform that is furthest over its limit."""
    limits = dict.fromkeys(sizes, MAX_TOPIC_PAYLOAD_BYTES if kind in TOPIC_KINDS else MAX_PAYLOAD_BYTES)
    if (header(message, "apns", "apns-push-type") or "").strip() == "voip":
        limits["APNs"] = MAX_VOIP_PAYLOAD_BYTES
    platform = max(sizes, key=lambda it: sizes[it] - limits[it])
    size, limit = sizes[platform], limits[platform]
    if size > limit:
        words = "makes a payload of {size:,} bytes for {platform}, counting what Pushahead adds, and the limit"
        words += (" for topics" if kind in TOPIC_KINDS else "") + " is {limit:,}; shorten it by {excess:,}"
        problem = explain("payload_too_large", words, size=size, platform=platform, limit=limit, excess=size - limit)
        raise Invalid(field, problem)


def _check_maps_to_apns(message: Json, *, only_apns: bool) -> None:
    data = part(message, "data")
    if "aps" in data or ("fcm_options" in data and apns_image(message)):
        key = "aps" if "aps" in data else "fcm_options"
        raise Invalid(f"message.data.{key}", "is a key that the APNs payload itself needs; rename it")
    for name, value in part(message, "apns", "headers").items():
        if not value.isascii():
            raise Invalid(child("message.apns.headers", name), "must be ASCII to go straight to APNs")
    if not only_apns:
        return
    if part(message, "apns").get("liveActivityToken"):
        raise Invalid("message.apns.liveActivityToken", "works only through FCM; put it in to.apns_tokens instead")
    if apns_payload(message) == {"aps": {}}:
        raise Invalid("message", "has nothing for an Apple device; add notification, data or apns.payload")


def _fcm_sizes(message: Json) -> dict[str, int]:
    """FCM says only that keys and values count. Delivery options, such as the TTL, never reach the app."""
    android = part(message, "androidV2") or part(message, "android")
    android_notification = part(message, *ANDROID_V2_NOTIFICATION) or part(message, *ANDROID_NOTIFICATION)
    web = part(message, "webpush")
    notification = part(message, "notification")
    data = part(message, "data")
    return {
        "Android": _weight(notification | android_notification) + _weight(android.get("data") or data),
        "Apple devices": _weight(apns_payload(message)),
        "the web": _weight(notification | part(web, "notification"))
        + _weight(web.get("data") or data)
        + _weight(part(web, "fcmOptions").get("link", "")),
    }


def _weight(value: object) -> int:
    if isinstance(value, dict):
        return sum(_weight(key) + _weight(item) for key, item in value.items() if item != {})
    if isinstance(value, list):
        return sum(map(_weight, value))
    return len((value if isinstance(value, str) else compact(value)).encode())


def _bytes(value: object) -> int:
    return len(compact(value).encode())
