"""The routes for the device registry."""

from typing import Annotated

from flask import Response
from pydantic import Field, StrictBool

from pushahead.people.device_input import Address, DeviceBatch, DeviceId, OtherColumns, UserId
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.erasure import requests
from pushahead.people.registry.batches import warnings_about
from pushahead.people.registry.choices import Choice, choose_for_address, choose_for_device
from pushahead.people.registry.finding import find_device, is_at
from pushahead.people.registry.register import register
from pushahead.people.views import DeviceView, Erased
from pushahead.values.cursors import Page
from pushahead.values.errors import Invalid, NotFound
from pushahead.values.inputs import Input, checked
from pushahead.values.stored import Value
from pushahead.web.api.files import FILE_TYPES, FileOptions, Loaded, placing, reported, the_file
from pushahead.web.routing import AnyCase, Paging, Routes, answer, caller, cloud, idempotency_key, json_body

routes = Routes("devices")


class OneDevice(Input, frozen=True):
    address: Address | None = None
    device_id: DeviceId | None = None

    def require_a_name(self) -> None:
        if not (self.address or self.device_id):
            raise Invalid("address", "is required, unless device_id is given", "required")


class DeviceChoice(Input, frozen=True):
    opted_out: StrictBool = Field(description="False doesn't lift its user's opt-out, or revive a dead address.")


class DeviceChosen(Value, frozen=True):
    device: DeviceView | None = Field(description="Null for an address that no device has. The choice still holds.")


class DeviceFilter(Paging, OneDevice, frozen=True):
    user_id: UserId | None = None
    dead: bool | None = None

    def admits(self, device: Device) -> bool:
        return (
            is_at(device, self.address) and self.user_id in (None, device.user_id) and self.dead in (None, device.dead)
        )


class DeviceFile(FileOptions, frozen=True):
    other_columns: Annotated[OtherColumns, AnyCase] = Field("refuse", description="What to do with unknown columns.")


@routes.on(
    "POST",
    "/v1/devices",
    "register",
    query=DeviceFile,
    body={"application/json": DeviceBatch, **FILE_TYPES},
    answers={200: Loaded},
    headers=("Idempotency-Key",),
)
def register_devices(query: DeviceFile) -> Response:
    """Add or update devices, from JSON, a file or another service's export."""
    from pushahead.people.files.devices import read_devices

    reading = read_devices(**the_file(), columns=query.columns, other_columns=query.other_columns)
    entries = reading.entries()
    updates = [entry.value for entry in entries]
    place = placing(reading, entries, "devices")
    done = register(updates, cloud(), key=idempotency_key(), by=caller(), place=place, dry_run=query.dry_run)
    return answer(reported(done, reading, warnings_about(updates, place)))


@routes.on("GET", "/v1/devices", "look_up", query=DeviceFilter, answers={200: Page[DeviceView]})
def list_devices(query: DeviceFilter) -> Response:
    """Look up devices."""
    if query.address or query.device_id:
        one = find_device(cloud(), address=query.address, device_id=query.device_id)
        return answer(Page(items=[DeviceView.of(one)] if one and query.admits(one) else [], next_cursor=None))
    wanted = Devices(cloud().store).listed(user_ids=[query.user_id] if query.user_id else (), dead=query.dead)
    found, cursor = wanted.page(query.limit, query.cursor)
    return answer(Page(items=[DeviceView.of(device) for device in found], next_cursor=cursor))


@routes.on(
    "PATCH",
    "/v1/devices",
    "opt_out",
    query=OneDevice,
    body={"application/json": DeviceChoice},
    answers={200: DeviceChosen},
)
def opt_device(query: OneDevice) -> Response:
    """Opt one device or address out or back in, without registering it or counting it as seen."""
    query.require_a_name()
    yes = not checked(DeviceChoice, json_body()).opted_out
    if device := find_device(cloud(), address=query.address, device_id=query.device_id):
        choose_for_device(device, Choice(yes), cloud(), by=caller())
    elif query.address and not query.device_id:
        choose_for_address(query.address, cloud(), yes=yes, by=caller())
    else:
        raise NotFound("not_found", "There is no such device.")
    device = find_device(cloud(), address=query.address, device_id=query.device_id)
    return answer(DeviceChosen(device=DeviceView.of(device) if device else None))


@routes.on("DELETE", "/v1/devices", "opt_out", query=OneDevice, answers={200: Erased})
def erase_device(query: OneDevice) -> Response:
    """Erase the device that has an address or a device_id, from everything that is stored."""
    query.require_a_name()
    deleted = requests.erase_device(cloud(), by=caller(), address=query.address, device_id=query.device_id)
    return answer(Erased(deleted=deleted))
