"""Goes through every record that may hold some erased people, and has its subject forget them."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.queries import Found
from pushahead.cloud.side_by_side import side_by_side
from pushahead.people.device_queries import HASHES_A_QUERY
from pushahead.project.upkeep import Forgetter
from pushahead.values.addresses import ErasedAt
from pushahead.values.groups import in_groups
from pushahead.values.stored import Value

RECORDS_A_PAGE = 16  # Bounds memory, since a record can be most of a megabyte.


class Progress(Value, frozen=True):
    subject: str = ""
    hashes: tuple[str, ...] = Field(default=(), alias="marks")  # Those being searched for. Earlier ones are done.
    after: str = ""  # The key of the last record that is done. Empty when all are.
    failed: bool = False  # Some record could not be dealt with.


def search(hashes: Iterable[str], erased: ErasedAt, start: Progress, cloud: Cloud) -> Iterator[Progress]:
    """Yields after each page, so that the caller can stop there and carry on later."""
    failed = start.failed
    for forgetter, step in _steps(sorted(hashes), start, cloud):
        if selection := forgetter.holding(step.hashes, cloud):
            for page in selection.found(RECORDS_A_PAGE, (step.after,) if step.after else None):
                failed |= not all(side_by_side(partial(_forget, forgetter, erased, cloud), page))
                yield step.but(after=page[-1].position[0], failed=failed)
        yield step.but(after="", failed=failed)


def _steps(hashes: list[str], start: Progress, cloud: Cloud) -> Iterator[tuple[Forgetter, Progress]]:
    """The queries that are left after `start`: one for each subject and group of hashes."""
    forgetters = sorted(cloud.extensions(Forgetter), key=lambda it: not it.urgent)
    names = [it.name for it in forgetters]
    first = names.index(start.subject) if start.subject in names else 0
    for forgetter in forgetters[first:]:
        left = hashes
        if forgetter.name == start.subject:
            if start.after:
                yield forgetter, start
            done = max(start.hashes, default="")
            left = [hashed for hashed in hashes if hashed > done]
        for some in in_groups(left, HASHES_A_QUERY):
            yield forgetter, Progress(subject=forgetter.name, hashes=tuple(some))


def _forget(forgetter: Forgetter, erased: ErasedAt, cloud: Cloud, found: Found[Any]) -> bool:
    try:
        cloud.store.act_on(found.record(), lambda record: forgetter.forget(record, erased, cloud))
    except Unavailable:
        raise  # The task is tried again.
    except Exception as error:  # One bad record must not keep the rest from being dealt with.
        log(Event.CHORE_FAILED, error, job="erase", document=str(found))
        return False
    return True
