"""Brings over the hooks and the posts' versions as they were before the restore, so that a CMS carries on safely."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Store
from pushahead.cloud.writes import deleting
from pushahead.cms.hooks.edit import recording
from pushahead.cms.hooks.records import Hook, Hooks
from pushahead.cms.posts import Post, Posts
from pushahead.operations.restoring.pushes import for_each
from pushahead.project.callers import RESTORER
from pushahead.project.restores import Restore
from pushahead.values.errors import Invalid


def jobs(restore: Restore, old: Store, cloud: Cloud) -> list[Job]:
    since = restore.backup_at or datetime.fromtimestamp(0, UTC)
    return [
        for_each("posts", Posts(old).synced_since(since), _copy_post),
        for_each("hooks", Hooks(old).every(), partial(_copy_hook, restore)),
        for_each("deleted_hooks", Hooks(cloud.store).every(), partial(_delete_if_gone, restore, old)),
    ]


def _copy_post(theirs: Post, cloud: Cloud) -> None:
    """Its push may have lost an edit, so its next save must not count as unchanged."""
    ours = cloud.store.get(Post, theirs.id)
    if theirs.highest is None or (ours and ours.highest == theirs.highest and ours.send_at == theirs.send_at):
        return
    with suppress(Invalid):  # It has been synced here since, with another kind of version.
        if not (ours and ours.outranks(theirs.highest, wants_push=theirs.send_at is not None)):
            cloud.store.save(theirs.but(version=ours and ours.version, nonces=(), fingerprint=None))


def _copy_hook(restore: Restore, theirs: Hook, cloud: Cloud) -> None:
    ours = cloud.store.get(Hook, theirs.id)
    copy = theirs.but(version=ours and ours.version, nonces=ours.nonces if ours else ())
    if ours is None or (ours.updated_at < restore.found_at and ours != copy):
        cloud.store.save(copy, recording(ours, copy, cloud, by=RESTORER))


def _delete_if_gone(restore: Restore, old: Store, ours: Hook, cloud: Cloud) -> None:
    if ours.updated_at < restore.found_at and not old.get(Hook, ours.id):
        cloud.store.commit(deleting(ours), recording(ours, None, cloud, by=RESTORER))
