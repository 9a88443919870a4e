"""The fields and types of FCM's v1 Message, from revision 20261023 of Google's API definition."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from pushahead.values.errors import Json


class Plain(Enum):
    """A type with no fields of its own."""

    TEXT = auto()
    FLAG = auto()
    INT32 = auto()
    COUNT = auto()  # An INT32, or a template that makes one.
    FRACTION = auto()
    DURATION = auto()
    TTL = auto()
    TIMESTAMP = auto()
    COLOR = auto()
    LABEL = auto()
    LINK = auto()
    IMAGE = auto()
    DATA = auto()
    HEADERS = auto()
    OBJECT = auto()  # The caller's own JSON, whose keys we leave alone.


class Choice(NamedTuple):
    names: tuple[str, ...]


class ListOf(NamedTuple):
    item: Plain


class Shape:
    """An object with known fields, each of which FCM reads in camelCase or snake_case."""

    def __init__(self, fields: Mapping[str, "Kind"], *, required: bool = False) -> None:
        self.fields = fields
        self.required = tuple(fields) if required else ()
        self.spellings = {spelling: name for name in fields for spelling in (name, _snake(name))}


Kind = Plain | Choice | ListOf | Shape


def _snake(name: str) -> str:
    return "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in name)


def _all(kind: Kind, names: str) -> dict[str, Kind]:
    return dict.fromkeys(names.split(), kind)


def _choice(names: str) -> Choice:
    return Choice(tuple(names.split()))


# FCM keeps a message for an offline device for four weeks at most.
MAX_TTL_SECONDS = 28 * 86_400

DURATION = re.compile(r"[0-9]{1,11}(\.[0-9]{1,9})?s")
COLOR = re.compile(r"#[0-9A-Fa-f]{6}")
LABEL = re.compile(r"[A-Za-z0-9_.~%-]{1,50}")

_OPTIONS = Shape({"analyticsLabel": Plain.LABEL})

_ANDROID_NOTIFICATION: dict[str, Kind] = {
    **_all(Plain.TEXT, "title body titleLocKey bodyLocKey icon sound tag ticker clickAction channelId"),
    **_all(ListOf(Plain.TEXT), "titleLocArgs bodyLocArgs"),
    **_all(Plain.FLAG, "sticky localOnly defaultSound defaultVibrateTimings defaultLightSettings"),
    "image": Plain.IMAGE,
    "color": Plain.COLOR,
    "eventTime": Plain.TIMESTAMP,
    "notificationCount": Plain.COUNT,
    "notificationPriority": _choice(
        "PRIORITY_UNSPECIFIED PRIORITY_MIN PRIORITY_LOW PRIORITY_DEFAULT PRIORITY_HIGH PRIORITY_MAX"
    ),
    "visibility": _choice("VISIBILITY_UNSPECIFIED PRIVATE PUBLIC SECRET"),
    "vibrateTimings": ListOf(Plain.DURATION),
    "lightSettings": Shape(
        {
            "color": Shape(_all(Plain.FRACTION, "red green blue alpha")),
            **_all(Plain.DURATION, "lightOnDuration lightOffDuration"),
        },
        required=True,
    ),
}

_ANDROID: dict[str, Kind] = {
    **_all(Plain.TEXT, "collapseKey restrictedPackageName"),
    **_all(Plain.FLAG, "directBootOk bandwidthConstrainedOk restrictedSatelliteOk"),
    "ttl": Plain.TTL,
    "data": Plain.DATA,
    "fcmOptions": _OPTIONS,
}

# The target and the output-only `name` are missing on purpose: a reservation's `to` says who gets the message.
MESSAGE = Shape(
    {
        "notification": Shape({"title": Plain.TEXT, "body": Plain.TEXT, "image": Plain.IMAGE}),
        "data": Plain.DATA,
        "android": Shape(
            {
                **_ANDROID,
                "priority": _choice("NORMAL HIGH"),
                "notification": Shape(
                    {
                        **_ANDROID_NOTIFICATION,
                        "bypassProxyNotification": Plain.FLAG,
                        "proxy": _choice("PROXY_UNSPECIFIED ALLOW DENY IF_PRIORITY_LOWERED"),
                    }
                ),
            }
        ),
        "androidV2": Shape(
            {
                **_ANDROID,
                "backgroundSync": Shape({}),
                "remoteNotification": Shape(
                    {
                        "notification": Shape({**_ANDROID_NOTIFICATION, "id": Plain.INT32}),
                        **_all(Plain.FLAG, "mutableContent useAsV1DataMessage"),
                    }
                ),
            }
        ),
        "apns": Shape(
            {
                "headers": Plain.HEADERS,
                "payload": Plain.OBJECT,
                "liveActivityToken": Plain.TEXT,
                "fcmOptions": Shape({"analyticsLabel": Plain.LABEL, "image": Plain.IMAGE}),
            }
        ),
        "webpush": Shape(
            {
                "headers": Plain.HEADERS,
                "data": Plain.DATA,
                "notification": Plain.OBJECT,
                "fcmOptions": Shape({"analyticsLabel": Plain.LABEL, "link": Plain.LINK}),
            }
        ),
        "fcmOptions": _OPTIONS,
    }
)


def as_stored(place: tuple[str | int, ...], kind: Kind = MESSAGE) -> tuple[str | int, ...]:
    """A place in a message, with FCM's fields in camelCase."""
    if place and isinstance(kind, Shape) and (name := kind.spellings.get(str(place[0]))):
        return name, *as_stored(place[1:], kind.fields[name])
    return place


