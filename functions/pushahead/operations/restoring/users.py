"""Carries over the opt-outs and erasures of users that came after the backup."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from pydantic import Field

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Found, Position, Selection, select
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Store, retrying
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting, saving
from pushahead.people.attributes import choices_except, names_turned_off, turned_off
from pushahead.people.device_queries import Devices
from pushahead.people.erasure.records import Erasure
from pushahead.people.registry.user_changes import copy_to_devices
from pushahead.people.users import User, Users

RECORDS_A_PAGE = 200  # Even if every one has changed, a page takes only some seconds.


def jobs(old: Store) -> list[Job]:
    users = _ByKey(old, _UserByKey, select(User, old).query)
    return [
        Job("users", users, _carry_users, by_page=True, page=RECORDS_A_PAGE),
        Job("erasures", select(Erasure, old), partial(_carry_erasures, old), by_page=True, page=RECORDS_A_PAGE),
    ]


def stricter_categories(ours: dict[str, bool], theirs: dict[str, bool]) -> dict[str, bool]:
    """Every no, and a yes only if both have it: taking a yes back is a no, in a category that is off by default."""
    agreed = {name: on for name, on in ours.items() if not on or theirs.get(name)}
    return agreed | choices_except(turned_off(theirs), names_turned_off(ours))


class _UserByKey(User, frozen=True):
    """What remains of an erased user doesn't say whose it is, so here the id is the document's key."""

    hashes_id = False

    user_id: str = Field("", exclude=True)


@dataclass(frozen=True)
class _FoundByKey(Found[_UserByKey]):
    def record(self) -> _UserByKey:
        user = super().record()
        return user.but(id=self.document.key, user_id=user.id)


class _ByKey(Selection[_UserByKey]):
    def found(self, size: int, after: Position | None = None) -> Iterator[list[Found[_UserByKey]]]:
        for page in super().found(size, after):
            yield [_FoundByKey(it.store, it.kind, it.document, it.position) for it in page]


def _users_at(keys: list[str], store: Store) -> dict[str, User]:
    return {key: store.decode(User, it) for key, it in store.firestore.get(User.collection, keys).items()}


def _carry_users(page: list[_UserByKey], cloud: Cloud) -> None:
    as_read = _users_at([it.id for it in page], cloud.store)

    def carry(theirs: _UserByKey) -> None:
        try:
            _carry_user(as_read.get(theirs.id), theirs, cloud)
        except Conflict:
            retrying(lambda: _carry_user(_users_at([theirs.id], cloud.store).get(theirs.id), theirs, cloud))

    side_by_side(carry, page)


def _carry_user(ours: User | None, theirs: _UserByKey, cloud: Cloud) -> None:
    before = ours or User(id=theirs.user_id)
    choices = {
        "opted_out": before.opted_out or theirs.opted_out,
        "categories": stricter_categories(before.categories, theirs.categories),
    }
    after = before.but(**choices)
    if theirs.erased or before.erased:
        if after != before or not before.erased:
            remains = _UserByKey(id=theirs.id, version=before.version, erased=True, **choices)
            cloud.store.commit(saving(remains), *_erasing_user(before.id, cloud))
    elif after != before or before.copying:
        copy_to_devices([cloud.store.save(after.but(copying=True))], cloud)


def _carry_erasures(old: Store, page: list[Erasure], cloud: Cloud) -> None:
    """Those of the last two days are still on record, and name even a user who had no device."""
    keys = [it.user for it in page if it.user]
    registered_again = _users_at(keys, old)
    ours = _users_at(keys, cloud.store)
    users = [user for key, user in ours.items() if key not in registered_again and not user.erased]
    cloud.store.write_in_batches(overwriting(it.but(swept_at=None)) for it in page)
    side_by_side(lambda user: cloud.store.commit(_removing(user)), users)


def erasing_if_gone(user_id: str, old: Store, cloud: Cloud) -> list[Write]:
    """For the user of an erased device. If nothing else of theirs is left in the old database, they were erased too."""
    if Users(old).get(user_id) or Devices(old).listed(user_ids=[user_id]).exists():
        return []
    user = Users(cloud.store).get(user_id)
    writes = _erasing_user(user_id, cloud)
    if user and not user.erased:
        writes.append(_removing(user))
    return writes


def _erasing_user(user_id: str, cloud: Cloud) -> list[Write]:
    """The daily pass then takes them out of pushes, results and uploads. Each of their devices adds its own."""
    return [overwriting(Erasure.of_user(user_id, (), id=cloud.new_id(), now=cloud.clock.now()))] if user_id else []


def _removing(user: User) -> Write:
    remains = user.remains()
    return saving(remains) if remains else deleting(user)
