"""Reads a message field by field against FCM's schema, into the form that we store."""

import re
from datetime import UTC, datetime

from pushahead.messages.counts import count_if_text
from pushahead.messages.legacy import legacy_advice
from pushahead.messages.schema import COLOR, DURATION, LABEL, MAX_TTL_SECONDS, Choice, Kind, ListOf, Plain, Shape
from pushahead.messages.templates.fields import has_tag
from pushahead.values.errors import MAX_FIELD_ERRORS, ApiWarning, FieldError, Invalid, Json
from pushahead.values.explanations import about
from pushahead.values.inputs import as_int_if_whole
from pushahead.values.json_values import as_object, child, compact, excerpt, type_name

# Warnings are stored with the reservation, and thousands of them would crowd its document.
MAX_WARNINGS_A_CODE = 20

# FCM's API definition forbids these data keys.
_RESERVED_KEY = re.compile(r"from|message_type|google\..*|gcm\.notification\..*", re.DOTALL)
# FCM's error guide names these too. It doesn't say that they are always refused, so they only get a warning.
_RISKY_KEY = re.compile(r"|from|message_type|collapse_key|gcm|gcm\..*|google.*", re.DOTALL | re.IGNORECASE)

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)
_NUMBER = re.compile(r"-?\d{1,20}(\.\d{1,20})?", re.ASCII)
_TEMPLATED_URL = re.compile(r"(?:https://[^{]*)?\{[{%]")  # Only filling it in would tell.
_HTTPS_URL = re.compile(r"https://[^\s/?#]+([/?#].*)?", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


class FieldReader:
    """Cleans values that have passed `check_json`, and gathers the warnings."""

    def __init__(self, *, strict: bool, template: bool) -> None:
        self.strict = strict
        self.template = template
        self.warnings: list[ApiWarning] = []
        self.passed_unknown_fields = False
        self._errors: list[FieldError] = []

    def read_whole(self, raw: object, shape: Shape, field: str) -> Json:
        """Names every wrong field at once, so that a legacy payload can be mended in one go."""
        cleaned = self.read_object(raw, shape, field)
        if self._errors:
            raise Invalid.of(self._errors)
        return cleaned

    def warn(self, code: str, field: str, message: str) -> None:
        if sum(warning.code == code for warning in self.warnings) < MAX_WARNINGS_A_CODE:
            self.warnings.append(ApiWarning(code=code, message=about(field, message)))

    def read_object(self, raw: object, shape: Shape, field: str) -> Json:
        cleaned: Json = {}
        for key, value in as_object(raw, field).items():
            if value is None:
                continue
            name = shape.spellings.get(key)
            if name is None:
                cleaned[key] = self._unknown_field(key, value, shape, child(field, key))
            elif name in cleaned:
                raise Invalid(child(field, name), "is given in both camelCase and snake_case; keep one")
            else:
                try:
                    cleaned[name] = self._read(value, shape.fields[name], child(field, key))
                except Invalid as error:
                    cleaned[name] = None
                    self._errors += error.errors
        for name in shape.required:
            if name not in cleaned:
                raise Invalid(child(field, name), f"is missing; FCM needs all of {', '.join(shape.required)}")
        return cleaned

    def _read(self, value: object, kind: Kind, field: str) -> object:
        if isinstance(kind, Shape):
            return self.read_object(value, kind, field)
        if isinstance(kind, Choice):
            return self._choice(_text(value, field), kind, field)
        if isinstance(kind, ListOf):
            if not isinstance(value, list):
                raise Invalid(field, f"must be an array, not {type_name(value)}")
            return [self._read(item, kind.item, child(field, index)) for index, item in enumerate(value)]
        if kind is Plain.DATA:
            return self._data(value, field)
        if kind is Plain.IMAGE:
            return self._image(_text(value, field), field)
        if kind is Plain.COUNT:
            return self._count(value, field)
        return _PLAIN_READERS[kind](value, field)

    def _unknown_field(self, key: str, value: object, shape: Shape, field: str) -> object:
        legacy = legacy_advice(key)
        if not self.strict:
            self.passed_unknown_fields = True
            risk = "is passed on unchecked; if FCM doesn't know it either, the send will fail"
            self.warn("unknown_field", field, f"{legacy}. It {risk}" if legacy else risk)
        elif len(self._errors) < MAX_FIELD_ERRORS:
            self._errors.append(FieldError(field, legacy or _guess(key, shape)))
        return value

    def _choice(self, text: str, choice: Choice, field: str) -> str:
        # Firebase's SDKs spell PRIORITY_HIGH as "high", so that is what people copy.
        for name in (text.upper(), f"PRIORITY_{text.upper()}"):
            if name in choice.names:
                return name
        if self.strict:
            raise Invalid(field, f"must be one of {', '.join(choice.names)}, not '{excerpt(text)}'")
        self.warn("unknown_value", field, f"is none of {', '.join(choice.names)}, and is passed on unchecked")
        return text

    def _data(self, raw: object, field: str) -> dict[str, str]:
        data = {}
        for key, value in as_object(raw, field).items():
            if value is None:
                continue
            if _RESERVED_KEY.fullmatch(key):
                raise Invalid(
                    child(field, key),
                    "is a key that FCM reserves (from, message_type, google.*, gcm.notification.*); rename it",
                )
            if _RISKY_KEY.fullmatch(key):
                self.warn("risky_data_key", child(field, key), "is a key that FCM may refuse or overwrite; rename it")
            data[key] = value if isinstance(value, str) else compact(value)
        return data

    def _count(self, value: object, field: str) -> int | str:
        if not (isinstance(value, str) and has_tag(value)):
            return _int32(count_if_text(value), field)
        if not self.template:
            raise Invalid(field, 'looks like a template. Set "template": true to fill it in, or give a whole number')
        return value

    def _image(self, url: str, field: str) -> str:
        if url != url.strip():
            self.warn("image_not_https", field, "has a space at one end, so devices may not show it")
        elif url and not (_HTTPS_URL.fullmatch(url) or _TEMPLATED_URL.match(url)):
            self.warn("image_not_https", field, "is not an https:// URL, so FCM may refuse it or devices not show it")
        return url


def _guess(key: str, shape: Shape) -> str:
    from difflib import get_close_matches  # Only an error pays for this import.

    close = get_close_matches(key[:80], list(shape.fields), n=1, cutoff=0.7)
    fix = f"did you mean {close[0]}?" if close else "your own keys belong in message.data."
    return f"is not a field of FCM's Message; {fix} If FCM added it lately, set strict to false"


def _text(value: object, field: str) -> str:
    if not isinstance(value, str):
        raise Invalid(field, f"must be a string, not {type_name(value)}")
    return value


def _flag(value: object, field: str) -> bool:
    if value is True or value == "true":
        return True
    if value is False or value == "false":
        return False
    raise Invalid(field, "must be true or false")


def _number(value: object) -> float | None:
    """Google's JSON takes a number in quotes too."""
    if isinstance(value, str):
        return float(value) if _NUMBER.fullmatch(value) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _int32(value: object, field: str) -> int:
    number = _number(value)
    if number is None or number != int(number) or not -(2**31) <= number < 2**31:
        raise Invalid(field, "must be a whole number that fits in 32 bits")
    return int(number)


def _fraction(value: object, field: str) -> float:
    number = _number(value)
    if number is None or not 0 <= number <= 1:
        raise Invalid(field, "must be a number from 0 to 1; divide a value from 0 to 255 by 255")
    return number


def _duration(value: object, field: str) -> str:
    # A bare number isn't converted: Firebase's SDKs disagree on whether it means seconds or milliseconds.
    if not isinstance(value, str) or not DURATION.fullmatch(value):
        raise Invalid(field, 'must be zero or more seconds, written as a string such as "3600s" or "0.5s"')
    return value


def _ttl(value: object, field: str) -> str:
    ttl = _duration(value, field)
    if float(ttl[:-1]) > MAX_TTL_SECONDS:
        raise Invalid(field, f'is longer than FCM keeps a message; use "{MAX_TTL_SECONDS}s" (28 days) or less')
    return ttl


def _timestamp(value: object, field: str) -> str:
    error = Invalid(field, 'must be an RFC 3339 time with its offset, such as "2027-03-01T02:00:00Z"')
    if not isinstance(value, str) or not _TIMESTAMP.fullmatch(value.upper()):
        raise error
    try:
        datetime.fromisoformat(value.upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise error from None
    return value.upper()


def _matching(value: object, field: str, pattern: re.Pattern[str], rule: str) -> str:
    text = _text(value, field)
    if text and not pattern.fullmatch(text):  # FCM reads an empty string as unset.
        raise Invalid(field, rule)
    return text


def _color(value: object, field: str) -> str:
    return _matching(value, field, COLOR, 'must be a colour written as #rrggbb, such as "#ff8800"')


def _label(value: object, field: str) -> str:
    return _matching(value, field, LABEL, "must be 1 to 50 ASCII letters, digits or any of -_.~%")


def _link(value: object, field: str) -> str:
    return _matching(value, field, _HTTPS_URL, "must be a full URL starting with https://")


def _headers(raw: object, field: str) -> dict[str, str]:
    headers: dict[str, str] = {}
    seen: set[str] = set()
    for name, value in as_object(raw, field).items():
        if value is None:
            continue
        path = child(field, name)
        if not _HEADER_NAME.fullmatch(name):
            raise Invalid(path, "is not an HTTP header name; use ASCII letters, digits and hyphens")
        if name.lower() in seen:
            raise Invalid(path, "is given twice, in different letter case; keep one")
        seen.add(name.lower())
        given = as_int_if_whole(value)
        headers[name] = str(given) if type(given) is int else _text(given, path)
        if _CONTROL_CHARACTER.search(headers[name]):
            raise Invalid(path, "holds a line break or other control character, which a header can't carry; remove it")
    return headers


_PLAIN_READERS = {
    Plain.TEXT: _text,
    Plain.FLAG: _flag,
    Plain.INT32: _int32,
    Plain.FRACTION: _fraction,
    Plain.DURATION: _duration,
    Plain.TTL: _ttl,
    Plain.TIMESTAMP: _timestamp,
    Plain.COLOR: _color,
    Plain.LABEL: _label,
    Plain.LINK: _link,
    Plain.HEADERS: _headers,
    Plain.OBJECT: as_object,
}
