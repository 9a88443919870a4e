"""Keeps a backup from letting in anyone who has signed out, been removed or lost a role since it was taken."""

from functools import partial

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Store
from pushahead.operations.restoring.pushes import for_each
from pushahead.project.callers import RESTORER
from pushahead.project.members import Member, Members
from pushahead.project.membership import recording
from pushahead.project.restores import Restore
from pushahead.project.sessions import Sessions, StoredSession
from pushahead.project.upkeep import delete_record


def jobs(restore: Restore, old: Store | None, cloud: Cloud) -> list[Job]:
    return [
        for_each("sessions", Sessions(cloud.store).every(), partial(_end_session, restore)),
        for_each("members", Members(cloud.store).listed(), partial(_check_member, restore, old)),
    ]


def _end_session(restore: Restore, session: StoredSession, cloud: Cloud) -> None:
    if session.is_from_before(restore):
        delete_record(session, cloud)


def _check_member(restore: Restore, old: Store | None, ours: Member, cloud: Cloud) -> None:
    """Only a member whom the old database confirms carries on. No role is taken from it."""
    if not ours.is_from_before(restore):
        return
    theirs, now = old.get(Member, ours.id) if old else None, cloud.clock.now()
    # Their first sign-in, or a reset, may have come after the backup.
    checked = ours.but(identity=theirs.identity, signed_in_at=theirs.signed_in_at) if theirs and theirs.email else ours
    is_confirmed = theirs is not None and theirs.saved_at == ours.saved_at
    if is_confirmed or not ours.role:
        cloud.store.save_if_changed(ours, checked)
        return
    checked = ours.removed(now) if theirs and not theirs.email else checked.but(suspended=True, saved_at=now)
    cloud.store.save(checked, recording(ours, checked, cloud, by=RESTORER))
