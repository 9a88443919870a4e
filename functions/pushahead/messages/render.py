"""What goes on the wire for a stored message, and whether it will fit."""

from copy import deepcopy
from datetime import UTC, datetime, timedelta

from pushahead.messages.parts import (
    ANDROID_NOTIFICATION,
    ANDROID_V2_NOTIFICATION,
    APS,
    WEB_NOTIFICATION,
    alerts,
    header,
    header_name,
    part,
    shows,
)
from pushahead.messages.schema import MAX_TTL_SECONDS
from pushahead.messages.validation import MAX_MESSAGE_BYTES
from pushahead.values.addresses import TOPIC_KINDS, Provider, TargetKind
from pushahead.values.errors import Invalid, Json
from pushahead.values.explanations import explain
from pushahead.values.json_values import check_json, child, compact

MAX_PAYLOAD_BYTES = 4096  # At FCM and at APNs alike.
MAX_VOIP_PAYLOAD_BYTES = 5120  # Only straight to APNs.
# FCM documents this for topics. A condition is a send to topics, so we hold it to the same.
MAX_TOPIC_PAYLOAD_BYTES = 2048

_MAX_TTL = timedelta(seconds=MAX_TTL_SECONDS)
# Placeholders for measuring a payload's size. They are as long as the real values can be.
_ANY_TAG = "0" * 32
ANY_TIME = datetime(2030, 1, 1, tzinfo=UTC)


def render(
    message: Json, *, provider: Provider, text: Json | None, tag: str | None, now: datetime, ttl_ends: datetime | None
) -> Json:
    """For FCM, the Message without its target. For APNs, the request's `headers` and `payload`."""
    rendered = deepcopy(message)
    if text:
        _make(rendered, "notification").update(text)
    if tag:
        _add_tag(rendered, tag)
    if ttl_ends:
        _cap_ttl(rendered, now, min(ttl_ends, now + _MAX_TTL))
    return _apns_request(rendered) if provider == "apns" else rendered


def _make(message: Json, *path: str) -> Json:
    for key in path:
        message = message.setdefault(key, {})
    return message


def _add_tag(message: Json, tag: str) -> None:
    everywhere = shows(message, "notification")
    identities: dict[tuple[str, ...], Json] = {WEB_NOTIFICATION: {"tag": tag}}
    if "androidV2" not in message:
        identities[ANDROID_NOTIFICATION] = {"tag": tag}
    elif "remoteNotification" in message["androidV2"]:  # Adding one would change how the message is delivered.
        # V2 replaces a notification by tag and id together, and might read an id of 0 as unset.
        identities[ANDROID_V2_NOTIFICATION] = {"tag": tag, "id": 1}
    for path, identity in identities.items():
        own = part(message, *path)
        if (everywhere or shows(message, *path)) and all(own.get(key) in (None, "") for key in identity):
            _make(message, *path).update(identity)
    if (everywhere or part(message, *APS).get("alert")) and not header(message, "apns", "apns-collapse-id"):
        _set_header(message, "apns", "apns-collapse-id", tag)


def _cap_ttl(message: Json, now: datetime, ends: datetime) -> None:
    seconds = max(0, int((ends - now).total_seconds()))
    android = _make(message, "androidV2" if "androidV2" in message else "android")
    if "ttl" not in android or float(android["ttl"][:-1]) > seconds:
        android["ttl"] = f"{seconds}s"
    for platform, name, cap in (("apns", "apns-expiration", int(ends.timestamp())), ("webpush", "TTL", seconds)):
        own = header(message, platform, name)
        if own is None or int(own) > cap:
            _set_header(message, platform, name, str(cap))


def _set_header(message: Json, platform: str, name: str, value: str) -> None:
    _make(message, platform, "headers")[header_name(message, platform, name)] = value


def _apns_payload(message: Json) -> Json:
    notification = part(message, "notification")
    payload: Json = {**part(message, "data"), "aps": {}}
    if alert := {key: notification[key] for key in ("title", "body") if notification.get(key)}:
        payload["aps"]["alert"] = alert
    if image := _apns_image(message):
        # Firebase's notification service extension looks for the image here.
        payload["aps"]["mutable-content"] = 1
        payload["fcm_options"] = {"image": image}
    return _merged(payload, part(message, "apns", "payload"))


