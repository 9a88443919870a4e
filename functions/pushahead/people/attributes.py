"""Attributes and choices of category: what a caller may say about a user or a device, and how it is merged."""

import sys
from collections.abc import Container, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictBool,
)

from pushahead.values.errors import Invalid, Json
from pushahead.values.json_values import empty_as_map, wire_json
from pushahead.values.names import Name

MAX_ATTRIBUTES = 100
MAX_ATTRIBUTE_BYTES = 8 * 1024  # Of them all, as JSON.
MAX_CATEGORIES = 100

T = TypeVar("T")
_Value = str | int | float | bool | list[str]
_TOO_LARGE = f"is over {MAX_ATTRIBUTE_BYTES // 1024} KB as JSON"


def _value(value: Any) -> Any:
    """The messages never quote it, since it is personal."""
    if isinstance(value, str | list) and len(value) > MAX_ATTRIBUTE_BYTES:
        raise ValueError(_TOO_LARGE)
    if isinstance(value, int | float):
        if not abs(value) <= sys.float_info.max:  # Written this way round to catch NaN too.
            raise ValueError("is not a finite number that JSON can carry; send it as text")
    elif not (isinstance(value, str) or (isinstance(value, list) and all(isinstance(it, str) for it in value))):
        raise ValueError("must be text, a number, true or false, or a list of texts")
    return value


def _few_names(given: Any) -> Any:
    # A patch may remove every name and set as many others.
    if isinstance(given, dict) and len(given) > 2 * MAX_ATTRIBUTES:
        raise ValueError(f"has {len(given):,} names, and the most is {MAX_ATTRIBUTES}")
    return empty_as_map(given)


def _attributes_problem(attributes: Json) -> str | None:
    if len(attributes) > MAX_ATTRIBUTES:
        return f"would have {len(attributes)} names, and the most is {MAX_ATTRIBUTES}"
    # No character takes over six bytes as JSON, and this is much quicker than encoding them.
    if 6 * len(repr(attributes)) <= MAX_ATTRIBUTE_BYTES:
        return None
    return _TOO_LARGE if len(wire_json(attributes)) > MAX_ATTRIBUTE_BYTES else None


def _small(patch: Json) -> Json:
    if problem := _attributes_problem({name: value for name, value in patch.items() if value is not None}):
        raise ValueError(problem)
    return patch


AttributeName = Name
CategoryName = Name
AttributeValue = Annotated[Any, PlainValidator(_value, json_schema_input_type=_Value)]
AttributesPatch = Annotated[
    dict[AttributeName, AttributeValue | None],
    BeforeValidator(_few_names),
    AfterValidator(_small),
    Field(description="Merged by name, and null removes one. Up to 100 names and 8 KB."),
]
CategoriesPatch = Annotated[
    dict[CategoryName, StrictBool | None],
    BeforeValidator(_few_names),
    Field(description="Merged by name. False turns a category off, and null goes back to its default."),
]


def _merged(stored: Mapping[str, T], patch: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in {**stored, **patch}.items() if value is not None}


def merged_attributes(stored: Json, patch: Json) -> Json:
    attributes = _merged(stored, patch)
    if patch and (problem := _attributes_problem(attributes)):
        raise Invalid("attributes", f"together with the stored ones, it {problem}")
    return attributes


def same_attributes(one: Json, other: Json) -> bool:
    """To Python, true equals 1."""
    return one == other and all(isinstance(one[name], bool) == isinstance(other[name], bool) for name in one)


def merged_categories(stored: Mapping[str, bool], patch: Mapping[str, bool | None]) -> dict[str, bool]:
    """A choice replaces one that differs from it only in letter case."""
    categories = _merged(choices_except(stored, {name.casefold() for name in patch}), patch)
    if len(categories) > max(MAX_CATEGORIES, len(stored)):
        raise Invalid("categories", f"would have {len(categories)} names, and the most is {MAX_CATEGORIES}")
    return categories


def names_turned_off(*choices: Mapping[str, bool]) -> set[str]:
    """The categories that any of these turn off, in lower case."""
    return {name.casefold() for choice in choices for name, on in choice.items() if not on}


def turned_off(choices: object) -> dict[str, bool]:
    """Only the opt-outs among these choices, as they were spelled. It takes unchecked input too."""
    return {name: on for name, on in choices.items() if on is False} if isinstance(choices, dict) else {}


def choices_except(choices: Mapping[str, T], names: Container[str]) -> dict[str, T]:
    """`names` are in lower case, as `names_turned_off` gives them."""
    return {name: on for name, on in choices.items() if name.casefold() not in names}


def allowed(category: str, default: bool, *choices: Mapping[str, bool]) -> bool:
    """A no beats a yes, and either beats the default. Letter case is ignored, so that it can't hide a no."""
    wanted = category.casefold()
    said = [on for choice in choices for name, on in choice.items() if name.casefold() == wanted]
    return all(said) if said else default
