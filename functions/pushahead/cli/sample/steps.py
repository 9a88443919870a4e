"""Things that happen at set times in the sample's past."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import NamedTuple

from pushahead.local.cloud import LocalCloud


class Step(NamedTuple):
    at: datetime
    act: Callable[[], object]


def take_in_order(steps: Iterable[Step], local: LocalCloud) -> None:
    for step in sorted(steps, key=lambda it: it.at):
        local.advance(max(0, (step.at - local.clock.now()).total_seconds()))
        step.act()
