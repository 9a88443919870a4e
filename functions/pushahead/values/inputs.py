"""How a caller's JSON is read: parsing, checking against a model, merge patches and fingerprints."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    StrictInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)
from pydantic_core import CoreSchema, ErrorDetails, from_json

from pushahead.values.errors import MAX_FIELD_ERRORS, FieldError, FieldErrorCode, Invalid, Json, TooLarge, Unreadable
from pushahead.values.explanations import Explanation, explain

MAX_FIELDS = 100  # Far more than any of our objects has; listing a million unknown ones would take seconds.
# Twice what the largest batch of devices holds. With no limit, 30 MB of "{}," would parse into half a gigabyte.
MAX_VALUES = 2_500_000
# Objects, arrays and field names, which cost the most. The largest batch of devices has 110,000.
MAX_STRUCTURE = 300_000
MAX_TEXT_LENGTH = 1_000_000  # Of any field or its name. Even trimming a text of 30 MB can take 240 MB.
MAX_SPELLINGS = 10_000  # Of the entries in a list whose repeats are dropped.
_BLOCK_BYTES = 1_000_000
# Python stores a text that has one of these at four bytes a character.
_EMOJI = re.compile(rb"[\xf0-\xf4]|\\u[dD][89abAB]")

# Pydantic's own words for these speak of Python, and its codes aren't ours to keep stable.
_TRANSLATIONS: dict[str, tuple[str, FieldErrorCode]] = {
    "extra_forbidden": ("is not a known field", "unknown_field"),
    "missing": ("is required", "required"),
    "model_type": ("must be a JSON object", "wrong_type"),
    "list_type": ("must be an array", "wrong_type"),
    "tuple_type": ("must be an array", "wrong_type"),
    "string_too_short": ("must not be blank", "invalid"),
}
# What we pass on of an error's context. The rest may quote the input.
_BOUNDS = ("gt", "ge", "lt", "le", "min_length", "max_length", "pattern", "expected")

Model = TypeVar("Model", bound=BaseModel)


def as_int_if_whole(value: Any) -> Any:
    """JSON has one kind of number, and many languages write the result of a division as 1200.0."""
    return int(value) if type(value) is float and value.is_integer() else value


# For every whole number in a JSON input. Unlike int, it takes neither true nor "5".
WholeNumber = Annotated[StrictInt, BeforeValidator(as_int_if_whole)]
PerSecond = Annotated[WholeNumber, Field(ge=1, le=1_000_000)]


def _stop_at_first_error(schema: object) -> None:
    """Pydantic otherwise builds an error of 2 KB for every bad entry of a list or a dict."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "tuple", "set", "frozenset", "dict"):
            schema["fail_fast"] = True
        not_schemas = ("default", "metadata") if isinstance(schema.get("type"), str) else ()
        schema = [inner for name, inner in schema.items() if name not in not_schemas]
    if isinstance(schema, list | tuple):
        for inner in schema:
            _stop_at_first_error(inner)


class Bounded(BaseModel, frozen=True, defer_build=True):
    """Whatever fields a subclass has, checking them takes little time and finds few errors."""

    @model_validator(mode="before")
    @classmethod
    def _few_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            if len(data) > MAX_FIELDS:
                raise ValueError(f"has over {MAX_FIELDS} fields")
            if data and max(map(len, map(str, data))) > MAX_TEXT_LENGTH:
                raise ValueError(f"has a field name of over {MAX_TEXT_LENGTH:,} characters")
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _short_text(cls, value: Any) -> Any:
        if isinstance(value, str) and len(value) > MAX_TEXT_LENGTH:
            raise ValueError(f"is over {MAX_TEXT_LENGTH:,} characters")
        return value

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        schema = handler(source)
        _stop_at_first_error(handler.resolve_ref_schema(schema))
        return schema


class Input(Bounded, frozen=True, extra="forbid"):
    pass


