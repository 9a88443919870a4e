"""The form for a category, with its cap and quiet hours, to and from the API's JSON."""

from collections.abc import Iterator, Mapping

from pydantic import ValidationError

from pushahead.project.settings import Category
from pushahead.project.settings_input import CATEGORY_NAME, LONGEST_CAP_SECONDS, MAX_CAP
from pushahead.values.errors import FieldError, Invalid, Json, WrongState
from pushahead.values.quiet_hours import QuietHoursInput
from pushahead.web.console.typed import whole_number
from pushahead.web.console.wording import duration

UNITS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
PARTS = {"default": "whether it is on by default", "cap": "its cap", "quiet_hours": "its quiet hours"}


def values_of(name: str, category: Category | None) -> dict[str, str]:
    """With no category, the empty form."""
    cap = category.cap if category else None
    quiet = category.quiet_hours.as_json() if category and category.quiet_hours else {}
    seconds = cap.per_seconds if cap else UNITS["days"]
    unit = next(unit for unit, size in UNITS.items() if seconds % size == 0)
    return {
        "category_was": category.model_dump_json() if category else "",
        "category_name": name if category else "",
        "category_default": "no" if category and not category.default else "yes",
        "cap_max": str(cap.max) if cap else "",
        "cap_length": str(seconds // UNITS[unit]),
        "cap_unit": unit,
        "quiet_from": quiet.get("from", ""),
        "quiet_to": quiet.get("to", ""),
    }


def patch_of(typed: Mapping[str, str], stored: Mapping[str, Category]) -> Json:
    """Only what was edited. Raises Invalid by the form's fields, or WrongState if someone else changed the same."""
    name = "-".join(typed["category_name"].lower().split())
    cap, quiet = _cap(typed), _quiet_hours(typed)
    if errors := list(_errors(name, cap, quiet)):
        raise Invalid.of(errors)
    quiet = quiet and QuietHoursInput.model_validate(quiet).as_json()
    rule = {"default": typed["category_default"] == "yes", "cap": cap, "quiet_hours": quiet}
    current = stored[name].as_json() if name in stored else None
    if not typed["category_was"]:
        if current not in (None, rule):
            raise WrongState("conflict", f"There is already a category called “{name}”, so nothing was saved.")
        return {"categories": {name: rule}}
    if current is None:
        raise WrongState("conflict", f"Someone else has removed “{name}”, so nothing was saved.")
    was = _as_opened(typed["category_was"])
    edits = {part: value for part, value in rule.items() if value != was[part]}
    if clashes := [PARTS[part] for part, value in edits.items() if current[part] not in (was[part], value)]:
        text = f"Someone else has changed {' and '.join(clashes)}, so nothing was saved."
        raise WrongState("conflict", f"{text} Press Edit to start from “{name}” as it is now.")
    return {"categories": {name: edits}}


def _as_opened(text: str) -> Json:
    try:
        return Category.model_validate_json(text).as_json()
    except ValidationError:
        raise WrongState("conflict", "That form was out of date, so nothing was saved. Press Edit again.") from None


def _cap(typed: Mapping[str, str]) -> Json | None:
    most, length = whole_number(typed["cap_max"]), whole_number(typed["cap_length"])
    seconds = length * UNITS.get(typed["cap_unit"], 0) if isinstance(length, int) else 0
    return None if most is None else {"max": most, "per_seconds": seconds}


def _quiet_hours(typed: Mapping[str, str]) -> Json | None:
    hours = {"from": typed["quiet_from"], "to": typed["quiet_to"]}
    return hours if any(hours.values()) else None


def _errors(name: str, cap: Json | None, quiet: Json | None) -> Iterator[FieldError]:
    if not CATEGORY_NAME.fullmatch(name):
        yield FieldError("category_name", "Use up to 64 letters from a to z, digits and dashes")
    if cap and not (isinstance(cap["max"], int) and 1 <= cap["max"] <= MAX_CAP):
        yield FieldError("cap_max", f"Give a whole number from 1 to {MAX_CAP}")
    if cap and not 1 <= cap["per_seconds"] <= LONGEST_CAP_SECONDS:
        yield FieldError("cap_length", f"Give a whole number, for up to {duration(LONGEST_CAP_SECONDS)}")
    if quiet:
        try:
            QuietHoursInput.model_validate(quiet)
        except ValidationError:
            yield FieldError("quiet_to", "Quiet hours need a start and a different end, such as 21:00 and 08:00")
