"""An entry of a batch, and where it was in the request, so that a fault found later can name it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

from pushahead.values.errors import FieldError, Invalid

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