def _apns_image(message: Json) -> str | None:
    return part(message, "apns", "fcmOptions").get("image") or part(message, "notification").get("image")


def _apns_request(message: Json) -> Json:
    payload = _apns_payload(message)
    given = part(message, "apns", "headers")
    headers = {name.lower(): value for name, value in given.items() if name.lower().startswith("apns-")}
    background = (
        headers.setdefault("apns-push-type", "alert" if alerts(payload["aps"]) else "background") == "background"
    )
    headers.setdefault("apns-priority", "5" if background else "10")
    if background:
        payload["aps"].setdefault("content-available", 1)
    return {"headers": headers, "payload": payload}


def _merged(base: Json, over: Json) -> Json:
    merged = dict(base)
    for key, value in over.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = _merged(base[key], value)
        else:
            merged[key] = value
    return merged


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
    limit = MAX_TOPIC_PAYLOAD_BYTES if kind in TOPIC_KINDS else MAX_PAYLOAD_BYTES
    voip = (header(message, "apns", "apns-push-type") or "").strip() == "voip"
    limits = {"APNs": MAX_VOIP_PAYLOAD_BYTES} if voip else {}
    tag, ttl_ends = _ANY_TAG if tagged else None, ANY_TIME + _MAX_TTL if cap_ttl else None

    largest = 0
    texts = {"message": None} | {child("locales", locale): text for locale, text in (locales or {}).items()}
    for field, text in texts.items():
        rendered = render(message, provider="fcm", text=text, tag=tag, now=ANY_TIME, ttl_ends=ttl_ends)
        sizes = _fcm_sizes(rendered) if through_fcm else {}
        if direct:  # Apple counts the whole body, punctuation included.
            sizes["APNs"] = len(compact(_apns_request(rendered)["payload"]).encode())
        platform, size = max(sizes.items(), key=lambda item: item[1] - limits.get(item[0], limit))
        if size > (most := limits.get(platform, limit)):
            words = "makes a payload of {size:,} bytes for {platform}, counting what Pushahead adds, and the limit"
            words += ("" if limit == MAX_PAYLOAD_BYTES else " for topics") + " is {limit:,}; shorten it by {excess:,}"
            raise Invalid(
                field, explain("payload_too_large", words, size=size, platform=platform, limit=most, excess=size - most)
            )
        largest = max(largest, *sizes.values())
    return largest


def _check_maps_to_apns(message: Json, *, only_apns: bool) -> None:
    data = part(message, "data")
    if "aps" in data or ("fcm_options" in data and _apns_image(message)):
        key = "aps" if "aps" in data else "fcm_options"
        raise Invalid(f"message.data.{key}", "is a key that the APNs payload itself needs; rename it")
    for name, value in part(message, "apns", "headers").items():
        if not value.isascii():
            raise Invalid(child("message.apns.headers", name), "must be ASCII to go straight to APNs")
    if not only_apns:
        return
    if part(message, "apns").get("liveActivityToken"):
        raise Invalid("message.apns.liveActivityToken", "works only through FCM; put it in to.apns_tokens instead")
    if _apns_payload(message) == {"aps": {}}:
        raise Invalid("message", "has nothing for an Apple device; add notification, data or apns.payload")


def _fcm_sizes(message: Json) -> dict[str, int]:
    """FCM says only that keys and values count. Delivery options, such as the TTL, never reach the app."""
    android = part(message, "androidV2") or part(message, "android")
    android_notification = part(message, *ANDROID_V2_NOTIFICATION) or part(message, *ANDROID_NOTIFICATION)
    web = part(message, "webpush")
    notification, data = part(message, "notification"), part(message, "data")
    return {
        "Android": _weight(notification | android_notification) + _weight(android.get("data") or data),
        "Apple devices": _weight(_apns_payload(message)),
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
