"""What FCM passes on unchecked, and Apple or a browser then refuses or ignores."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from pushahead.messages.parts import APS, WEB_NOTIFICATION, header, header_field, part
from pushahead.messages.validation import EARLIEST_LIKELY_EXPIRATION
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.explanations import about, explain
from pushahead.values.json_values import excerpt
from pushahead.values.times import rfc3339

_PUSH_TYPES = [
    "alert",
    "background",
    "voip",
    "liveactivity",
    "location",
    "complication",
    "fileprovider",
    "mdm",
    "pushtotalk",
    "controls",
    "widgets",
]
_TOPIC_ENDINGS = {"voip": ".voip", "liveactivity": ".push-type.liveactivity", "location": ".location-query"}
_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_YEAR_5000 = 95_617_584_000  # A Unix time past this is in milliseconds.


Rule = tuple[str, Callable[[Any], bool]]


def _is(words: str, *types: type) -> Rule:
    return words, lambda value: type(value) in types


def _one_of(*names: str) -> Rule:
    return f"one of {', '.join(names)}", lambda value: value in names


def _each(rule: Rule, keys: str) -> dict[str, Rule]:
    return dict.fromkeys(keys.split(), rule)


_TEXT = _is("a string", str)
_NUMBER = _is("a number", int, float)
_TEXTS: Rule = "an array of strings", lambda value: type(value) is list and all(type(it) is str for it in value)
_SWITCH: Rule = "the number 1 or 0", lambda value: value in (0, 1)  # Devices take true for 1.
_TYPES: dict[tuple[str, ...], dict[str, Rule]] = {
    APS: {
        "badge": ("a whole number, 0 or more", lambda value: type(value) in (int, float) and value == abs(int(value))),
        "sound": _is("a string or an object", str, dict),
        "interruption-level": _one_of("passive", "active", "time-sensitive", "critical"),
        "content-state": _is("an object", dict),
        **_each(_SWITCH, "content-available mutable-content"),
        **_each(_TEXT, "category thread-id target-content-id filter-criteria event"),
        **_each(_NUMBER, "relevance-score timestamp stale-date dismissal-date"),
    },
    (*APS, "alert"): {
        **_each(_TEXT, "title subtitle body launch-image title-loc-key subtitle-loc-key loc-key"),
        **_each(_TEXTS, "title-loc-args subtitle-loc-args loc-args"),
    },
    (*APS, "sound"): {"critical": _SWITCH, "name": _TEXT, "volume": _NUMBER},
    WEB_NOTIFICATION: {
        "dir": _one_of("auto", "ltr", "rtl"),
        "timestamp": _NUMBER,
        "vibrate": _is("a number or an array of numbers", int, list),
        "actions": (
            "an array of objects, each with an action and a title",
            lambda value: (
                type(value) is list and all(type(it) is dict and {"action", "title"} <= set(it) for it in value)
            ),
        ),
        **_each(_TEXT, "title body icon image badge lang tag"),
        **_each(_is("true or false", bool), "renotify requireInteraction silent"),
    },
}


def platform_warnings(message: Json) -> list[ApiWarning]:
    warnings = [
        ApiWarning(code="apns_header_invalid", message=about(header_field(message, "apns", name), problem))
        for name, problem in _header_problems(message)
    ]
    for path, rules in _TYPES.items():
        for key, value in part(message, *path).items():
            if key in rules and value is not None and not rules[key][1](value):
                text = about(
                    ".".join(("message", *path, key)), f"should be {rules[key][0]}, or it may be refused or ignored"
                )
                warnings.append(ApiWarning(code="platform_value_invalid", message=text))
    return warnings


def _header_problems(message: Json) -> Iterator[tuple[str, str]]:
    push_type, id, topic = (header(message, "apns", f"apns-{name}") for name in ("push-type", "id", "topic"))
    if push_type is not None and push_type not in _PUSH_TYPES:
        hint = "a silent push is background" if push_type.lower() == "silent" else f"it knows {', '.join(_PUSH_TYPES)}"
        yield "apns-push-type", f"is '{excerpt(push_type)}', which Apple refuses; {hint}"
    if id is not None and not _UUID.fullmatch(id):
        yield "apns-id", "is not a UUID with its hyphens, so Apple refuses it; put your own id in message.data"
    if push_type == "background" and header(message, "apns", "apns-priority") == "10":
        yield "apns-priority", 'is 10, which Apple forbids in a background push; use "5", or the push type alert'
    if topic is not None and not topic.endswith(ending := _TOPIC_ENDINGS.get(push_type or "", "")):
        yield "apns-topic", f"must end with {ending} in a {push_type} push, or Apple refuses it"
    if int(header(message, "apns", "apns-expiration") or 0) > _YEAR_5000:
        yield "apns-expiration", "seems to be in milliseconds, and Apple reads seconds; divide it by 1,000"


def expiration_warnings(message: Json, send_at: datetime | None) -> list[ApiWarning]:
    """`send_at` is None for a schedule, which sooner or later outlives any fixed time."""
    expiration = int(header(message, "apns", "apns-expiration") or 0)
    if not EARLIEST_LIKELY_EXPIRATION <= expiration <= _YEAR_5000 or (send_at and expiration > send_at.timestamp()):
        return []
    text = explain(
        "apns_expiration_past",
        "{field} is {time}, {when}, so Apple may drop it; delivery.cap_ttl can set it for you",
        field=header_field(message, "apns", "apns-expiration"),
        time=rfc3339(datetime.fromtimestamp(expiration, UTC)),
        when="before the push is sent" if send_at else "however late a run is",
    )
    return [ApiWarning(code="apns_expiration_past", message=text)]
