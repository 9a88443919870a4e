"""The routes that erase a user or a device."""

from flask import Response
from pydantic import Field

from pushahead.people.erasure import requests
from pushahead.people.views import Erased
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Input
from pushahead.web.api.devices import OneDevice
from pushahead.web.api.users import checked_user_id
from pushahead.web.routing import Routes, answer, caller, cloud

routes = Routes("erasure")


class Extent(Input, frozen=True):
    everything: bool = Field(True, description="False leaves them in pushes, results, uploads and schedules.")


@routes.on("DELETE", "/v1/users/<text:id>", "write", query=Extent, answers={200: Erased})
def erase_user(id: str, query: Extent) -> Response:
    """Erase a user and their devices, from everything that is stored."""
    deleted = requests.erase_user(checked_user_id(id), cloud(), by=caller(), everything=query.everything)
    return answer(Erased(deleted=deleted))


@routes.on("DELETE", "/v1/devices", "write", query=OneDevice, answers={200: Erased})
def erase_device(query: OneDevice) -> Response:
    """Erase the device that has an address or a device_id, from everything that is stored."""
    if not (query.address or query.device_id):
        raise Invalid("address", "is required, unless device_id is given", "required")
    deleted = requests.erase_device(cloud(), by=caller(), address=query.address, device_id=query.device_id)
    return answer(Erased(deleted=deleted))
