"""An entry of a batch, and where it was in the request, so that a fault found later can name it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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

U = TypeVar("U")
Placing = Callable[[int, FieldError], FieldError]  # Takes the entry's index.


class Entry(NamedTuple, Generic[U]):
    update: U
    place: Callable[[FieldError], FieldError]


def in_json(name: str) -> Placing:
    return lambda index, fault: fault._replace(field=f"{name}.{index}.{fault.field}")


def in_rows(numbers: Sequence[int]) -> Placing:
    return lambda index, fault: fault._replace(field=f"row {numbers[index]}.{fault.field}", row=numbers[index])


@contextmanager
def naming(place: Callable[[FieldError], FieldError]) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        raise Invalid.of([place(fault) for fault in error.errors]) from None


Updates = Sequence[DeviceUpdate] | Sequence[UserUpdate]


def counted(updates: Updates, *, created: int = 0, updated: int = 0, skipped: int = 0) -> Registered:
    outdated = sum(is_outdated(update) for update in updates if update.imported)
    return Registered(count=created + updated, created=created, updated=updated, skipped=skipped, outdated=outdated)


def record_import(action: Action, updates: Updates, done: Registered, cloud: Cloud, *, by: Caller) -> None:
    """It says how many, and never who."""
    if any(update.imported for update in updates):
        figures = done.model_dump(exclude={"count"}) | {"opted_out": sum(bool(it.opted_out) for it in updates)}
        cloud.store.commit(overwriting(new_change(action, cloud, by=by).between({}, figures)))


def warnings_about(updates: Sequence[LenientInput], place: Placing) -> list[ApiWarning]:
    """Storing can add remarks, so this comes after it."""
    remarks = ValueWarnings()
    for index, update in enumerate(updates):
        for remark in update.warnings:
            remarks.add(remark, place(index, FieldError(remark.field, "")).field.rstrip("."))
    return remarks.warnings()
