"""What the API shows of a schedule."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field

from pushahead.project.settings import StoredSettings
from pushahead.reservations.views import BookingView, shown_booking
from pushahead.schedules.schedule import Schedule


class ScheduleView(BookingView, frozen=True):
    cron: str
    until: datetime | None
    status: Literal["active", "paused", "finished"]
    next_runs: list[datetime] = Field(description="A run that quiet hours hold is shown at their end.")

    @classmethod
    def of(cls, schedule: Schedule, settings: StoredSettings, now: datetime) -> Self:
        derived = {"status": schedule.status, "next_runs": schedule.next_runs(settings, now)}
        schedule = schedule.but(warnings=tuple(schedule.warnings_at(now)))
        return cls.model_validate(dict(schedule) | shown_booking(schedule) | derived)
