"""Whether another page may link to a trigger."""

from collections.abc import Iterable

from pushahead.triggers.trigger import Trigger
from pushahead.web.routing import cloud


def existing_triggers(ids: Iterable[str | None]) -> dict[str, Trigger]:
    wanted = set(filter(None, ids))
    return cloud().store.get_all(Trigger, wanted) if wanted else {}
