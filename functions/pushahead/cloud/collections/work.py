"""Reservations, schedules and notices: the records that have work to wake for."""

from collections.abc import Sequence
from datetime import datetime
from typing import TypeVar

from pushahead.cloud.collections.selection import Collection, Filter, Selection
from pushahead.model.notices import Notice
from pushahead.model.records import Wakeful
from pushahead.model.reservations import Reservation
from pushahead.model.schedules import Schedule

W = TypeVar("W", bound=Wakeful)


class Work(Collection[W]):
    def to_repair(self, by: datetime) -> Selection[W]:
        return self._due("repair_at", by)

    def to_promote(self, by: datetime) -> Selection[W]:
        return self._due("promote_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[W]]:
        return [self.to_repair(now), self.to_promote(now)]


class Booked(Work[W]):
    def held(self) -> Selection[W]:
        """Waiting for the project-wide pause to lift, or for migrations to finish."""
        return self._where(("held", "==", True))

    def using(self, used: str) -> Selection[W]:
        return self._where(("uses", "==", used))

    def reaching_any(self, hashes: Sequence[str]) -> Selection[W]:
        """By the hashes of addresses or users, or with `ANYONE` the bulk sends."""
        return self._where(("reach", "contains_any", hashes))

    def samples(self, now: datetime) -> Sequence[Selection[W]]:
        return [*super().samples(now), self.held(), self.using("-"), self.reaching_any(["-"])]


class Notices(Work[Notice]):
    kind = Notice

    def every(self) -> Selection[Notice]:
        return self._where()


class Schedules(Booked[Schedule]):
    kind = Schedule

    def newest(self) -> Selection[Schedule]:
        return self._where(order=("-created_at",))

    def samples(self, now: datetime) -> Sequence[Selection[Schedule]]:
        return [*super().samples(now), self.newest()]


class Reservations(Booked[Reservation]):
    kind = Reservation

    def listed(
        self,
        *,
        statuses: Sequence[str] = (),
        origin: str | None = None,
        schedule_id: str | None = None,
        start: datetime | None = None,
        until: datetime | None = None,
        descending: bool = False,
    ) -> Selection[Reservation]:
        filters: list[Filter] = [
            ("status", "in", statuses),
            ("schedule_id", "==", schedule_id) if schedule_id else ("origin", "==", origin),
            ("send_at", ">=", start),
            ("send_at", "<", until),
        ]
        return self._where(*(it for it in filters if it[2]), order=("-send_at" if descending else "send_at",))

    def paused_by_restore(self) -> Selection[Reservation]:
        return self._where(("paused_by_restore", "==", True))

    def following(self, id: str) -> Selection[Reservation]:
        """Booked for those whom that one missed."""
        return self._where(("follows", "==", id))

    def unfinished_reaching(self, *hashes: str) -> Selection[Reservation]:
        return self._where(("reach", "contains_any", hashes), ("finished", "==", False))

    def reaching_between(self, hashed: str, start: datetime, end: datetime) -> Selection[Reservation]:
        ended: list[Filter] = [("active_until", ">=", start), ("active_until", "<=", end)]
        return self._where(("reach", "contains", hashed), *ended, order=("-active_until",))

    def finished_by(self, moment: datetime) -> Selection[Reservation]:
        return self._due("finished_at", moment)

    def queued_batch_pushes(self) -> int:
        """Only unfinished batches in Gaurun's protocol have the field."""
        return self._where().sums("queued_events")["queued_events"]

    def samples(self, now: datetime) -> Sequence[Selection[Reservation]]:
        lists = (
            self.listed(statuses=statuses, origin=origin, schedule_id=schedule_id, start=now, descending=descending)
            for statuses in ((), ("sent", "failed"))
            for origin, schedule_id in ((None, None), ("booked", None), (None, "-"))
            for descending in (False, True)
        )
        marked = self.unfinished_reaching("-"), self.reaching_between("-", now, now)
        return [
            *super().samples(now),
            self.finished_by(now),
            self.following("-"),
            self.paused_by_restore(),
            *lists,
            *marked,
        ]
