"""The form for the limits. Each field comes with what it was when the page was opened, so only edits are saved."""

from collections.abc import Mapping
from contextlib import suppress

from pushahead.project.settings import Settings
from pushahead.values.errors import Invalid, Json
from pushahead.web.console.typed import typed_zone, whole_number

NUMBERS = ("max_per_second", "ramp_seconds", "max_workers", "max_in_flight", "retention_days")
SWITCHES = ("avoid_peaks", "require_category")


def values_of(settings: Settings) -> dict[str, str]:
    numbers = {name: str(getattr(settings, name)) for name in NUMBERS}
    switches = {name: "yes" if getattr(settings, name) else "no" for name in SWITCHES}
    return numbers | switches | {"time_zone": settings.time_zone or ""}


def edited(form: Mapping[str, str]) -> dict[str, str]:
    given = {name: form[name] for name in (*NUMBERS, *SWITCHES, "time_zone") if name in form}
    return {name: text for name, text in given.items() if not _same(name, text, form.get(f"was_{name}", ""))}


def patch_of(typed: Mapping[str, str]) -> Json:
    return {name: _setting(name, text) for name, text in typed.items()}


def _same(name: str, text: str, was: str) -> bool:
    """Someone who puts 9000 back as 9,000 has changed nothing."""
    with suppress(Invalid):
        return _setting(name, text) == _setting(name, was)
    return text == was


def _setting(name: str, text: str) -> object:
    if name in SWITCHES:
        return text == "yes"
    if name in NUMBERS:  # An emptied field stays text, to be refused: a null would put the default back.
        return whole_number(text) if text.strip() else text
    try:
        return typed_zone(text) if text.strip() else None
    except ValueError as error:
        raise Invalid(name, str(error)) from None
