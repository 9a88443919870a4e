"""What the form books or edits: a reservation, a copy of one, or a schedule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import ClassVar, Generic, NamedTuple, TypeVar

from pushahead.booking import amend, book
from pushahead.booking.bodies import as_given, patched
from pushahead.booking.inputs import BookingInput, ReservationInput, ScheduleInput
from pushahead.booking.storing import new_reservation
from pushahead.project.current import current_settings
from pushahead.reservations.bookings import TEST_DELIVERY, TEST_NAME, Delivery, Target
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import ERASED
from pushahead.reservations.reservation import Reservation
from pushahead.schedules import edit
from pushahead.schedules.schedule import Schedule, read_until
from pushahead.values.cron import clean_cron, runs_after
from pushahead.values.errors import ApiWarning, Invalid, Json
from pushahead.values.inputs import merge_patch, without
from pushahead.values.times import SendTime, rfc3339
from pushahead.values.zones import wall_at, zone
from pushahead.web.console import visit
from pushahead.web.console.form import audience, body, fields, message, timing
from pushahead.web.console.form.fields import Values
from pushahead.web.routing import caller, cloud

Edited = TypeVar("Edited", Reservation, Schedule)

STAYS_A_DRAFT = "This is a draft, and stays one when you save it. Book it on its own page."
FOLLOWS_A_POST = "This follows a post in a CMS. A save there that changes the push replaces what you save here."


class Push(NamedTuple):
    """The reservation that a form would make, or its schedule's next run."""

    body: Json
    editing: Reservation | None = None


class Editor(ABC, Generic[Edited]):
    noun: ClassVar[str]  # Also the name of the page that shows one.
    recurring: ClassVar[bool]
    amending: ClassVar[bool] = False
    model: ClassVar[type[BookingInput]]

    def __init__(self, current: Edited | None = None) -> None:
        self.current: Edited | None = current
        self.notes: list[str] = []  # What its user should know, such as what a copy leaves behind.
        self.shown: Values = fields.blank() | {"time_zone": visit.viewer_zone()}
        if current:
            self.shown = body.values_of(current.booking) | self._time_values(current)
            self.notes += self._notes_on(current)

    def save(self, values: Values, key: str, *, as_draft: bool) -> str:
        """Returns the id. An edit is refused if the revision has moved on since `current` was read."""
        if self.current is None:
            return self._create(self._body(values) | ({"paused": True} if as_draft else {}), key)
        if patch := self.changes(values):
            self._patch(self.current.id, patch, frozenset({str(self.current.revision)}))
        return self.current.id

    def push(self, values: Values) -> Push:
        if self.current is None:
            return self._push(self._body(values))
        stored = as_given(self.current.booking) | self._stored_times(self.current)
        return self._push(patched(self.model, stored, self.changes(values)))

    def changes(self, values: Values) -> Json:
        before, after = self._body(self.shown), self._body(values)
        patch = body.changes(before, after)
        # In a patch a null deletes, so it can't give a variant one of its own.
        if not fields.same(merge_patch(before, patch).get("variants"), after["variants"]) and patch.get("variants"):
            raise fields.form_error("variant", "An edit can't add a null to a variant, or rename one that has a null")
        return patch

    def _body(self, values: Values) -> Json:
        return body.content_of(values) | (timing.recurrence_of if self.recurring else timing.send_time_of)(values)

    def _notes_on(self, current: Edited) -> list[str]:
        is_held = current.status == "paused" and not self.amending
        return ["This is paused, and stays paused when you save it. Resume it on its own page."] if is_held else []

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
        notes = [STAYS_A_DRAFT] if current.is_draft else super()._notes_on(current)
        return [*notes, FOLLOWS_A_POST] if current.entry or current.created_by.via == "sync" else notes

    def _time_values(self, current: Reservation) -> Values:
        # In its own zone rather than the viewer's, since quiet hours and local time follow that zone.
        name = current.timetable(current_settings(cloud())).zone_name()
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


class CopyEditor(ReservationEditor):
    """Books the original again with whatever was changed, so that what nobody touched is copied exactly."""

    def __init__(self, original: Reservation, *, for_those_missed: bool) -> None:
        super().__init__()
        booking = original.booking
        if (booking.name or "").startswith(TEST_NAME) and booking.delivery.but(cap_ttl=True) == TEST_DELIVERY:
            booking = booking.but(name=None, delivery=Delivery())
            self.notes.append("The original was a test. Its name and its 10-minute expiry are not copied.")
        if for_those_missed:
            booking = booking.but(to=Target(source="unsent_of", value=original.id))
        self._original, self._as_it_was = booking, body.values_of(booking)
        timetable = original.timetable(current_settings(cloud()))
        follows_zone = booking.time_zone or timetable.goes_by_zone
        self.shown = self._as_it_was | {"time_zone": timetable.zone_name() if follows_zone else visit.viewer_zone()}
        self.shown["category"] = booking.category or ""  # A copy is a new push, so it is asked like one.
        if self.shown["source"] == audience.KEEP:
            self.shown |= audience.values_of({booking.to.source: self._listed(booking.to) if visit.reading() else []})

    def _listed(self, to: Target) -> list[str]:
        assert to.stored
        with suppress(KeyError):
            chunks = read_chunks([to.stored.chunk_id(index) for index in range(len(to.stored.sizes))], cloud())
            return [address for chunk in chunks for address in chunk.addresses if address != ERASED]
        self.notes.append("The original's list is no longer stored, so it has to be given again.")
        return []

    def _body(self, values: Values) -> Json:
        typed = body.content_of(values)
        copy = patched(self.model, as_given(self._original), body.changes(body.content_of(self._as_it_was), typed))
        return copy | {"variants": typed["variants"]} | timing.send_time_of(values)


class AmendEditor(ReservationEditor):
    """Changes only the text, which can be done while it is being sent."""

    amending = True

    def check(self, values: Values) -> list[ApiWarning]:
        assert self.current
        return amend.checked_amendment(self.current, self.changes(values), cloud())[1]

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
