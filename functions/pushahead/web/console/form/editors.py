"""What the form books or edits: a reservation or a schedule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, Generic, NamedTuple, TypeVar

from pushahead.approval.asking import refuses_resume
from pushahead.approval.reach import limit_of, reach_now
from pushahead.booking import amend, book
from pushahead.booking.bodies import as_given, patched
from pushahead.booking.inputs import BookingInput, ReservationInput, ScheduleInput
from pushahead.booking.storing import new_reservation
from pushahead.booking.warnings import TEXT_KEPT, kept_texts
from pushahead.project.current import current_settings
from pushahead.reservations.bookings import Booking
from pushahead.reservations.reservation import WHEN_RESUMED, Reservation
from pushahead.schedules import edit
from pushahead.schedules.schedule import Schedule, read_until
from pushahead.values.cron import clean_cron, runs_after
from pushahead.values.errors import ApiWarning, Invalid, Json
from pushahead.values.inputs import merge_patch, without
from pushahead.values.times import SendTime, rfc3339
from pushahead.values.zones import wall_at, zone
from pushahead.web.console import visit
from pushahead.web.console.form import body, fields, message, timing
from pushahead.web.console.form.fields import Values
from pushahead.web.console.wording.outgoing import Outgoing, outgoing, still_sent
from pushahead.web.routing import caller, cloud

Edited = TypeVar("Edited", Reservation, Schedule)

STAYS_A_DRAFT = "This is a draft, and stays one when you save it. Book or start it on its own page."
STAYS_PAUSED = "This is paused, and stays paused when you save it. Resume it on its own page."
WAS_REJECTED = "This was rejected. Saving a change asks for approval again, if it still needs that."
AMENDING_PAUSES = "Amending stops this push until someone else approves the new text."
VOIDS_APPROVAL = "This has been approved. Saving any change voids that, and asks again if it still needs approval."
MAKES_AN_AUTHOR = "This is waiting for approval. If you save a change, you can no longer be the one to approve it."
NO_LONGER_WAITS = "The rule has changed since this began to wait for approval. Saving a change may release it."
FOLLOWS_A_POST = "This follows a post in a CMS. A save there that changes the push replaces what you save here."


class Push(NamedTuple):
    """The reservation that a form would make, or its schedule's next run."""

    body: Json
    editing: Reservation | None = None


class Amended(NamedTuple):
    outgoing: list[Outgoing]
    warnings: list[ApiWarning]
    in_vain: bool  # It changes only what nobody is sent.


class Editor(ABC, Generic[Edited]):
    noun: ClassVar[str]  # Also the name of the page that shows one.
    recurring: ClassVar[bool]
    amending: ClassVar[bool] = False
    model: ClassVar[type[BookingInput]]

    def __init__(self, current: Edited | None = None) -> None:
        self.current: Edited | None = current
        self.original: Booking | None = current.booking if current else None  # What the form began from.
        self.notes: list[str] = []  # What its user should know, such as what a copy leaves behind.
        self.doubts: list[str] = []  # What they are asked about before it is saved.
        self.shown: Values = fields.blank() | {"time_zone": visit.viewer_zone()}
        self.is_draft = bool(current and current.is_held_back)  # A new one is, once Save as draft is pressed.
        if current:
            self.shown = body.values_of(current.booking) | self._time_values(current)
            self.notes += self._notes_on(current)

    @property
    def winner(self) -> str | None:
        """The only variant that is still sent, once a trial has chosen one."""
        return self.current.winner.variant if isinstance(self.current, Reservation) and self.current.winner else None

    @property
    def may_be_open(self) -> bool:
        """Whether its time and its audience may be left for later."""
        return self.is_draft and not self.recurring

    def save(self, values: Values, key: str) -> str:
        """Returns the id. An edit is refused if the revision has moved on since `current` was read."""
        if self.current is None:
            return self._create(self._new_body(values), key)
        if patch := self.changes(values):
            self._patch(self.current.id, patch, frozenset({str(self.current.revision)}))
        return self.current.id

    def push(self, values: Values) -> Push:
        if self.current is None:
            return self._push(self._new_body(values))
        stored = as_given(self.current.booking) | self._stored_times(self.current)
        return self._push(patched(self.model, stored, self.changes(values)))

    def changes(self, values: Values) -> Json:
        before, after = self._body(self.shown), self._body(values)
        patch = body.changes(before, after)
        # In a patch a null deletes, so it can't give a variant one of its own.
        if not fields.same(merge_patch(before, patch).get("variants"), after["variants"]) and patch.get("variants"):
            raise fields.form_error("variant", "An edit can't add a null to a variant, or rename one that has a null")
        leaves_open = patch.get("to") == {} or patch.get("send_at") == WHEN_RESUMED
        return patch | {"paused": True} if leaves_open else patch

    def _new_body(self, values: Values) -> Json:
        return self._body(values) | ({"paused": True} if self.is_draft else {})

    def _body(self, values: Values) -> Json:
        return body.content_of(self._timed(values), may_be_open=self.may_be_open) | self._times(values)

    def _timed(self, values: Values) -> Values:
        """For a draft, no time and Now both mean as soon as it is booked. One by local time needs its time."""
        is_open = self.may_be_open and not values["send_at"].strip() and values["local_time"] != "yes"
        return values | {"when": "now"} if is_open else values

    def _times(self, values: Values) -> Json:
        if self.may_be_open and (timed := self._timed(values))["when"] == "now":
            return timing.send_time_of(timed) | {"send_at": WHEN_RESUMED}
        return (timing.recurrence_of if self.recurring else timing.send_time_of)(values)

    def _notes_on(self, current: Edited) -> list[str]:
        if current.is_held_back:
            return [STAYS_A_DRAFT]
        if current.is_rejected:
            return [WAS_REJECTED]
        is_paused = bool(current.pause) if isinstance(current, Reservation) else current.paused
        notes = [STAYS_PAUSED] if is_paused and not self.amending else []
        if current.awaits_approval and not refuses_resume(current, cloud()):
            notes.append(NO_LONGER_WAITS)
        elif current.awaits_approval and not current.is_work_of(caller()):
            notes.append(MAKES_AN_AUTHOR)
        if current.is_approved and not self.amending and self.approval_limit() is not None:
            notes.append(VOIDS_APPROVAL)
        return notes

    def approval_limit(self) -> int | None:
        """The most devices that it may reach unapproved, once this visitor has saved it."""
        return limit_of(self.current.revised(caller()).authors if self.current else [caller()], cloud())

    @abstractmethod
    def _time_values(self, current: Edited) -> Values: ...

    @abstractmethod
    def _stored_times(self, current: Edited) -> Json: ...

    @abstractmethod
    def _create(self, body: Json, key: str) -> str: ...

    @abstractmethod
    def _patch(self, id: str, patch: Json, revision: frozenset[str]) -> None: ...

    @abstractmethod
    def _push(self, body: Json) -> Push: ...


