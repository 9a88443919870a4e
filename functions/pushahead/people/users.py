"""What belongs to a person and not to a phone."""

import operator
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Self

from pydantic import Field, StrictBool, field_serializer

from pushahead.cloud.queries import Collection, Selection
from pushahead.people.attributes import (
    AttributesPatch,
    CategoriesPatch,
    merged_attributes,
    merged_categories,
    same_attributes,
    turned_off,
)
from pushahead.people.device_input import UserId
from pushahead.people.imports import importable
from pushahead.people.lenient import LenientUserInput, left_out_warning, read_entries
from pushahead.people.opt_outs import MayOptOut
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import Input

MAX_USERS = 10_000
# Objects, arrays and field names: enough for a full batch in which everyone has 100 attributes.
MAX_BATCH_STRUCTURE = 1_100_000


class UserPatch(LenientUserInput, frozen=True, hide_input_in_errors=True):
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


class User(MayOptOut, frozen=True):
    """The truth about a user. Each of their devices holds a copy, so that a send reads only devices."""

    collection = "users"
    hashes_id = True

    attributes: Json = Field(default_factory=dict, repr=False)
    categories: dict[str, bool] = Field(default_factory=dict)
    copying: bool = False  # Some device may hold an old copy. If the request is cut short, repair finishes the work.
    erased: bool = Field(default=False, exclude_if=operator.not_)  # Only their opt-outs are left, under the id's hash.

    @field_serializer("id")
    def _unless_erased(self, id: str) -> str:
        return "" if self.erased else id

    def indexed(self) -> Json:
        return {"copying": self.copying}

    def says_the_same_as(self, other: "User") -> bool:
        choices = [(it.opted_out, it.categories, it.erased) for it in (self, other)]
        return same_attributes(self.attributes, other.attributes) and choices[0] == choices[1]

    def remains(self) -> Self | None:
        """What an erasure must leave, so that their no covers a phone that they register later."""
        off = turned_off(self.categories)
        bare = self.but(attributes={}, categories=off, opt_out_source=None, copying=False, erased=True)
        return bare if self.opted_out or off else None

    def patched(self, patch: UserPatch) -> Self:
        try:
            return self._patched(patch)
        except Invalid as error:  # Too many attributes or categories, with those that are stored.
            if not patch.must_not_fail:
                raise
            excess = error.errors[0]
        kept = turned_off(patch.categories) if excess.field == "categories" else {}
        if kept == getattr(patch, excess.field):  # The opt-outs are themselves too many.
            raise Invalid.of([excess])
        patch.warn(left_out_warning(excess.field, excess.message))
        smaller = patch.model_copy(update={excess.field: kept})
        user = self.patched(smaller)
        patch.warn(*smaller.warnings)
        return user

    def _patched(self, patch: UserPatch) -> Self:
        changes = patch.model_dump(include={"opted_out", "attributes", "categories"}, exclude_unset=True)
        if isinstance(patch, UserUpdate):
            # In a batch, a client that serialises its unset fields must not turn anyone's categories back on.
            changes = {name: value for name, value in changes.items() if value is not None}
            if patch.imported:
                changes = importable(changes, patch, self.opted_out, self.categories, self.attributes)
        attributes, categories = changes.get("attributes", {}), changes.get("categories", {})
        return self.but(
            opted_out=self.opted_out if changes.get("opted_out") is None else changes["opted_out"],
            attributes={} if attributes is None else merged_attributes(self.attributes, attributes),
            categories={} if categories is None else merged_categories(self.categories, categories),
            erased=False,
        )


class Users(Collection[User]):
    kind = User

    def get_all(self, ids: Iterable[str]) -> dict[str, User]:
        """With what remains of those who were erased, whose documents don't say whose they are."""
        keys = {User.key(id): id for id in ids}
        documents = self.store.firestore.get(User.collection, list(keys))
        return {keys[key]: self.store.decode(User, document).but(id=keys[key]) for key, document in documents.items()}

    def get(self, id: str) -> User | None:
        return self.get_all([id]).get(id)

    def copying(self) -> Selection[User]:
        return self._where(("copying", "==", True))

    def samples(self, now: datetime) -> Sequence[Selection[User]]:
        return [self.copying()]
