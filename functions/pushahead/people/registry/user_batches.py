"""Adds or updates a batch of users."""

from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.people.device_queries import USERS_A_QUERY
from pushahead.people.registry.batches import Entry, Placing, counted, in_json, naming, record_import
from pushahead.people.registry.user_changes import copy_to_devices
from pushahead.people.users import User, Users, UserUpdate
from pushahead.people.views import Registered
from pushahead.project.callers import Caller
from pushahead.values.groups import in_groups

# A batch is as many users as one query finds the devices of, so these write less at once than an import of devices.
BATCHES_AT_ONCE = 8

Entries = list[Entry[UserUpdate]]


def update_users(
    updates: list[UserUpdate], cloud: Cloud, *, by: Caller, place: Placing | None = None, dry_run: bool = False
) -> Registered:
    """Entries for one user apply in order."""
    place, by_user = place or in_json("users"), dict[str, Entries]()
    has_refusal = any(update.has_opt_out for update in updates)
    for index, update in enumerate(updates):
        if has_refusal:
            update.mark_beside_opt_out()
        by_user.setdefault(update.user_id, []).append(Entry(update, partial(place, index)))
    groups = list(by_user.values())
    batches = [[entry for group in some for entry in group] for some in in_groups(groups, USERS_A_QUERY)]
    if len(batches) > 1 or dry_run:
        # What is stored can put a user over the limits, and a refused request must change nothing.
        new = sum(side_by_side(lambda batch: _rehearse(batch, cloud), batches, threads=BATCHES_AT_ONCE))
        if dry_run:
            return counted(updates, created=new, updated=len(groups) - new)
    created = sum(side_by_side(lambda batch: _update(batch, cloud), batches, threads=BATCHES_AT_ONCE))
    done = counted(updates, created=created, updated=len(groups) - created)
    record_import("users_imported", updates, done, cloud, by=by)
    return done


def _rehearse(entries: Entries, cloud: Cloud) -> int:
    """How many users would be new."""
    return sum(before is None or before.erased for before, _ in _patched(entries, cloud))


def _update(entries: Entries, cloud: Cloud) -> int:
    """How many users were new."""

    def attempt() -> tuple[list[User], int]:
        changed, same, patched = list[User](), list[User](), _patched(entries, cloud)
        for before, after in patched:
            if before and after.says_the_same_as(before):
                same.append(before)  # An earlier try may have left its copying unfinished.
            else:
                changed.append(after.but(copying=True))
        saved = cloud.store.save_all(changed) if changed else []
        return saved + same, sum(before is None or before.erased for before, _ in patched)

    users, created = retrying(attempt)
    copy_to_devices(users, cloud)
    return created


def _patched(entries: Entries, cloud: Cloud) -> list[tuple[User | None, User]]:
    """Each user before and after."""
    stored, users = Users(cloud.store).get_all({update.user_id for update, _ in entries}), dict[str, User]()
    for update, place in entries:
        id = update.user_id
        with naming(place):
            users[id] = (users.get(id) or stored.get(id) or User(id=id)).patched(update)
    return [(stored.get(id), user) for id, user in users.items()]
