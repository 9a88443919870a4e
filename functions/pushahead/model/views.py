"""What the API shows. OpenAPI is generated from these."""

from datetime import datetime
from typing import Generic, Literal, Self, TypeVar

from pydantic import Field

from pushahead.model.audiences import Audience
from pushahead.model.bookings import Delivery, Trial
from pushahead.model.outcomes import Counts
from pushahead.model.project.restores import RestoreView
from pushahead.model.project.settings import Settings, StoredSettings
from pushahead.model.project.traffic_plans import Stage
from pushahead.model.reservations import Origin, PausedBy, Reservation, Status
from pushahead.model.schedules import Schedule
from pushahead.model.trials import TrialState, VariantCounts, Winner
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.stored import Value

Item = TypeVar("Item")


class Page(Value, Generic[Item], frozen=True):
    items: list[Item]
    next_cursor: str | None = Field(description="A page may be short or empty: only null ends the list.")


class BookingView(Value, frozen=True):
    id: str
    name: str | None
    time_zone: str | None
    to: Json = Field(description="As given, but with a count in place of a list of addresses or of over 100 users.")
    message: Json
    strict: bool
    locales: Json | None
    category: str | None = None
    variants: Json | None = None
    trial: Trial | None = None
    track: bool = False
    template: bool = False
    delivery: Delivery
    revision: int
    warnings: tuple[ApiWarning, ...]
    created_at: datetime
    created_by: str


def _booked(record: Reservation | Schedule) -> Json:
    return record.booking.shown() | {"warnings": [warning.as_json() for warning in record.warnings]}


class ReservationView(BookingView, frozen=True):
    send_at: datetime
    status: Status
    status_reason: str | None
    paused_by: PausedBy | None
    counts: Counts
    starts_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    resumes: int = Field(description="How often it has been resumed, which tells one pause from the next.")
    origin: Origin
    schedule_id: str | None
    variant_counts: dict[str, VariantCounts] | None = None
    trial_state: TrialState | None = Field(None, description="Where its trial stands, once sending has started.")
    winner: Winner | None = Field(None, description="The variant that the rest of a trial's audience get.")

    @classmethod
    def of(cls, reservation: Reservation, counts: Counts) -> Self:
        derived: Json = {"send_at": reservation.time.instant, "status": reservation.status, "counts": counts}
        trial = {"trial_state": reservation.trial_state, "winner": reservation.winner}
        derived |= {name: it.as_json() for name, it in trial.items() if it}
        return cls.model_validate(dict(reservation) | _booked(reservation) | derived)


class ScheduleView(BookingView, frozen=True):
    cron: str
    until: datetime | None
    status: Literal["active", "paused", "finished"]
    next_runs: list[datetime] = Field(description="A run that quiet hours hold is shown at their end.")

    @classmethod
    def of(cls, schedule: Schedule, settings: StoredSettings, now: datetime) -> Self:
        derived = {"status": schedule.status, "next_runs": schedule.next_runs(settings, now)}
        schedule = schedule.but(warnings=tuple(schedule.warnings_at(now)))
        return cls.model_validate(dict(schedule) | _booked(schedule) | derived)


class AudienceView(Value, frozen=True):
    id: str
    name: str | None
    kind: str
    count: int = Field(description="Addresses received. Repeats are dropped at planning.")
    parts: int
    sealed: bool
    incomplete: bool = Field(description="Its upload has not been completed, so it can't be booked.")
    keep: tuple[str, ...] = Field(description="The columns that are stored for templates.")
    created_at: datetime
    created_by: str

    @classmethod
    def of(cls, audience: Audience) -> Self:
        derived = {"kind": f"{audience.kind}s", "count": audience.count, "parts": len(audience.parts)}
        return cls.model_validate(dict(audience) | derived)


class SettingsView(Settings, frozen=True):
    require_app_check: bool
    warnings: list[ApiWarning]
    traffic: Stage | None = Field(description="Where the traffic plan stands, and why.")
    restore: RestoreView | None = Field(description="Set from a restore of the database until the stop is lifted.")


class Preview(Value, frozen=True):
    head_count: int
    exact: bool
    starts_at: datetime
    estimated_finish: datetime
    estimated_cost_usd: float = Field(description="At list prices, before free tiers.")
    payload_bytes: int
    warnings: list[ApiWarning]
    validated: bool = Field(description="FCM was asked, by validate_only, and found no fault in the message.")
    samples: list[Json] = Field(description="For a template: up to five messages, as real recipients would get them.")
    missing: dict[str, int] = Field(description="How many sampled recipients would be skipped, by what they lack.")


class Finding(Value, frozen=True):
    check: str
    ok: bool
    detail: str
    remedy: str | None = None


class Diagnosis(Value, frozen=True):
    ok: bool
    findings: list[Finding]
