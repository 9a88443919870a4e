"""The parts of Settings that keep themselves up to date.

Each does so alone, and none holds a field. So they stay true on a page that answers a POST, and an update can't
change what a form takes to have been edited.
"""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from pushahead.cloud.side_by_side import side_by_side
from pushahead.operations.settings import SettingsView
from pushahead.project.heartbeats import OLDEST, last_runs
from pushahead.project.settings import Settings
from pushahead.project.settings_input import preset_steps
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import LISTED_ORIGINS, Reservation
from pushahead.results.outcomes import views
from pushahead.triggers.listeners import triggers_in_use
from pushahead.values.errors import Json
from pushahead.values.inputs import fingerprint
from pushahead.web.console.schedules import all_waiting
from pushahead.web.console.settings import limits
from pushahead.web.console.wording import duration
from pushahead.web.routing import cloud

REVIEW_SHOWN, HELD_SHOWN = 50, 10
BOOKED = ("enqueued", "pending")


class ChoreHealth(NamedTuple):
    name: str
    last_run: datetime | None
    late: bool


class Held(NamedTuple):
    pushes: list[Reservation]
    has_more: bool
    triggered_sends: int | None  # None in a project that has never had a trigger.


def health() -> list[ChoreHealth]:
    now = cloud().clock.now()
    return [ChoreHealth(name, at, bool(at and now - at > OLDEST[name])) for name, at in last_runs(cloud()).items()]


def plan_hash(settings: Settings) -> str:
    return fingerprint({"plan": settings.traffic_plan and settings.traffic_plan.as_json()})


def _sending(current: SettingsView) -> Json:
    to_review = Reservations(cloud().store).paused_by_restore().page(REVIEW_SHOWN)[0] if current.restore else []
    return {
        "held": _held() if current.paused else None,
        "waiting": all_waiting() if current.paused else [],
        "to_review": views(to_review, cloud()),
    }


def _held() -> Held:
    reservations, now = Reservations(cloud().store), cloud().clock.now()
    wanted = [
        reservations.listed(statuses=["sending"], origins=LISTED_ORIGINS),
        reservations.listed(statuses=BOOKED, origins=LISTED_ORIGINS, until=now),
        reservations.held(),  # A push at local time is due before its own time, so only this finds it.
    ]
    pages = side_by_side(lambda it: it.page(HELD_SHOWN), wanted)
    due = {
        it.id: it
        for found, _ in pages
        for it in found
        if not it.trigger and (it.status == "sending" or (it.status in BOOKED and it.starts_at <= now))
    }
    triggered = reservations.listed(statuses=["sending", *BOOKED], origins=["trigger"])
    return Held(
        pushes=sorted(due.values(), key=lambda it: it.starts_at)[:HELD_SHOWN],
        has_more=len(due) > HELD_SHOWN or any(cursor for _, cursor in pages),
        triggered_sends=triggered.count() if triggers_in_use(cloud()) else None,
    )


def _limits(current: SettingsView) -> Json:
    plan = current.traffic_plan
    return {
        "limits_hash": fingerprint(limits.values_of(current)),
        "plan_top": max(step.max_per_second for step in plan.steps) if plan else None,
    }


def _traffic(current: SettingsView) -> Json:
    first, *_ = steps = preset_steps(current.max_per_second)
    whole = sum(step["ramp_seconds"] + step["soak_seconds"] for step in steps) - steps[-1]["soak_seconds"]
    effect = (
        f"Bulk sends drop to 1 a second at once, and climb to {first['max_per_second']:,} a second over "
        f"{duration(first['ramp_seconds'])}. They are back at {current.max_per_second:,} a second after "
        f"{duration(whole)}."
    )
    return {"plan_hash": plan_hash(current), "preset_effect": effect}


# What each part's template needs beside the settings.
PARTS: dict[str, Callable[[SettingsView], Json]] = {
    "sending": _sending,
    "limits": _limits,
    "categories": lambda _: {},
    "approval": lambda _: {},
    "traffic": _traffic,
    "health": lambda _: {"chores": health()},
}
