"""Makes a push what its post's highest version wants, in whatever order the calls come.

The post's record and its push are saved in one commit, so calls about one post take effect one at a time.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from pushahead.booking.amend import checked_replacement, store_amendment
from pushahead.booking.book import check_id
from pushahead.booking.checking import CheckedReservation, check_reservation
from pushahead.booking.control import store_change
from pushahead.booking.storing import store_edit, store_new
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import try_to_enqueue
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import saving
from pushahead.cms.posts import Post, WaitingBooking, read_post
from pushahead.cms.wishes import UnusablePush, WantedPush, Wish, is_old_news
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.reservations.attempts import was_tried
from pushahead.reservations.queries import was_followed_up
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import Gone, Invalid, Json, WrongState, errors_under
from pushahead.values.times import rfc3339

REBOOK = "rebook"  # The lane in rebooking.py.
SyncAction = Literal[
    "booked", "edited", "amended", "cancelled", "unchanged", "outdated", "too_old", "too_late", "stopped"
]
DETAILS: dict[SyncAction, str] = {
    "booked": "The push is booked.",
    "edited": "The push had not started, so it was replaced.",
    "amended": "The push has started, so those who are still waiting get the new text.",
    "cancelled": "No push will go.",
    "unchanged": "This save changes nothing in the push.",
    "outdated": "A later save has been seen already.",
    "too_old": "Its time is over a day past, so no push will go.",
    "too_late": "The push has finished, and a post is pushed only once.",
    "stopped": "Someone has cancelled the push, and that stands.",
}

FOLLOWED_UP = "Someone has booked another push for those whom this one missed."
RESTARTING = "The push had started, but for nobody yet. It is being stopped, and is booked afresh in a moment."


class Synced(NamedTuple):
    action: SyncAction
    push: Reservation | None
    reason: str = ""  # If there is more to say than the action does.
    is_new: bool = False

    @property
    def detail(self) -> str:
        waits = self.push and self.push.paused_by == "approval"
        return (self.reason or DETAILS[self.action]) + (" The push goes only once it is approved." if waits else "")


def sync(id: str, wish: Wish, cloud: Cloud, *, by: Caller, as_read: Post | None = None) -> Synced:
    """`as_read` saves the first read of the post."""
    check_id(id)
    copies = [as_read] if as_read else []

    def attempt() -> Synced:
        # The post is read first. Were its push read first, it could be older than the post and go unnoticed.
        post = copies.pop() if copies else read_post(id, cloud)
        return Sync(post, wish, cloud, by.but(via="sync")).run()

    synced = retrying(attempt)
    if synced.push is None or synced.is_new:  # Storing it made its task.
        return synced
    # Even if nothing changed, since this may repeat a call that died before it had created the task.
    return synced._replace(push=try_to_enqueue([synced.push], cloud)[0])


@dataclass(frozen=True)
class Sync:
    """One try. Any step may raise Conflict."""

    post: Post
    wish: Wish
    cloud: Cloud
    by: Caller

    def run(self) -> Synced:
        try:
            push, is_gone = self.cloud.store.get(Reservation, self.post.id), False
        except Gone:
            push, is_gone = None, True
        if self.post.outranks(self.wish.version, wants_push=self.wish.push is not None):
            return Synced("outdated", push)
        return self._leave("too_late", None) if is_gone else self.follow(push)

    def follow(self, push: Reservation | None) -> Synced:
        """For a version that nothing outranks."""
        if (wanted := self.wish.push) is None:
            return self._follow_null(push)
        if push and push.cancellation and not push.is_withdrawn:
            return self._follow_cancelled(wanted, push)
        if isinstance(wanted, UnusablePush):
            return self._follow_unusable(wanted, push)
        return self._follow_booking(wanted, push)

    def _follow_null(self, push: Reservation | None) -> Synced:
        if push is None:
            return self._leave("cancelled", None)
        if push.ending and not push.cancellation:
            return self._leave("too_late", push)
        if push.is_open and self.post.highest == self.wish.version and self.post.send_at is None:
            return self._leave("unchanged", push)  # It is a repeat, and a person has booked the push since.
        return self._cancel("cancelled", push)

    def _follow_cancelled(self, wanted: WantedPush | UnusablePush, push: Reservation) -> Synced:
        if not push.is_cancelled_only_by_syncs:
            return self._leave("stopped", push)
        if not self._has_started_for_nobody(push):
            return self._leave("too_late", push)
        if isinstance(wanted, UnusablePush):
            return self._leave("unchanged", push)
        return self._restart("booked", wanted, push) if wanted.can_wait else self._leave("too_late", push)

    def _follow_unusable(self, wanted: UnusablePush, push: Reservation | None) -> Synced:
        """A push for the post's time stays, with its older text. One for a time that the post has left must not go."""
        action: SyncAction = "too_old" if is_old_news(wanted.send_at, self.cloud.clock.now()) else "unchanged"
        if push and push.ending and not push.cancellation:
            return self._leave("too_late", push)
        has_moved = self.post.send_at not in (None, wanted.send_at)
        if push and has_moved and (push.editable or self._has_started_for_nobody(push)):
            return self._cancel(action, push)
        return self._leave(action, push)

    def _follow_booking(self, wanted: WantedPush, push: Reservation | None) -> Synced:
        if push is None or push.is_withdrawn:
            return self._book(wanted, push)
        if wanted.fingerprint == self.post.fingerprint:
            return self._leave("unchanged", push)
        if push.ending:
            return self._leave("too_late", push)
        return self._amend(wanted, push) if push.started_at else self._edit(wanted, push)

    def _book(self, wanted: WantedPush, withdrawn: Reservation | None) -> Synced:
        now = self.cloud.clock.now()
        if is_old_news(wanted.send_at, now):
            return self._leave("too_old", withdrawn)
        if withdrawn and was_followed_up(withdrawn, self.cloud.store):
            return self._leave("stopped", withdrawn, FOLLOWED_UP)
        checked = self._checked(wanted.as_of(now), withdrawn)
        if withdrawn is None:
            push = store_new(self.post.id, checked, self.cloud, saving(self._noted), by=self.by, entry=self.wish.entry)
            return Synced("booked", push, is_new=True)
        try:
            return Synced("booked", self._replace(withdrawn, checked))
        except WrongState:  # A schedule follows it up.
            return self._leave("stopped", withdrawn, FOLLOWED_UP)

    def _edit(self, wanted: WantedPush, push: Reservation) -> Synced:
        now = self.cloud.clock.now()
        body = wanted.as_of(now)
        if wanted.send_at <= now and wanted.send_at in (self.post.send_at, push.time.instant):
            # Something holds it past its time, such as a pause. It goes on waiting, with the new text.
            body = body | {"send_at": rfc3339(push.time.instant), "time_zone": push.booking.time_zone}
        elif is_old_news(wanted.send_at, now):
            return self._cancel("too_old", push)  # Had this call come first, there would be no push.
        checked = self._checked(body, push)
        if self.post.wants_draft and not push.pause:  # An editor has released it, and mending a typo must not lose it.
            checked = replace(checked, is_draft=False)
        return Synced("edited", self._replace(push, checked))

    def _replace(self, push: Reservation, checked: CheckedReservation) -> Reservation:
        """It is a draft if this version says so. Anyone else's pause stays."""
        fields: Json = {"entry": self.wish.entry or push.entry}
        if push.pause and push.pause.is_only_of_a_sync:
            fields["pause"] = None
        return store_edit(push, checked, self.cloud, saving(self._noted), by=self.by, **fields)

    def _amend(self, wanted: WantedPush, push: Reservation) -> Synced:
        if push.booking.entries:
            return self._leave("too_late", push, "That id is a Gaurun batch's, which can't be amended.")
        if self._changes_when(wanted, push) and self._has_started_for_nobody(push) and wanted.can_wait:
            return self._restart("edited", wanted, push)
        try:
            booking, warnings = checked_replacement(push, wanted.booking, self.cloud)
        except Invalid as error:
            return self._leave("too_late", push, f"The push has started, and can't take this text. {error}")
        if booking == push.booking:
            return self._leave("amended", push)
        return Synced("amended", store_amendment(push, booking, warnings, self.cloud, saving(self._noted), by=self.by))

    def _changes_when(self, wanted: WantedPush, push: Reservation) -> bool:
        """Which an amendment can't. All times that have passed mean now."""
        now = self.cloud.clock.now()
        has_moved = max(wanted.send_at, now) != max(self.post.send_at or push.time.instant, now)
        return has_moved or (wanted.is_draft and not self.post.wants_draft)

    def _has_started_for_nobody(self, push: Reservation) -> bool:
        if not push.started_at or push.finished_at:
            return False
        return push.timetable(current_settings(self.cloud)).goes_by_zone and not was_tried(push, self.cloud.store)

    def _restart(self, action: SyncAction, wanted: WantedPush, push: Reservation) -> Synced:
        """Cancels the push, and leaves the booking to wait until it has stopped."""
        now = self.cloud.clock.now()
        if is_old_news(wanted.send_at, now):
            return self._cancel("too_old", push)
        self._checked(wanted.as_of(now), push)
        post = self._noted.but(waiting=WaitingBooking(body=wanted.body, entry=self.wish.entry, by=self.by))
        stopping = push.cancelled_by(self.by, now).waking_by(REBOOK, now, now)
        if push.cancellation:
            return Synced(action, self.cloud.store.save(stopping, saving(post)), RESTARTING)
        return Synced(
            action, store_change("cancelled", push, stopping, self.cloud, saving(post), by=self.by), RESTARTING
        )

    def _checked(self, body: Json, current: Reservation | None) -> CheckedReservation:
        with errors_under("booking"):
            return check_reservation(body, self.cloud, current)

    def _cancel(self, action: SyncAction, push: Reservation) -> Synced:
        cancelled = push.cancelled_by(self.by, self.cloud.clock.now())
        if cancelled == push:
            return self._leave(action, push)
        return Synced(action, store_change("cancelled", push, cancelled, self.cloud, saving(self._noted), by=self.by))

    def _leave(self, action: SyncAction, push: Reservation | None, reason: str = "") -> Synced:
        """Only the post's version is saved."""
        self.cloud.store.save_if_changed(self.post.but(synced_at=self._noted.synced_at), self._noted)
        return Synced(action, push, reason)

    @cached_property
    def _noted(self) -> Post:
        wanted = self.wish.push
        noted = self.post.but(
            highest=self.wish.version,
            synced_at=self.cloud.clock.now(),
            send_at=wanted and wanted.send_at,
            published_at=self.wish.published_at,
            waiting=None,
        )
        if isinstance(wanted, WantedPush):
            return noted.but(fingerprint=wanted.fingerprint, wants_draft=wanted.is_draft)
        # An unusable save that keeps the time keeps the push too, as the last booking had it.
        return noted if noted.send_at == self.post.send_at else noted.but(fingerprint=None, wants_draft=False)
