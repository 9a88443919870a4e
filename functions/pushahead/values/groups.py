"""Cuts a list into groups, such as those that fit one query or one commit."""

from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")


def in_groups(items: list[T], size: int) -> Iterator[list[T]]:
    """Python 3.11 has no `itertools.batched`."""
    return (items[first : first + size] for first in range(0, len(items), size))


def halved_to_fit(items: list[T], fits: Callable[[list[T]], bool]) -> Iterator[list[T]]:
    """For a size that only the whole group can tell. One item always counts as fitting."""
    if len(items) == 1 or fits(items):
        yield items
    else:
        yield from halved_to_fit(items[: len(items) // 2], fits)
        yield from halved_to_fit(items[len(items) // 2 :], fits)
