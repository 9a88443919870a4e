"""The Python client for Pushahead's API. Only the names listed here are public."""

from pushahead.client._client import Client
from pushahead.client._errors import FieldError, PushaheadError
from pushahead.client._shapes import (
    Audience,
    Change,
    Device,
    Diagnosis,
    Hook,
    HookDelivery,
    HookTest,
    Preview,
    Registered,
    Reservation,
    Result,
    Schedule,
    Synced,
    Uploaded,
    User,
)

__all__ = [
    "Audience",
    "Change",
    "Client",
    "Device",
    "Diagnosis",
    "FieldError",
    "Hook",
    "HookDelivery",
    "HookTest",
    "Preview",
    "PushaheadError",
    "Registered",
    "Reservation",
    "Result",
    "Schedule",
    "Synced",
    "Uploaded",
    "User",
]
