"""Who changed what. An entry is written in the same commit as its change, and holds no address or user id."""

import json
from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import Field

from pushahead.model.bookings import Booking
from pushahead.model.chunks import ANYONE
from pushahead.model.records import Record
from pushahead.model.reservations import Reservation, reach_of
from pushahead.model.schedules import Schedule
from pushahead.values.errors import Json
from pushahead.values.stored import Stored, Value
from pushahead.values.times import rfc3339

ChoiceAction = Literal[
    "user_opted_out",
    "user_opted_in",
    "device_opted_out",
    "device_opted_in",
    "address_opted_out",
    "address_opted_in",
    "category_turned_off",
    "category_turned_on",
]
Action = Literal[
    "created",
    "edited",
    "amended",
    "rebooked",
    "paused",
    "resumed",
    "cancelled",
    "deleted",
    "settings_changed",
    "user_erased",
    "device_erased",
    "users_imported",
    "devices_imported",
    ChoiceAction,
]
CHOICES = frozenset(get_args(ChoiceAction))

ERASER = "an erasure"  # Who made the changes that erasing someone brings about.
RESTORER = "a restore"
TEXT_FIELDS = frozenset({"message", "locales", "variants", "name"})
# Firestore caps a document at 1 MiB, and an entry that it refused would take its change down with it.
MOST_BYTES = 800_000
TOO_LONG = "(too long to keep)"
ERASED_TEXT = "(erased)"


class Difference(Stored, frozen=True):
    before: Any
    after: Any


class Change(Record, frozen=True):
    collection = "history"

    at: datetime
    by: str
    action: str
    reservation_id: str | None = None
    schedule_id: str | None = None
    changes: dict[str, Difference] = Field(default_factory=dict)
    # If it holds a few people's text or someone's choice: their hashes before and after, by which an erasure finds it.
    readers: tuple[tuple[str, ...], ...] = ()
    kept_from: datetime | None = None  # Retention counts from here, if its reservation has outlasted `at`.

    def indexed(self) -> Json:
        return {
            "at": self.at,
            "kept_from": self.kept_from or self.at,
            "reservation_id": self.reservation_id,
            "schedule_id": self.schedule_id,
            "reach": tuple(sorted({hashed for hashes in self.readers for hashed in hashes})),
        }

    def between(self, before: Json, after: Json) -> Self:
        """With the fields that differ. If they are too much to store, the longest lose their values."""
        names = [name for name in before | after if before.get(name) != after.get(name)]
        sizes = {
            name: len(json.dumps([before.get(name), after.get(name)], ensure_ascii=False).encode()) for name in names
        }
        changes, room = {}, MOST_BYTES
        for name in sorted(names, key=sizes.__getitem__):
            room -= sizes[name]
            old, new = (before.get(name), after.get(name)) if room >= 0 else (TOO_LONG, TOO_LONG)
            changes[name] = Difference(before=old, after=new)
        return self.but(changes=changes)

    def of(self, before: Reservation | Schedule | None, after: Reservation | Schedule | None) -> Self:
        """About a reservation or a schedule. None stands for one that doesn't exist yet, or any more."""
        sides = [it for it in (before, after) if it]
        if before and after:
            old, new = _shown(before), _shown(after)
        else:
            old, new = ({"status": it.status} if it else {} for it in (before, after))
        change, subject = self.between(old, new), sides[-1]
        if before and after and _audience(before.booking) != _audience(after.booking):  # Their counts may be equal.
            change = change.but(changes=change.changes | {"to": Difference(before=old["to"], after=new["to"])})
        if TEXT_FIELDS & change.changes.keys():
            change = change.but(readers=tuple({reach_of(it.booking) for it in sides} - {(), (ANYONE,)}))
        if isinstance(subject, Schedule):
            return change.but(schedule_id=subject.id)
        return change.but(reservation_id=subject.id, schedule_id=subject.schedule_id)

    def without_text(self) -> Self:
        blank = Difference(before=ERASED_TEXT, after=ERASED_TEXT)
        changes = {name: blank if name in TEXT_FIELDS else it for name, it in self.changes.items()}
        return self.but(changes=changes, readers=())

    def without_readers(self, hashes: set[str]) -> Self:
        """The text goes too if it was for them alone, before the change or after it."""
        others = tuple(tuple(hashed for hashed in side if hashed not in hashes) for side in self.readers)
        return self.but(readers=others) if all(others) else self.without_text()


class ChangeView(Value, frozen=True):
    at: datetime
    by: str
    action: str
    reservation_id: str | None
    schedule_id: str | None
    changes: dict[str, Difference] = Field(description="By field. A list of addresses or users is shown as a count.")

    @classmethod
    def of(cls, change: Change) -> Self:
        return cls.model_validate(change.as_json())


def _shown(record: Reservation | Schedule) -> Json:
    to, shown = record.booking.to, record.booking.shown()
    if isinstance(to.value, list):
        shown["to"] = {to.source: len(to.value)}
    if isinstance(record, Schedule):
        return shown | {"cron": record.cron, "until": record.until and rfc3339(record.until), "status": record.status}
    # Whether it has a task yet is nobody's decision.
    status = "booked" if record.status in ("pending", "enqueued") else record.status
    winner = record.winner.variant if record.winner else None
    return shown | {"send_at": rfc3339(record.time.instant), "status": status, "winner": winner}


def _audience(booking: Booking) -> object:
    """A long list that was sent again counts as changed, since telling would take reading both."""
    stored, hashes = booking.to.stored, reach_of(booking)
    return booking.to.shown(), stored.id if stored and hashes == (ANYONE,) else set(hashes)
