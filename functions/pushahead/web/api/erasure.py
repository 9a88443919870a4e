"""The routes that erase a user or a device."""

from flask import Response
from pydantic import Field

from pushahead.cloud.history import record_erasure
from pushahead.people.registry import removal as erasure
from pushahead.people.views import Erased
from pushahead.privacy.erasing import erase_everything
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Input
from pushahead.web.api.devices import OneDevice
from pushahead.web.api.users import checked_user_id
from pushahead.web.routing import Routes, answer, caller, cloud

routes = Routes("erasure")


class Extent(Input, frozen=True):
    everything: bool = Field(False, description="Also erase them from pushes and schedules.")


@routes.on("DELETE", "/v1/users/<text:id>", "write", query=Extent, answers={200: Erased})
def erase_user(id: str, query: Extent) -> Response:
    """Erase a user and their devices."""
    erase = erase_everything if query.everything else erasure.erase_user
    deleted = erase(checked_user_id(id), cloud())
    record_erasure("user_erased", cloud(), by=caller().name, devices=deleted, everything=query.everything)
    return answer(Erased(deleted=deleted))


@routes.on("DELETE", "/v1/devices", "write", query=OneDevice, answers={200: Erased})
def erase_device(query: OneDevice) -> Response:
    """Erase the device that has an address or a device_id."""
    if not (query.address or query.device_id):
        raise Invalid("address", "is required, unless device_id is given", "required")
    if deleted := int(erasure.erase_device(cloud(), address=query.address, device_id=query.device_id)):
        record_erasure("device_erased", cloud(), by=caller().name, devices=deleted)
    return answer(Erased(deleted=deleted))
