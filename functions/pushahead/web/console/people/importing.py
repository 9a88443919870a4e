"""Importing devices from a file."""

import io
from functools import partial

from flask import Response

from pushahead.people.device_input import DeviceUpdate, OtherColumns
from pushahead.people.files.devices import read_devices
from pushahead.people.registry.batches import warnings_about
from pushahead.people.registry.register import register
from pushahead.web.api.files import placing
from pushahead.web.console.pages import link, page
from pushahead.web.console.uploads.columns import ADDRESSES, CONSENT
from pushahead.web.console.uploads.form import ROWS_SHOWN, File, FileChoices, Review, take_file
from pushahead.web.routing import caller, cloud

MEANINGS = {
    **ADDRESSES,
    **CONSENT,
    "user_id": "User id",
    "device_id": "Device id",
    "platform": "Platform",
    "locale": "Language",
    "time_zone": "Time zone",
    "tags": "Tags",
    "last_seen_at": "Last seen",
    "attribute": "An attribute",
    "attributes": "Attributes, as JSON",
    "ignore": "Not used",
}


class Choices(FileChoices, frozen=True):
    other_columns: OtherColumns = "refuse"


@page("GET POST", "/people/import", "feed", checks_own_form=True)
def import_devices() -> Response:
    return take_file("people/import.html", Choices, _review, MEANINGS)


def _review(file: File, choices: Choices) -> Review:
    stream = io.BytesIO(file.content)
    reading = read_devices(
        stream, charset=choices.charset, columns=choices.columns, other_columns=choices.other_columns, limited=True
    )
    entries = reading.entries()
    # Here even the API's own JSON is a file, and so may be out of date.
    updates = [entry.value.model_copy(update={"imported": True}) for entry in entries]
    place = placing(reading, entries, "devices")
    store = partial(register, updates, cloud(), by=caller(), place=place)

    def save(key: str) -> str:
        store(key=key)
        return link("people", done="imported")

    dry_run = store(key=None, dry_run=True)
    reading.note_skipped(dry_run.skipped)
    opted_out = len({update.address or update.device_id for update in updates if update.opted_out})
    rows = [_row(update) for update in updates[:ROWS_SHOWN]]
    return Review(
        count=dry_run.count or dry_run.outdated,  # A row for an erased address is skipped, but its no is kept.
        figures={"New devices": dry_run.created, "Updated": dry_run.updated, "Opted out": opted_out}
        | {label: n for label, n in (("Skipped", dry_run.skipped), ("Out of date", dry_run.outdated)) if n},
        first_rows=[{name: cell for name, cell in row.items() if any(it[name] for it in rows)} for row in rows],
        reading=reading,
        warnings=warnings_about(updates, place),
        save=save,
    )


def _row(update: DeviceUpdate) -> dict[str, str]:
    cells = {
        "Address": update.address,
        "Device id": update.device_id,
        "User": update.user_id,
        "Opted out": update.opted_out and "Yes",
        "Platform": update.platform,
        "Language": update.locale,
        "Time zone": update.time_zone,
        "Tags": ", ".join(update.tags or ()),
        "Categories off": ", ".join(name for name, on in (update.categories or {}).items() if on is False),
        "Attributes": ", ".join(f"{name}: {value}" for name, value in (update.attributes or {}).items()),
    }
    return {heading: cell or "" for heading, cell in cells.items()}
