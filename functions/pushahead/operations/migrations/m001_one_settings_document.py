"""Format 2 kept some settings in `system/options`. They are now in `system/settings` with the rest.

It needs no job, since noting that a migration has finished saves the settings. The old document is left for the
previous release's gateway, which would otherwise use the defaults until it is replaced.
"""

from pydantic import Field

from pushahead.cloud.records import Record
from pushahead.cloud.store import Conversion, Store
from pushahead.operations.migrations.migration import Migration
from pushahead.project.settings import StoredSettings
from pushahead.values.errors import Json


class Options(Record, frozen=True):
    collection = "system"

    values: Json
    removed: Json = Field(default_factory=dict)
    turned_off_at: Json = Field(default_factory=dict)


def _add_options(settings: Json, store: Store) -> None:
    """The options were only ever saved together with the settings, so there are none without them."""
    if options := store.get(Options, "options"):
        settings["values"] |= options.values
        settings.update(removed=options.removed, turned_off_at=options.turned_off_at)


MIGRATION = Migration(number=1, conversions=[Conversion(StoredSettings, 3, _add_options)])
