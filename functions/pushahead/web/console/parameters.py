"""Reads a page's filters from its address. One that is mistyped or out of date is left out, and the page says so."""

from typing import Annotated, Any

from flask import request
from pydantic import AfterValidator, TypeAdapter, ValidationError

from pushahead.values.cursors import BY_INDEX, BY_TIME, decode_cursor
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Model

LONGEST_SEARCH = 200


def _cursor_of(shape: TypeAdapter[tuple[Any, ...]]) -> AfterValidator:
    def check(cursor: str) -> str:
        try:
            decode_cursor(cursor, shape)
        except Invalid:
            raise ValueError("is not a cursor") from None
        return cursor

    return AfterValidator(check)


TimeCursor = Annotated[str, _cursor_of(BY_TIME)]
IndexCursor = Annotated[str, _cursor_of(BY_INDEX)]
SearchWords = Annotated[str, AfterValidator(lambda words: words[:LONGEST_SEARCH])]  # The box shows what is left.


def readable(model: type[Model]) -> tuple[Model, list[str]]:
    """For a model whose fields all have defaults. It comes with the names of those that were left out."""
    given = {name: value for name in model.model_fields if (value := request.args.get(name, "").strip())}
    try:
        return model.model_validate(given), []
    except ValidationError as error:
        ignored = sorted({str(detail["loc"][0]) for detail in error.errors()})
        return model.model_validate({name: it for name, it in given.items() if name not in ignored}), ignored
