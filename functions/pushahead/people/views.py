"""What the API shows of devices and users."""

from datetime import datetime
from typing import Self

from pydantic import Field

from pushahead.people.devices import Device
from pushahead.values.errors import ApiWarning, Json
from pushahead.values.stored import Value


class DeviceView(Value, frozen=True):
    token: str | None = None
    fid: str | None = None
    apns_token: str | None = None
    user_id: str | None
    platform: str | None
    locale: str | None
    time_zone: str | None
    tags: tuple[str, ...]
    opted_out: bool = Field(description="It gets no push, by its own choice or its user's.")
    user_opted_out: bool = Field(description="Its user has opted out, or had when they signed out of it.")
    dead: bool
    registered_at: datetime
    device_id: str | None
    attributes: Json = Field(description="Its own. Its user's are on the user.")
    categories: dict[str, bool] = Field(description="Its own choices. Its user's are on the user.")
    last_seen_at: datetime

    @classmethod
    def of(cls, device: Device) -> Self:
        derived = {"last_seen_at": device.seen_at, "opted_out": device.said_no}
        return cls.model_validate(dict(device) | {device.kind: device.id} | derived)


class Registered(Value, frozen=True):
    count: int = Field(description="How many were stored.")
    created: int
    updated: int
    skipped: int = Field(default=0, exclude_if=lambda count: not count, description="Not stored. Absent if none.")
    outdated: int = Field(
        default=0,
        exclude_if=lambda count: not count,
        description="Imported entries that would have undone a no, a sign-in, a sign-out, a move or an erasure.",
    )


class WaitingPush(Value, frozen=True):
    trigger: str
    key: str | None
    due_at: datetime


class UserView(Value, frozen=True):
    user_id: str
    opted_out: bool
    attributes: Json
    categories: dict[str, bool]
    devices: list[DeviceView]
    waiting: list[WaitingPush] = Field(description="What triggers have waiting for them, soonest first.")
    warnings: list[ApiWarning] = Field(
        default_factory=list, exclude_if=lambda it: not it, description="What a change left out. Absent if nothing."
    )


class Erased(Value, frozen=True):
    deleted: int = Field(description="How many devices were erased.")
