"""English that keeps the facts it was made from, so that no reader has to parse it.

    raise Invalid("send_at", explain("time_in_past", "is in the past: {time}", time=rfc3339(instant)))

The API shows the English, with `reason` and `params` beside it. A reader that needs other words, as the console
does, has a table of them by reason. A plain str will do wherever nobody needs the facts.
"""

import string
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, PlainSerializer, ValidatorFunctionWrapHandler, WrapValidator


class Explanation(str):
    """An f-string or a str method makes plain text of it. To keep the facts, nest it as a parameter or use `joined`."""

    reason: str | None
    params: dict[str, Any]
    parts: tuple[str, ...] = ()

    def __new__(cls, text: str, reason: str | None = None, params: Mapping[str, Any] | None = None) -> Self:
        self = super().__new__(cls, text)
        self.reason, self.params = reason, dict(params or {})
        return self

    def __str__(self) -> Self:
        """So that `str(error)` keeps the facts."""
        return self


def explain(reason: str, template: str, /, **params: object) -> str:
    """`reason` is stable. Parameters are JSON or other explanations, and never hold a key or a whole address."""
    return Explanation(_ENGLISH.vformat(template, (), params), reason, params)


def about(field: str, problem: str) -> str:
    """A sentence whose subject is a field of the request."""
    return explain("about_field", "{field} {problem}", field=field, problem=problem)


def joined(*parts: str) -> str:
    """Text in pieces, each of which is reworded by itself."""
    whole = Explanation("".join(parts))
    whole.parts = parts
    return whole


def sentences(texts: Iterable[str]) -> str:
    """Like " ".join, but it keeps their facts, and leaves out empty ones."""
    spaced = [part for text in texts if text for part in (" ", text)][1:]
    return joined(*spaced) if any(isinstance(part, Explanation) for part in spaced) else "".join(spaced)


def reason_of(text: str) -> str | None:
    return text.reason if isinstance(text, Explanation) else None


def params_of(text: str) -> dict[str, Any] | None:
    """As JSON."""
    if not (isinstance(text, Explanation) and text.params):
        return None
    return {name: to_json(value) for name, value in text.params.items()}


def to_json(value: Any) -> Any:
    if not isinstance(value, Explanation):
        return value
    if value.parts:
        return {"message": str.__str__(value), "parts": [to_json(part) for part in value.parts]}
    return {"message": str.__str__(value), "reason": value.reason, "params": params_of(value) or {}}


def from_json(value: Any) -> Any:
    if not (isinstance(value, dict) and "message" in value):
        return value
    if "parts" in value:
        return joined(*map(from_json, value["parts"]))
    params = {name: from_json(param) for name, param in (value.get("params") or {}).items()}
    return Explanation(value["message"], value.get("reason"), params)


def _keep_facts(value: object, check: ValidatorFunctionWrapHandler) -> object:
    return value if isinstance(value, Explanation) else check(value)


# A model's field that holds on to an explanation, and is written as its English.
Text = Annotated[str, WrapValidator(_keep_facts)]
# The same for a record, which stores the facts too.
StoredText = Annotated[Text, BeforeValidator(from_json), PlainSerializer(to_json)]


class Rewording(string.Formatter):
    """Puts explanations in one reader's words. `templates` are format strings, by reason."""

    def __init__(self, templates: Mapping[str, str]) -> None:
        self._templates = templates

    def __call__(self, text: str) -> str:
        if not isinstance(text, Explanation):
            return text
        if text.parts:
            return "".join(map(self, text.parts))
        with suppress(KeyError):  # No words of our own, or it was stored without a parameter that they need.
            return self.vformat(self._templates[text.reason or ""], (), text.params)
        return text

    def format_field(self, value: Any, format_spec: str) -> str:
        """A list's format is what goes between its items, which is a comma unless it is given."""
        if isinstance(value, list):
            return (format_spec or ", ").join(value)
        return format(self(value) if isinstance(value, Explanation) else value, format_spec)


_ENGLISH = Rewording({})
