"""What a caller writes to change the settings."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StringConstraints, field_validator

from pushahead.project.settings import Settings, StoredSettings
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import Input, PerSecond, WholeNumber, checked, distinct, merge_patch, without
from pushahead.values.json_values import check_json, empty_as_map, empty_maps_like, excerpt
from pushahead.values.names import Name
from pushahead.values.quiet_hours import QuietHoursInput
from pushahead.values.zones import zone_name

READ_ONLY = frozenset({"warnings", "traffic", "restore"})
PRESET = "recommended"
PRESET_PERCENTS = (1, 5, 10, 25, 50, 75, 100)
MAX_CATEGORIES = 100
MAX_CAP = 100  # A device's send times are stored one by one.
LONGEST_CAP_SECONDS = 7 * 86_400
MAX_PATCH_BYTES = 64 * 1024
# Lower case only, so that no two categories differ by letter case alone.
CATEGORY_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")

CallerName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Seconds = Annotated[WholeNumber, Field(ge=0, le=366 * 86_400)]


class StepInput(Input, frozen=True):
    max_per_second: PerSecond
    ramp_seconds: Seconds = 0
    soak_seconds: Seconds = 0


class RollbackInput(Input, frozen=True):
    p95_ms: Annotated[float, Field(strict=True, gt=0, le=60_000)] = 500
    error_rate: Annotated[float, Field(strict=True, ge=0, le=1)] = 0.01
    for_seconds: Seconds = 3_600


class TrafficPlanInput(Input, frozen=True):
    """Give `steps`, or `"preset": "recommended"` in their place."""

    steps: Annotated[tuple[StepInput, ...], Field(min_length=1, max_length=100)]
    rollback: Annotated[RollbackInput, BeforeValidator(empty_as_map)] = RollbackInput()


class CapInput(Input, frozen=True):
    max: Annotated[
        WholeNumber, Field(ge=1, le=MAX_CAP, description="The most pushes that a device gets in the window.")
    ]
    per_seconds: Annotated[WholeNumber, Field(ge=1, le=LONGEST_CAP_SECONDS, description="The rolling window.")]


class CategoryInput(Input, frozen=True):
    default: StrictBool = Field(True, description="Whether it is on for those who have not chosen.")
    cap: CapInput | None = None
    quiet_hours: QuietHoursInput | None = Field(None, description="They apply to its pushes, as well as their own.")


class ApprovalInput(Input, frozen=True):
    over: Annotated[WholeNumber, Field(ge=0, le=10**10)] = Field(
        description="A push that may reach more devices than this waits for a second person."
    )
    exempt: Annotated[tuple[CallerName, ...], distinct(100, "names")] = Field(
        (), alias="except", description='Keys, and hooks as "hook:news", whose pushes need no approval.'
    )


class SettingsPatch(Input, frozen=True):
    """A merge patch: what is left out stays as it is, and null restores a default."""

    max_per_second: PerSecond = Field(9_000, description="The budget that all bulk sends share.")
    ramp_seconds: Annotated[WholeNumber, Field(ge=0, le=86_400)] = Field(60, description="From idle to the budget.")
    max_workers: Annotated[WholeNumber, Field(ge=1, le=64)] = 8
    max_in_flight: Annotated[WholeNumber, Field(ge=1, le=1_000)] = Field(500, description="Open requests a worker.")
    avoid_peaks: StrictBool = False
    paused: StrictBool = Field(False, description="Stops all sending.")
    retention_days: Annotated[WholeNumber, Field(ge=1, le=3_660)] = 90
    traffic_plan: TrafficPlanInput | None = None
    time_zone: Annotated[str, AfterValidator(zone_name)] | None = Field(
        None, description="The zone for devices that have none, when the booking gives none."
    )
    require_category: StrictBool = Field(False, description="Refuses a booking with no category, except to a topic.")
    approval: ApprovalInput | None = None
    categories: dict[str, CategoryInput] = Field(default_factory=dict, description="What people can turn off, by name.")
    app_attributes: Annotated[tuple[Name, ...], distinct(100, "names")] = Field(
        (), description="The attributes that an app may set on its own device."
    )
    require_app_check: StrictBool | None = Field(None, description="Null: true when deployed, false in local mode.")
    allows_empty_message: StrictBool = Field(False, description="Send Gaurun's entries that have no message.")

    @field_validator("categories", mode="before")
    @classmethod
    def _few_and_well_named(cls, categories: Any) -> Any:
        if isinstance(categories, dict):
            if len(categories) > MAX_CATEGORIES:
                raise ValueError(f"has {len(categories):,} names, and the most is {MAX_CATEGORIES}")
            for name in categories:
                if not CATEGORY_NAME.fullmatch(name):
                    rule = 'up to 64 lower-case letters, digits, "_", "." and "-", starting with a letter or a digit'
                    raise ValueError(f'has the name "{excerpt(name)}", but a name is {rule}')
            return {name: empty_as_map(category) for name, category in categories.items()}
        return empty_as_map(categories)


def patched(stored: StoredSettings, patch: Json, *, now: datetime) -> StoredSettings:
    """Only what the patch names is checked, so nothing that is stored can get in the way of an emergency stop."""
    if unknown := sorted(patch.keys() - READ_ONLY - SettingsPatch.model_fields.keys()):
        raise Invalid(unknown[0][:100], "is not a known field")
    patch, current = without(patch, READ_ONLY), stored.values.as_json()
    patch = empty_maps_like(current, patch)
    for name, value in patch.items():
        check_json(value, name, max_bytes=MAX_PATCH_BYTES)
    merged = merge_patch({name: current[name] for name in patch}, patch)
    plan = merged.get("traffic_plan")
    if isinstance(plan, dict) and "preset" in plan:
        if plan.pop("preset") != PRESET or "steps" in patch["traffic_plan"]:
            raise Invalid("traffic_plan.preset", f'must be "{PRESET}", with no steps beside it')
        cap = checked(SettingsPatch, merged | {"traffic_plan": None}).max_per_second
        plan["steps"] = preset_steps(cap if "max_per_second" in patch else stored.values.max_per_second)
    given = Settings.model_validate(checked(SettingsPatch, merged).model_dump())
    values = stored.values.but(**{name: getattr(given, name) for name in patch})
    old, new = ((it["traffic_plan"] or {}).get("steps") for it in (current, values.as_json()))
    return stored.changed_to(values, now).but(plan_set_at=stored.plan_set_at if old == new else now.timestamp())


def preset_steps(max_per_second: int) -> list[Json]:
    return [
        {"max_per_second": max(1, max_per_second * percent // 100), "ramp_seconds": 3_600, "soak_seconds": 86_400}
        for percent in PRESET_PERCENTS
    ]
