"""What batches of devices and of users share: where each entry was in the request, and what the reply says."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import overwriting
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.imports import is_outdated
from pushahead.people.lenient import LenientInput
from pushahead.people.users import UserUpdate
from pushahead.people.views import Registered
from pushahead.project.callers import Caller
from pushahead.project.history import Action, new_change
from pushahead.values.errors import ApiWarning, FieldError, Invalid
from pushahead.values.warnings import ValueWarnings

Updates = Sequence[DeviceUpdate] | Sequence[UserUpdate]
Update = TypeVar("Update", DeviceUpdate, UserUpdate)
Placing = Callable[[int, FieldError], FieldError]  # Says where in the request the entry with an index has an error.
Outcomes = Counter[str]  # How many were "created", "updated" and "skipped".


def in_json(name: str) -> Placing:
    return lambda index, error: error._replace(field=f"{name}.{index}.{error.field}")


def in_rows(numbers: Sequence[int]) -> Placing:
    return lambda index, error: error._replace(field=f"row {numbers[index]}.{error.field}", row=numbers[index])


class Entry(NamedTuple, Generic[Update]):
    update: Update
    place: Callable[[FieldError], FieldError]

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except Invalid as invalid:
            raise Invalid.of([self.place(error) for error in invalid.errors]) from None


def entries_of(updates: list[Update], place: Placing) -> list[Entry[Update]]:
    """Those to apply. If any of them opts out, none may fail the batch."""
    if any(update.has_opt_out for update in updates):
        for update in updates:
            update.mark_beside_opt_out()
    return [Entry(update, partial(place, index)) for index, update in enumerate(updates) if not update.left_out]


def counted(updates: Updates, outcomes: Iterable[Outcomes]) -> Registered:
    total = sum(outcomes, Outcomes())
    return Registered(
        count=total["created"] + total["updated"],
        created=total["created"],
        updated=total["updated"],
        skipped=total["skipped"],
        outdated=sum(is_outdated(update) for update in updates if update.imported),
    )


def record_import(action: Action, updates: Updates, done: Registered, cloud: Cloud, *, by: Caller) -> None:
    """The history says how many, and never who."""
    if any(update.imported for update in updates):
        figures = done.model_dump(exclude={"count"}) | {"opted_out": sum(bool(it.opted_out) for it in updates)}
        cloud.store.commit(overwriting(new_change(action, cloud, by=by).between({}, figures)))


def warnings_about(updates: Sequence[LenientInput], place: Placing) -> list[ApiWarning]:
    """Storing can add warnings, so this comes after it."""
    found = ValueWarnings()
    for index, update in enumerate(updates):
        for warning in update.warnings:
            found.add(warning, place(index, FieldError(warning.field, "")).field.rstrip("."))
    return found.warnings()
