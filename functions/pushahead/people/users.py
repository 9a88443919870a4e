"""What belongs to a person and not to a phone."""

from typing import Self

from pydantic import Field, StrictBool

from pushahead.model.records import Record
from pushahead.people.attributes import (
    AttributesPatch,
    CategoriesPatch,
    choices_except,
    merged_attributes,
    merged_categories,
    refused,
    same_attributes,
    turned_off,
)
from pushahead.people.device_input import UserId, read_entries
from pushahead.people.odd_values import UserFacts, odd_remark
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import Input

MAX_USERS = 10_000
# Objects, arrays and field names: enough for a full batch in which everyone has 100 attributes.
MAX_BATCH_STRUCTURE = 1_100_000


class UserPatch(UserFacts, frozen=True, hide_input_in_errors=True):
    """A JSON merge patch: a field left out keeps its stored value, and null clears it."""

    opted_out: StrictBool | None = Field(
        default=None, description="True stops pushes to all their devices, later ones too. Null counts as left out."
    )
    attributes: AttributesPatch | None = None
    categories: CategoriesPatch | None = None


class UserUpdate(UserPatch, frozen=True):
    """A user to add or update. A field that is left out or null keeps its stored value."""

    user_id: UserId
    imported: bool | None = Field(
        default=None, description="It may be out of date, so it lifts no opt-out and turns no category back on."
    )


class UserBatch(Input, frozen=True, hide_input_in_errors=True):
    users: list[UserUpdate] = Field(min_length=1, max_length=MAX_USERS)


def read_users_json(body: object) -> list[UserUpdate]:
    return read_entries(body, "users", UserUpdate, MAX_USERS, example='{"user_id": "…"}')


class User(Record, frozen=True):
    """The truth about a user. Each of their devices holds a copy, so that a send reads only devices."""

    collection = "users"
    hashes_id = True

    attributes: Json = Field(default_factory=dict, repr=False)
    categories: dict[str, bool] = Field(default_factory=dict)
    copying: bool = False  # Some device may hold an old copy. If the request is cut short, repair finishes the work.

    def indexed(self) -> Json:
        return {"copying": self.copying}

    def says_the_same_as(self, other: "User") -> bool:
        return same_attributes(self.attributes, other.attributes) and self.categories == other.categories

    def patched(self, patch: UserPatch) -> Self:
        try:
            return self._patched(patch)
        except Invalid as error:  # Too many attributes or categories, with those that are stored.
            if not patch.must_not_fail:
                raise
            fault = error.faults[0]
        smaller = turned_off(patch.categories) if fault.field == "categories" else {}
        if smaller == getattr(patch, fault.field):  # The refusals are themselves too many.
            raise Invalid.of([fault])
        patch.note(odd_remark(fault.field, fault.message))
        lesser = patch.model_copy(update={fault.field: smaller})
        user = self.patched(lesser)
        patch.note(*lesser.remarks)
        return user

    def _patched(self, patch: UserPatch) -> Self:
        # In a batch, a client that serialises its unset fields must not turn anyone's categories back on.
        cleared = set() if isinstance(patch, UserUpdate) else {it for it, value in patch if value is None}
        cleared &= patch.model_fields_set
        attributes = {} if "attributes" in cleared else merged_attributes(self.attributes, patch.attributes or {})
        off = refused(self.categories) if isinstance(patch, UserUpdate) and patch.imported else set()
        choices = choices_except(patch.categories or {}, off)
        categories = {} if "categories" in cleared else merged_categories(self.categories, choices)
        return self.but(attributes=attributes, categories=categories)
