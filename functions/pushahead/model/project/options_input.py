"""What a caller writes to change the options."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StrictBool, StrictInt, field_validator

from pushahead.model.project.options import Options, StoredOptions
from pushahead.model.project.settings_input import SettingsInput
from pushahead.values.errors import Json
from pushahead.values.inputs import Input, checked, distinct, merge_patch
from pushahead.values.json_values import check_json, empty_as_map, empty_maps_like, excerpt
from pushahead.values.names import Name

MAX_CATEGORIES = 100
MAX_CAP = 100  # A device's send times are stored one by one.
LONGEST_CAP_SECONDS = 7 * 86_400
MAX_PATCH_BYTES = 64 * 1024
# Lower case only, so that no two categories differ by letter case alone.
CATEGORY_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,63}")


class CapInput(Input, frozen=True):
    max: Annotated[StrictInt, Field(ge=1, le=MAX_CAP, description="The most pushes that a device gets in the window.")]
    per_seconds: Annotated[StrictInt, Field(ge=1, le=LONGEST_CAP_SECONDS, description="The rolling window.")]


class CategoryInput(Input, frozen=True):
    default: StrictBool = Field(True, description="Whether it is on for those who have not chosen.")
    cap: CapInput | None = None


class OptionsInput(Input, frozen=True):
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


class SettingsPatch(OptionsInput, SettingsInput, frozen=True):
    """A merge patch: what is left out stays as it is, and null restores a default."""


def patched_options(stored: StoredOptions, patch: Json, *, now: datetime) -> StoredOptions:
    current = stored.values.known()
    patch = empty_maps_like(current, patch)
    for name, value in patch.items():
        check_json(value, name, max_bytes=MAX_PATCH_BYTES)
    merged = merge_patch({name: current[name] for name in patch}, patch)
    given, old = Options.model_validate(checked(OptionsInput, merged).model_dump()), stored.values
    given = given.but(
        categories={name: it.replacing(old.categories.get(name)) for name, it in given.categories.items()}
    )
    return stored.changed_to(old.but(**{name: getattr(given, name) for name in patch}), now)
