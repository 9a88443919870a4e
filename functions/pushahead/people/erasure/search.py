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
    hashes, failed = sorted(hashes), start.failed
    forgetters = sorted(cloud.hooks(Forgetter), key=lambda it: not it.urgent)
    names = [it.name for it in forgetters]
    for forgetter in forgetters[names.index(start.subject) if start.subject in names else 0 :]:
        at = start if forgetter.name == start.subject else Progress(subject=forgetter.name)
        done = max(at.hashes, default="")
        later = (
            at.but(hashes=tuple(it), after="") for it in in_groups([m for m in hashes if m > done], HASHES_A_QUERY)
        )
        for query in (*([at] if at.after else []), *later):
            selection = forgetter.holding(query.hashes, cloud)
            for page in selection.found(RECORDS_A_PAGE, (query.after,) if query.after else None) if selection else ():
                failed |= not all(side_by_side(partial(_forget, forgetter, erased, cloud), page))
                yield query.but(after=page[-1].position[0], failed=failed)
            yield query.but(after="", failed=failed)


def _forget(forgetter: Forgetter, erased: ErasedAt, cloud: Cloud, found: Found[Any]) -> bool:
    try:
        cloud.store.act_on(found.record(), lambda record: forgetter.forget(record, erased, cloud))
    except Unavailable:
        raise  # The task is tried again.
    except Exception as error:  # One bad record must not keep the rest from being dealt with.
        log(Event.CHORE_FAILED, error, job="erase", document=str(found))
        return False
    return True