def distinct(most: int, noun: str) -> WrapValidator:
    """For a tuple: drops repeats, and refuses more than `most` different entries."""

    def validate(given: Any, check: ValidatorFunctionWrapHandler) -> tuple[Any, ...]:
        # A short list is checked as it is, so that an error has the entry's own index.
        if isinstance(given, list) and len(given) > 2 * MAX_FIELDS:
            spellings: dict[object, object] = {}
            for entry in given:
                spellings[entry if type(entry) in (str, int) else id(entry)] = entry
                if len(spellings) > MAX_SPELLINGS:
                    raise ValueError(f"has over {MAX_SPELLINGS:,} {noun}, and the most is {most:,}")
            given = list(spellings.values())
        entries = tuple(dict.fromkeys(check(given)))
        if len(entries) > most:
            raise ValueError(f"has {len(entries):,} {noun}, and the most is {most:,}")
        return entries

    return WrapValidator(validate)


# For a list that may be given as its one text, or as null.
OneOrNone = BeforeValidator(lambda given: () if given is None else [given] if isinstance(given, str) else given)


def _check_size(body: bytes, max_structure: int) -> None:
    """Counts what parsing would make, from the punctuation outside strings."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    values = structure = in_string = 0
    for start in range(0, len(unescaped), _BLOCK_BYTES):
        block = unescaped[start : start + _BLOCK_BYTES]
        pieces = block.split(b'"')
        punctuation = b"".join(pieces[in_string::2])
        containers = punctuation.count(b"{") + punctuation.count(b"[")
        values += containers + punctuation.count(b",")
        structure += containers + punctuation.count(b":")
        if not block.isascii() or b"\\u" in block:
            values += sum(1 for piece in pieces if piece and _EMOJI.search(piece))
        in_string = (in_string + len(pieces) - 1) % 2
        if values > MAX_VALUES:
            raise TooLarge("too_large", f"The body holds over {MAX_VALUES:,} values. Send it in several requests.")
        if structure > max_structure:
            what = f"over {max_structure:,} objects, arrays and field names"
            raise TooLarge("too_large", f"The body holds {what}. Send it in several requests.")


def parse_object(body: bytes, *, max_structure: int = MAX_STRUCTURE) -> Json:
    if len(body) > max_structure:
        _check_size(body, max_structure)
    try:
        value = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False, cache_strings="keys")
    except ValueError as error:
        text = explain("not_json", "The body is not JSON that can be read: {cause}.", cause=str(error))
        raise Unreadable("unreadable_json", text) from None
    if not isinstance(value, dict):
        raise Invalid("body", "must be a JSON object")
    return value


def checked(model: type[Model], data: object) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Invalid.of(list(field_errors_of(error))) from None


def field_errors_of(error: ValidationError, *place: str, show_key: Callable[[str], str] = str) -> Iterator[FieldError]:
    """Pydantic's errors as field errors under `place`. `show_key` can mask keys that may be addresses."""
    for detail in error.errors(include_url=False, include_input=False)[:MAX_FIELD_ERRORS]:
        path = [show_key(step)[:100] if isinstance(step, str) else str(step) for step in detail["loc"]]
        code: FieldErrorCode = "wrong_type" if detail["type"].endswith("_type") else "invalid"
        message, code = _TRANSLATIONS.get(detail["type"], (_explained(detail), code))
        yield FieldError(".".join([*place, *path]) or "body", message, code)


def _explained(detail: ErrorDetails) -> str:
    context = detail.get("ctx", {})
    if isinstance(context.get("error"), ValueError):  # One of our own validators raised it.
        return str(context["error"])
    return Explanation(detail["msg"], detail["type"], {name: context[name] for name in _BOUNDS if name in context})


def merge_patch(target: object, patch: object) -> Any:
    """RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = merge_patch(merged.get(name), value)
    return merged


def without(data: Json, names: frozenset[str]) -> Json:
    return {name: value for name, value in data.items() if name not in names}


def fingerprint(parsed: object) -> str:
    """The same for the same parsed body, whatever its spacing or key order."""
    return hashlib.sha256(json.dumps(parsed, sort_keys=True).encode()).hexdigest()
