"""Makes calls that don't depend on each other at the same time, since each is mostly waiting."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from pushahead.cloud.logs import trace

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item], *, threads: int = 16) -> list[Result]:
    """Results in the order of `items`. An error drops the calls not yet begun, and is raised once the rest end."""
    items = list(items)
    if min(len(items), threads) <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=trace.set, initargs=(trace.get(),)) as pool:
        return list(pool.map(function, items))


def all_at_once(*calls: Callable[[], Any]) -> list[Any]:
    return side_by_side(lambda call: call(), calls)
