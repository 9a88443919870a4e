"""What a batch of devices or users came to, for its reply and for the history."""

from collections.abc import Sequence

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import overwriting
from pushahead.people.device_input import DeviceUpdate
from pushahead.people.imports import is_outdated
from pushahead.people.users import UserUpdate
from pushahead.people.views import Registered
from pushahead.project.callers import Caller
from pushahead.project.history import Action, new_change

Updates = Sequence[DeviceUpdate] | Sequence[UserUpdate]


def counted(updates: Updates, *, created: int = 0, updated: int = 0, skipped: int = 0) -> Registered:
    outdated = sum(is_outdated(update) for update in updates if update.imported)
    return Registered(count=created + updated, created=created, updated=updated, skipped=skipped, outdated=outdated)


def record_import(action: Action, updates: Updates, done: Registered, cloud: Cloud, *, by: Caller) -> None:
    """It says how many, and never who."""
    if any(update.imported for update in updates):
        figures = done.model_dump(exclude={"count"}) | {"opted_out": sum(bool(it.opted_out) for it in updates)}
        cloud.store.commit(overwriting(new_change(action, cloud, by=by).between({}, figures)))