class ReservationEditor(Editor[Reservation]):
    noun, recurring, model = "reservation", False, ReservationInput

    def _notes_on(self, current: Reservation) -> list[str]:
        notes = super()._notes_on(current)
        return [*notes, FOLLOWS_A_POST] if current.entry or current.created_by.via == "sync" else notes

    def _time_values(self, current: Reservation) -> Values:
        # In its own zone rather than the viewer's, since quiet hours and local time follow that zone.
        name = current.timetable(current_settings(cloud())).zone_name()
        if current.is_undated:
            return {"when": "now", "time_zone": current.booking.time_zone or visit.viewer_zone()}
        keeps_wall = name == current.time.zone or current.booking.delivery.local_time
        wall = current.time.wall if keeps_wall else wall_at(current.time.instant, zone(name))
        return {"send_at": timing.wall_text(wall), "time_zone": name}

    def _stored_times(self, current: Reservation) -> Json:
        return {"send_at": rfc3339(current.time.instant)}

    def _create(self, body: Json, key: str) -> str:
        return book.create(body, cloud(), key=key, by=caller())[0].id

    def _patch(self, id: str, patch: Json, revision: frozenset[str]) -> None:
        book.patch(id, patch, cloud(), if_match=revision, by=caller())

    def _push(self, body: Json) -> Push:
        return Push(body, self.current)


class AmendEditor(ReservationEditor):
    """Changes only the text, which can be done while it is being sent."""

    amending = True

    @cached_property
    def needs_approval(self) -> bool:
        assert self.current
        limit = None if self.current.is_held_back else self.approval_limit()
        return limit is not None and reach_now(self.current, cloud()).is_over(limit)

    def _notes_on(self, current: Reservation) -> list[str]:
        stops = self.needs_approval and not current.lacks_approval
        return super()._notes_on(current) + ([AMENDING_PAUSES] if stops else [])

    def check(self, values: Values) -> Amended:
        assert self.current
        booking, warnings = amend.checked_amendment(self.current, self.changes(values), cloud())
        before, after = still_sent(self.current.booking, self.winner), still_sent(booking, self.winner)
        # A variant that lost is sent to nobody, so it keeps no old text alive.
        kept = kept_texts(before, after)
        in_vain = booking != self.current.booking and before.wordings() == after.wordings()
        return Amended(outgoing(after), [it for it in warnings if it.code != TEXT_KEPT] + kept, in_vain)

    def _body(self, values: Values) -> Json:
        return message.body_of(values)

    def _patch(self, id: str, patch: Json, revision: frozenset[str]) -> None:
        amend.amend(id, patch, cloud(), if_match=revision, by=caller())


class ScheduleEditor(Editor[Schedule]):
    noun, recurring, model = "schedule", True, ScheduleInput

    def _time_values(self, current: Schedule) -> Values:
        name = current.booking.time_zone or "UTC"
        until = wall_at(current.until, zone(name)) if current.until else None
        return timing.recurrence_values(current.cron, until) | {"time_zone": name}

    def _stored_times(self, current: Schedule) -> Json:
        return {"cron": current.cron, "until": current.until and rfc3339(current.until)}

    def _create(self, body: Json, key: str) -> str:
        return edit.create(body, cloud(), key=key, by=caller())[0].id

    def _patch(self, id: str, patch: Json, revision: frozenset[str]) -> None:
        edit.patch(id, patch, cloud(), if_match=revision, by=caller())

    def _push(self, body: Json) -> Push:
        if not (next(runs_of(body), None) or self.current):
            raise Invalid("until", "This is before the first run, so nothing would ever be sent")
        time = next(runs_of(body | {"until": None}))
        body = without(body, frozenset({"cron", "until"})) | {"send_at": rfc3339(time.instant)}
        if self.current is None:
            return Push(body)
        id, booking = self.current.run_id(time), self.current.booking
        return Push(body, new_reservation(id, booking, time, time.instant, cloud(), by=caller()))


def runs_of(schedule: Json) -> Iterator[SendTime]:
    until = read_until(schedule["until"], schedule["time_zone"]) if schedule.get("until") else None
    runs = runs_after(clean_cron(schedule["cron"]), schedule["time_zone"], cloud().clock.now())
    return takewhile(lambda run: until is None or run.instant <= until, runs)
