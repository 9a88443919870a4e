"""Changes users, and copies each change onto their devices.

The record is saved first, marked `copying`, and the commit that brings its last device up to date clears the mark.
A device that joins the user commits only if the record is still as it read it. So it either has the new copy, or was
stored before the record changed and is found by the copying.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from pushahead.cloud.project import Cloud
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Write, batched, requiring, saving, size_of
from pushahead.people.consent.withdrawals import withdrawing
from pushahead.people.device_queries import USERS_A_QUERY, Devices
from pushahead.people.devices import Device
from pushahead.people.registry.healing import healed, restored, with_copy
from pushahead.people.users import User, UserPatch
from pushahead.values.errors import NotFound
from pushahead.values.groups import in_groups

DEVICES_AT_A_TIME = 100


class Copy(NamedTuple):
    device: Device
    withdraws: bool


def patch_user(user_id: str, patch: UserPatch, cloud: Cloud) -> User:
    """Creates the record if need be. If nothing changes it costs one read."""

    def attempt() -> User:
        before = cloud.store.get(User, user_id)
        after = (before or User(id=user_id)).patched(patch)
        return after if before and after.says_the_same_as(before) else cloud.store.save(after.but(copying=True))

    user = retrying(attempt)
    copy_to_devices([user], cloud)
    return user.but(copying=False)


def user_and_devices(user_id: str, cloud: Cloud) -> tuple[User, list[Device]]:
    user, devices = cloud.store.get(User, user_id), healed(list(Devices(cloud.store).of_users([user_id])), cloud)
    if user is None and not devices:
        raise NotFound("not_found", "There is no user with that id.")
    return user or User(id=user_id), devices


def copy_to_devices(users: Sequence[User], cloud: Cloud) -> None:
    """Finishes the copying of those that are marked. It is safe to run again, and beside another change."""
    marked = [user for user in users if user.copying]
    for some in in_groups(marked, USERS_A_QUERY):
        retrying(partial(_copy_latest, [user.id for user in some], [some], cloud))


def finish_copying(user: User, cloud: Cloud) -> None:
    """Repair's step, for a change whose request was cut short."""
    copy_to_devices([user], cloud)


def _copy_latest(ids: list[str], already_read: list[list[User]], cloud: Cloud) -> None:
    """The first try uses up `already_read`."""
    latest = already_read.pop() if already_read else list(cloud.store.get_all(User, ids).values())
    if not (users := {user.id: user for user in latest if user.copying}):
        return
    last: list[Copy] = []
    # Devices count double, to leave room in the commit for the users.
    for copies in batched(_stale_copies(users, cloud), lambda copy: 2 * size_of(saving(copy.device))):
        if last:
            cloud.store.commit(*_writes(last, cloud), *map(requiring, users.values()))
        last = copies
    cloud.store.save_all([user.but(copying=False) for user in users.values()], *_writes(last, cloud))


def _stale_copies(users: dict[str, User], cloud: Cloud) -> Iterator[Copy]:
    devices = Devices(cloud.store).of_users(list(users))
    while some := list(islice(devices, DEVICES_AT_A_TIME)):
        for before in restored(some, cloud):
            user = users[before.user_id or ""]
            held = User(id=user.id, attributes=before.user_attributes, categories=before.user_categories)
            if not (before.whole and held.says_the_same_as(user)):
                after = with_copy(before, user)
                yield Copy(after, withdraws=not before.whole or after.allows_less_than(before))


def _writes(copies: list[Copy], cloud: Cloud) -> list[Write]:
    withdrawn = [copy.device.id for copy in copies if copy.withdraws]
    return [*(saving(copy.device) for copy in copies), *withdrawing(withdrawn, cloud)]
