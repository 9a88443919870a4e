"""The page of settings, and its buttons."""

from datetime import timedelta
from typing import Any

from flask import Response, request

from pushahead.operations import settings as verbs
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.project.current import current_settings
from pushahead.project.settings_input import PRESET, SettingsPatch
from pushahead.reservations.queries import Reservations
from pushahead.values.errors import Invalid, Json, WrongState
from pushahead.values.inputs import checked
from pushahead.web.console.pages import go, link, page, render, words
from pushahead.web.console.settings import approval, categories, limits
from pushahead.web.console.settings.live_parts import PARTS, plan_hash
from pushahead.web.routing import account, caller, cloud

PLAN_CHANGED = "The traffic plan was changed after this page was opened, so it was left as it is. Here it is now."


@page("GET", "/settings", "view")
def settings() -> Response:
    if (part := request.args.get("live")) in PARTS:
        current, opened = verbs.view(cloud()), request.args.get("opened")
        return render(f"settings/_{part}.html", settings=current, opened=opened, **PARTS[part](current))
    return _page()


@page("POST", "/settings", "administer")
def save_settings() -> Response:
    form = _form()
    typed = limits.edited(form)
    try:
        patch = limits.patch_of(typed)
        days = checked(SettingsPatch, patch).retention_days
        shorter = "retention_days" in patch and days < current_settings(cloud(), fresh=True).values.retention_days
        if shorter and form.get("shorten_to") != str(days):
            lost = Reservations(cloud().store).finished_by(cloud().clock.now() - timedelta(days=days)).count()
            return _page(typed=typed, shortening={"days": days, "pushes": lost})
        return _save(patch, "limits")
    except Invalid as error:
        return _with_errors(error, "limits", typed)


@page("POST", "/settings/<any(stop, start, plan, unplan):switch>", "administer")
def switch_setting(switch: str) -> Response:
    if switch in ("stop", "start"):
        verbs.change({"paused": switch == "stop"}, cloud(), by=caller())
        return go(link("settings"))
    if request.form.get("was") != plan_hash(current_settings(cloud(), fresh=True).values):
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


@page("POST", "/settings/approval", "administer")
def save_approval() -> Response:
    form = _form()
    try:
        return _save(approval.patch_of(form, current_settings(cloud(), fresh=True).values.approval), "approval")
    except Invalid as error:
        typed = {name: form.get(name, "") for name in (approval.ON, approval.OVER)} | approval.edited(form)
        return _with_errors(error, "approval", typed)
    except WrongState as error:
        return _with_errors(error, "approval", approval.edited(form))


@page("POST", "/settings/checks", "administer")
def run_checks() -> Response:
    """Its button belongs to the form of limits, so that what was typed there comes back."""
    return _page(diagnosis=diagnose(cloud()), typed=limits.edited(_form()))


def _form() -> dict[str, str]:
    """A checkbox follows the hidden field that says "no"."""
    return {name: values[-1] for name, values in request.form.lists()}


def _save(patch: Json, part: str) -> Response:
    verbs.change(patch, cloud(), by=caller())
    return go(link("settings", done=part, _anchor=part))


def _with_errors(error: Invalid | WrongState, part: str, typed: dict[str, str]) -> Response:
    errors = {"": str(error)}
    if isinstance(error, Invalid):
        errors = {field if field in typed else "": words().sentence(message) for field, message, *_ in error.errors}
    return _page(error.status, failed_part=part, typed=typed, errors=errors)


def _page(status: int = 200, **state: Any) -> Response:
    current, editing, typed = verbs.view(cloud()), request.args.get("category", ""), state.get("typed", {})
    stored = limits.values_of(current)
    rule = approval.values_of(current.approval) if account().may("administer") else {}
    unsaved = stored.keys() & typed.keys()
    parts = {name: value for part in PARTS.values() for name, value in part(current).items()}
    return render(
        "settings/settings.html",
        status,
        **parts,
        settings=current,
        opened=parts["limits_hash"],
        values=stored | rule | categories.values_of(editing, current.categories.get(editing)) | typed,
        was=stored | {name: request.form.get(f"was_{name}", "") for name in unsaved},
        unsaved=unsaved,
        rule_was=rule | {name: request.form.get(f"was_{name}", "") for name in rule.keys() & typed.keys()},
        errors=state.get("errors", {}),
        **{name: state.get(name) for name in ("diagnosis", "failed_part", "shortening")},
        saved=request.args.get("done"),
    )
