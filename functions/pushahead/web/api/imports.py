"""The routes that add or update many devices or users, from JSON or a file."""

from typing import Annotated

from flask import Response
from pydantic import Field

from pushahead.people.device_input import DeviceBatch
from pushahead.people.files.device_columns import OtherColumns
from pushahead.people.files.devices import read_devices
from pushahead.people.files.users import read_users
from pushahead.people.registry.batches import warnings_about
from pushahead.people.registry.register import register
from pushahead.people.registry.user_batches import update_users
from pushahead.people.users import UserBatch
from pushahead.web.api.files import FILE_TYPES, FileOptions, Loaded, placing, reported, the_file
from pushahead.web.routing import AnyCase, Routes, answer, caller, cloud, idempotency_key

routes = Routes("imports")
DEVICES = {"application/json": DeviceBatch, **FILE_TYPES}
USERS = {"application/json": UserBatch, **FILE_TYPES}


class DeviceFile(FileOptions, frozen=True):
    other_columns: Annotated[OtherColumns, AnyCase] = Field("refuse", description="What to do with unknown columns.")


@routes.on(
    "POST",
    "/v1/devices",
    "register",
    query=DeviceFile,
    body=DEVICES,
    answers={200: Loaded},
    headers=("Idempotency-Key",),
)
def register_devices(query: DeviceFile) -> Response:
    """Add or update devices, from JSON, a file or another service's export."""
    reading = read_devices(**the_file(), columns=query.columns, other_columns=query.other_columns)
    entries = reading.entries()
    updates, place = [entry.value for entry in entries], placing(reading, entries, "devices")
    done = register(updates, cloud(), key=idempotency_key(), by=caller(), place=place, dry_run=query.dry_run)
    return answer(reported(done, reading, warnings_about(updates, place)))


@routes.on("POST", "/v1/users", "write", query=FileOptions, body=USERS, answers={200: Loaded})
def update_many_users(query: FileOptions) -> Response:
    """Add or update users, from JSON or a file."""
    reading = read_users(**the_file(), columns=query.columns)
    entries = reading.entries()
    updates, place = [entry.value for entry in entries], placing(reading, entries, "users")
    done = update_users(updates, cloud(), by=caller(), place=place, dry_run=query.dry_run)
    return answer(reported(done, reading, warnings_about(updates, place)))
