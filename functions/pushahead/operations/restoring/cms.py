"""Brings over the hooks and the posts' versions as they were before the restore, so that a CMS carries on safely."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from pushahead.booking.control import store_change
from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Write, deleting, saving
from pushahead.cms.hooks.edit import recording
from pushahead.cms.hooks.records import Hook, Hooks
from pushahead.cms.posts import Post, Posts, read_post
from pushahead.operations.restoring.pushes import SENT, for_each
from pushahead.project.callers import RESTORER
from pushahead.project.history import History
from pushahead.project.restores import Restore
from pushahead.reservations.attempts import was_tried
from pushahead.reservations.queries import was_followed_up
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.stops import Cancellation
from pushahead.values.errors import Gone, Invalid


def jobs(restore: Restore, old: Store, cloud: Cloud) -> list[Job]:
    since = restore.backup_at or datetime.fromtimestamp(0, UTC)
    return [
        for_each("posts", Posts(old).synced_since(since), partial(_copy_post, old)),
        for_each("withdrawn", Posts(cloud.store).synced_since(since), partial(_check_withdrawn, restore, old)),
        for_each("hooks", Hooks(old).every(), _copy_hook),
        for_each("deleted_hooks", Hooks(cloud.store).every(), partial(_delete_if_gone, old)),
    ]


def _copy_post(old: Store, theirs: Post, cloud: Cloud) -> None:
    """Unless it has had a later save here. Its push may have lost an edit, so its next save is never unchanged."""
    ours = read_post(theirs.id, cloud)
    if not _is_later(theirs, ours):
        return
    copy = theirs.but(version=ours.version, nonces=ours.nonces, fingerprint=None, waiting=None)
    with suppress(Gone):
        push, their_push = cloud.store.get(Reservation, theirs.id), old.get(Reservation, theirs.id)
        # One that was withdrawn leaves nothing after retention.
        if push and push.is_open and (their_push is None or their_push.is_withdrawn):
            _withdraw(push, their_push, cloud, saving(copy))
            return
    cloud.store.save(copy)


def _is_later(theirs: Post, ours: Post) -> bool:
    if theirs.highest is None or (ours.highest, ours.send_at) == (theirs.highest, theirs.send_at):
        return False
    try:
        return not ours.outranks(theirs.highest, wants_push=theirs.send_at is not None)
    except Invalid:  # It has been synced here since, with another kind of version.
        return False


def _check_withdrawn(restore: Restore, old: Store, post: Post, cloud: Cloud) -> None:
    """For a post that wants no push here, or has withdrawn it, while the old database knows more of that push."""
    with suppress(Gone):
        push, theirs = cloud.store.get(Reservation, post.id), old.get(Reservation, post.id)
        if not (push and theirs):
            return
        if (
            push.is_open
            and post.send_at is None
            and push.restored_at == restore.found_at
            and not _was_revived(post, old)
        ):
            push = _withdraw(push, theirs, cloud)
        if push.is_cancelled_only_by_syncs and (was_tried(theirs, old) or was_followed_up(theirs, old)):
            cloud.store.save(push.but(cancellation=Cancellation(detail=SENT)))


def _was_revived(post: Post, old: Store) -> bool:
    """Whether it wanted no push there either, so that a person must have booked the one that is there."""
    theirs = old.get(Post, post.id)
    return theirs is not None and theirs.highest == post.highest


def _withdraw(push: Reservation, theirs: Reservation | None, cloud: Cloud, *also: Write) -> Reservation:
    """As a sync would, so that its post can book it again. A person's pause there comes with it."""
    withdrawn = push.cancelled_by(RESTORER.but(via="sync"), cloud.clock.now())
    if theirs and theirs.pause and theirs.pause.kind == "person":
        withdrawn = withdrawn.but(pause=theirs.pause)
    return try_to_enqueue([store_change("cancelled", push, withdrawn, cloud, *also, by=RESTORER)], cloud)[0]


def _copy_hook(theirs: Hook, cloud: Cloud) -> None:
    ours = cloud.store.get(Hook, theirs.id)
    if (ours is None or ours.updated_at < theirs.updated_at) and not _was_deleted(theirs, cloud.store):
        copy = theirs.but(version=ours and ours.version, nonces=ours.nonces if ours else ())
        cloud.store.save(copy, recording(ours, copy, cloud, by=RESTORER))


def _delete_if_gone(old: Store, ours: Hook, cloud: Cloud) -> None:
    if _was_deleted(ours, old):
        cloud.store.commit(deleting(ours), recording(ours, None, cloud, by=RESTORER))


def _was_deleted(hook: Hook, store: Store) -> bool:
    """In that database, after this version of it was saved."""
    return any(it.at > hook.updated_at for page in History(store).deletions_of(hook.id).in_pages(100) for it in page)
