"""The project-wide stop, the settings, the traffic plan, and the health of sweep and repair."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from flask import Response, request

from pushahead.operations import settings as verbs
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.project.current import current_settings
from pushahead.project.heartbeats import OLDEST, last_runs
from pushahead.project.settings import Settings
from pushahead.project.settings_input import PRESET, SettingsPatch, preset_steps
from pushahead.reservations.queries import Reservations
from pushahead.results.outcomes import views
from pushahead.values.errors import Invalid, Json, WrongState
from pushahead.values.inputs import checked, fingerprint
from pushahead.web.console import categories
from pushahead.web.console.open_pages import WHOLE_PAGE_SECONDS
from pushahead.web.console.pages import go, link, page, render, words
from pushahead.web.console.schedules import all_waiting
from pushahead.web.console.typed import typed_zone, whole_number
from pushahead.web.console.wording import duration
from pushahead.web.routing import caller, cloud

NUMBERS = ("max_per_second", "ramp_seconds", "max_workers", "max_in_flight", "retention_days")
SWITCHES = ("avoid_peaks", "require_category")
REVIEW_SHOWN = 50
PLAN_CHANGED = "The traffic plan was changed after this page was opened, so it was left as it is. Here it is now."


class ChoreHealth(NamedTuple):
    name: str
    last_run: datetime | None
    late: bool


def health() -> list[ChoreHealth]:
    now = cloud().clock.now()
    return [ChoreHealth(name, at, bool(at and now - at > OLDEST[name])) for name, at in last_runs(cloud()).items()]


@page("GET", "/settings", "view")
def settings() -> Response:
    return _page()


@page("POST", "/settings", "administer")
def save_settings() -> Response:
    """Only what was changed on the page is saved, so that a page left open undoes nobody's work."""
    form = _form()
    typed = {name: form[name] for name in (*NUMBERS, *SWITCHES, "time_zone") if name in form}
    was = {name: form.get(f"was_{name}", "") for name in typed}
    try:
        patch: Json = {name: _setting(name, text) for name, text in typed.items() if text != was[name]}
        days = checked(SettingsPatch, patch).retention_days
        shorter = "retention_days" in patch and days < current_settings(cloud(), fresh=True).values.retention_days
        if shorter and form.get("shorten_to") != str(days):
            lost = Reservations(cloud().store).finished_by(cloud().clock.now() - timedelta(days=days)).count()
            return _page(typed=typed, was=was, shortening={"days": days, "pushes": lost})
        return _save(patch, "limits")
    except Invalid as error:
        return _with_errors(error, "limits", typed, was=was)


@page("POST", "/settings/<any(stop, start, plan, unplan):switch>", "administer")
def switch_setting(switch: str) -> Response:
    if switch in ("stop", "start"):
        verbs.change({"paused": switch == "stop"}, cloud(), by=caller())
        return go(link("settings"))
    current = current_settings(cloud(), fresh=True).values
    if request.form.get("was") != _plan_hash(current):
        return _with_errors(WrongState("conflict", PLAN_CHANGED), "traffic", {})
    return _save({"traffic_plan": {"preset": PRESET} if switch == "plan" else None}, "traffic")


@page("POST", "/settings/categories", "administer")
def save_category() -> Response:
    typed = {name: _form().get(name, empty) for name, empty in categories.values_of("", None).items()}
    try:
        return _save(categories.patch_of(typed, current_settings(cloud(), fresh=True).values.categories), "categories")
    except (Invalid, WrongState) as error:
        return _with_errors(error, "categories", typed)


@page("POST", "/settings/categories/remove", "administer")
def remove_category() -> Response:
    return _save({"categories": {request.args.get("name", ""): None}}, "categories")


@page("POST", "/settings/checks", "administer")
def run_checks() -> Response:
    return _page(diagnosis=diagnose(cloud()))


def _setting(name: str, text: str) -> object:
    if name in SWITCHES:
        return text == "yes"
    if name in NUMBERS:  # An emptied field stays text, to be refused: a null would put the default back.
        return whole_number(text) if text.strip() else text
    try:
        return typed_zone(text) if text.strip() else None
    except ValueError as error:
        raise Invalid(name, str(error)) from None


def _form() -> dict[str, str]:
    """A checkbox follows the hidden field that says "no"."""
    return {name: values[-1] for name, values in request.form.lists()}


def _save(patch: Json, part: str) -> Response:
    verbs.change(patch, cloud(), by=caller())
    return go(link("settings", done=part, _anchor=part))


def _with_errors(error: Invalid | WrongState, part: str, typed: dict[str, str], **state: Any) -> Response:
    errors = {"": str(error)}
    if isinstance(error, Invalid):
        errors = {field if field in typed else "": words().sentence(message) for field, message, *_ in error.errors}
    return _page(error.status, failed_part=part, typed=typed, errors=errors, **state)


def _plan_hash(settings: Settings) -> str:
    return fingerprint({"plan": settings.as_json()["traffic_plan"]})


def _preset_effect(budget: int) -> str:
    first, *_ = steps = preset_steps(budget)
    whole = sum(step["ramp_seconds"] + step["soak_seconds"] for step in steps) - steps[-1]["soak_seconds"]
    return (
        f"Bulk sends drop to 1 a second at once, and climb to {first['max_per_second']:,} a second over "
        f"{duration(first['ramp_seconds'])}. They are back at {budget:,} a second after {duration(whole)}."
    )


def _page(status: int = 200, **state: Any) -> Response:
    current, editing = verbs.view(cloud()), request.args.get("category", "")
    stored = {name: str(getattr(current, name)) for name in NUMBERS}
    stored |= {name: "yes" if getattr(current, name) else "no" for name in SWITCHES}
    stored["time_zone"] = current.time_zone or ""
    plan = current.traffic_plan
    to_review = Reservations(cloud().store).paused_by_restore().page(REVIEW_SHOWN)[0] if current.restore else []
    return render(
        "settings/settings.html",
        status,
        settings=current,
        values=stored | categories.values_of(editing, current.categories.get(editing)) | state.get("typed", {}),
        was=stored | state.get("was", {}),
        errors=state.get("errors", {}),
        **{name: state.get(name) for name in ("diagnosis", "failed_part", "shortening")},
        saved=request.args.get("done"),
        plan_hash=_plan_hash(current_settings(cloud()).values),
        plan_top=max(step.max_per_second for step in plan.steps) if plan else None,
        preset_effect=_preset_effect(current.max_per_second),
        waiting=all_waiting() if current.paused else [],
        to_review=views(to_review, cloud()),
        chores=health(),
        # A category being edited must keep the version that it was opened at.
        page_every=None if editing else WHOLE_PAGE_SECONDS,
    )
