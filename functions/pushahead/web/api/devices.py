"""The routes for the device registry."""

from flask import Response

from pushahead.people.device_input import Address, DeviceId, UserId
from pushahead.people.device_queries import Devices
from pushahead.people.registry.finding import find_device, is_at
from pushahead.people.views import DeviceView
from pushahead.values.cursors import Page
from pushahead.values.inputs import Input
from pushahead.web.routing import Paging, Routes, answer, cloud

routes = Routes("devices")


class OneDevice(Input, frozen=True):
    address: Address | None = None
    device_id: DeviceId | None = None


class DeviceFilter(Paging, OneDevice, frozen=True):
    user_id: UserId | None = None
    dead: bool | None = None


@routes.on("GET", "/v1/devices", "read", query=DeviceFilter, answers={200: Page[DeviceView]})
def list_devices(query: DeviceFilter) -> Response:
    """Look up devices."""
    if query.address or query.device_id:
        one, cursor = find_device(cloud(), address=query.address, device_id=query.device_id), None
        one = one if one and is_at(one, query.address) else None
        found = [one] if one and query.user_id in (None, one.user_id) and query.dead in (None, one.dead) else []
    else:
        wanted = Devices(cloud().store).listed(user_ids=[query.user_id] if query.user_id else (), dead=query.dead)
        found, cursor = wanted.page(query.limit, query.cursor)
    return answer(Page(items=[DeviceView.of(device) for device in found], next_cursor=cursor))
