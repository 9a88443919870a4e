"""Frozen values, and those that are stored."""

from typing import Any, Self

from pydantic import BaseModel


class Value(BaseModel, frozen=True, validate_by_name=True, defer_build=True):
    """Its validator is built on first use, since a request needs only a few of the hundreds."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Stored(Value, frozen=True):
    """Checks types but not ranges, and ignores unknown fields, so a record still opens after a rule has changed."""

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)