def message_json_schema() -> Json:
    """The stored form of a message, as JSON Schema with no references."""
    return {
        "title": "Message",
        "description": (
            "An FCM v1 Message without its target. On input, fields may also be in snake_case and enums in any "
            "letter case. Fields not listed here need `strict: false`."
        ),
        **_json_schema(MESSAGE),
    }


def _json_schema(kind: Kind) -> Json:
    if isinstance(kind, Shape):
        properties = {name: _json_schema(field) for name, field in kind.fields.items()}
        required = {"required": list(kind.required)} if kind.required else {}
        return {"type": "object", "properties": properties, **required}
    if isinstance(kind, Choice):
        return {"type": "string", "enum": list(kind.names)}
    if isinstance(kind, ListOf):
        return {"type": "array", "items": _json_schema(kind.item)}
    duration = {"type": "string", "pattern": f"^{DURATION.pattern}$"}
    schemas: dict[Plain, Json] = {
        Plain.TEXT: {"type": "string"},
        Plain.FLAG: {"type": "boolean"},
        Plain.INT32: {"type": "integer", "format": "int32"},
        Plain.COUNT: {"type": ["integer", "string"], "description": "A whole number, or a template that makes one."},
        Plain.FRACTION: {"type": "number", "minimum": 0, "maximum": 1},
        Plain.DURATION: {**duration, "description": "Seconds, such as `0.5s`."},
        Plain.TTL: {**duration, "description": f"From `0s` to `{MAX_TTL_SECONDS}s` (28 days)."},
        Plain.TIMESTAMP: {"type": "string", "format": "date-time"},
        Plain.COLOR: {"type": "string", "pattern": f"^({COLOR.pattern})?$"},
        Plain.LABEL: {"type": "string", "pattern": f"^({LABEL.pattern})?$"},
        Plain.LINK: {"type": "string", "description": "An HTTPS URL."},
        Plain.IMAGE: {"type": "string", "description": "The URL of an image, best served over HTTPS."},
        Plain.DATA: {
            "type": "object",
            "additionalProperties": True,
            "description": "Values other than strings become their JSON text, and nulls are left out.",
        },
        Plain.HEADERS: {"type": "object", "additionalProperties": {"type": ["string", "integer"]}},
        Plain.OBJECT: {"type": "object", "additionalProperties": True, "description": "Passed on as it is."},
    }
    return schemas[kind]
