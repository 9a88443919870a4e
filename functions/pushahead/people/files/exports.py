"""The exports of other services, each as a table of its columns and values.

Names are compared without case or punctuation. A column that an export's entry doesn't mention is not stored.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from pushahead.people.files.columns import Columns
from pushahead.people.lenient import ADDRESS_FIELDS
from pushahead.values.addresses import AddressKind
from pushahead.values.tables.rows import Row, Table, column_key
from pushahead.values.tables.sources import Source


class Channel(NamedTuple):
    kind: AddressKind | Literal["by_shape"]  # An Apple device may have registered through Firebase or with Apple.
    platform: str | None = None


ANDROID = Channel("token", "android")
IOS = Channel("by_shape", "ios")
FCM = Channel("token")
APNS = Channel("apns_token", "ios")
EITHER = Channel("by_shape")


@dataclass(frozen=True, kw_only=True)
class Export:
    name: str
    signatures: tuple[str, ...]  # It is recognised by its address column and all the columns of any one of these.
    address: str
    channel: str = ""  # The column that says what kind of address a row has.
    channels: Mapping[str, Channel]  # By that column's value. Any other is a channel that we can't send to.
    fields: Mapping[str, str]  # Our field for each of its columns. The first that is filled counts.
    attributes: tuple[str, ...] = ()  # Columns that hold a JSON object of attributes, or prefixes of single ones.
    forbidding: Mapping[str, str] = field(default_factory=dict)  # The values that forbid a push, as a pattern.
    opt_outs: tuple[str, ...] = ()  # Columns in which true forbids one. Those in consent_words.py count in every file.


EXPORTS = (
    Export(
        name="OneSignal",
        signatures=("device_type invalid_identifier", "device_type notification_types", "device_type session_count"),
        address="identifier",
        channel="device_type",
        channels={"0": IOS, "1": ANDROID},
        fields={
            "external_user_id": "user_id",
            "external_id": "user_id",
            "language": "locale",
            "timezone_id": "time_zone",
            "timezone": "utc_offset",
            "last_active": "last_seen_at",
        },
        attributes=("tags",),
        # All but a positive number, however a minus is written.
        forbidding={"notification_types": r"(?!\+?[1-9]).+|.+-"},
        opt_outs=("invalid_identifier",),
    ),
    Export(
        name="Amazon Pinpoint",
        signatures=("ChannelType",),
        address="Address",
        channel="ChannelType",
        # Sandbox and VoIP tokens don't take an app's ordinary pushes.
        channels={"gcm": FCM, "fcm": FCM, "apns": APNS},
        fields={
            "User.UserId": "user_id",
            "Demographic.Platform": "platform",
            "Demographic.Locale": "locale",
            "Demographic.Timezone": "time_zone",
            "EffectiveDate": "last_seen_at",
        },
        attributes=("Attributes", "Metrics", "User.UserAttributes"),
        forbidding={"OptOut": "(?!(none|false|0)$).+", "EndpointStatus": "(?!active$).+"},
    ),
    Export(
        name="Parse",
        signatures=(
            "deviceType objectId",
            "deviceType _id installationId",
            "deviceType channels",
            "deviceType pushType",
        ),
        address="deviceToken",
        channel="deviceType",
        channels={"android": ANDROID, "ios": IOS, "fcm": FCM, "gcm": FCM, "web": Channel("token", "web")}
        | dict.fromkeys(["", "osx", "macos", "tvos", "watchos"], EITHER),
        fields={
            "user": "user_id",
            "userId": "user_id",
            "_p_user": "user_pointer",
            "localeIdentifier": "locale",
            "timeZone": "time_zone",
            "channels": "tags",
            "updatedAt": "last_seen_at",
        },
    ),
    Export(
        name="fcm-django",
        signatures=("active date_created type", "active device_id type"),
        address="registration_id",
        channels={"": FCM},
        fields={"user_id": "user_id", "user": "user_id", "type": "platform"},
    ),
    # A table each for FCM, APNs, WNS and Web Push. Only the addresses tell them apart.
    Export(
        name="django-push-notifications",
        signatures=("active date_created", "active application_id", "active cloud_message_type"),
        address="registration_id",
        channel="browser",
        channels={"": EITHER},
        fields={"user_id": "user_id", "user": "user_id"},
    ),
)

_APNS_TOKEN = re.compile(r"[0-9a-fA-F]{64,200}")
# A Web Push or WNS endpoint, a subscription as JSON, an email address or a phone number.
_NOT_FOR_US = re.compile(r"https?://.*|\{\s*\"endpoint.*|[^@\s]+@[^@\s.]+\.[^@\s]+|\+\d[\d ()-]{6,20}", re.DOTALL)
_ADDRESS_KEYS = frozenset(column_key(export.address) for export in EXPORTS)


def is_other_channel(address: str) -> bool:
    # The cheap tests first: this runs for every row.
    return ("@" in address or address.startswith(("http", "{", "+"))) and bool(_NOT_FOR_US.fullmatch(address))


class Layout:
    """Where an export's columns are in one file."""

    def __init__(self, export: Export, positions: dict[str, int]) -> None:
        self.export = export
        self._positions = positions
        self.address = positions[column_key(export.address)]
        self._channel = self.position(export.channel)
        self._channel_of = lru_cache(maxsize=64)(lambda cell: export.channels.get(cell.lower().removesuffix(".0")))

    def position(self, name: str) -> int | None:
        return self._positions.get(column_key(name)) if name else None

    def agrees_with(self, declared: Mapping[int, str], kind: AddressKind) -> bool:
        """Whether the meanings that the caller gave leave the addresses where the export has them."""
        addresses = {at: it for at, it in declared.items() if it in ADDRESS_FIELDS or at == self.address}
        return addresses in ({}, {self.address: kind})

    def channel(self, row: Row) -> Channel | None:
        """With the kind settled. None if we can't send to the row's address."""
        address = row.cell(self.address)
        channel = self._channel_of(row.cell(self._channel))
        if channel is None or is_other_channel(address):
            return None
        if channel.kind != "by_shape":
            return channel
        return APNS if _APNS_TOKEN.fullmatch(address) else Channel("token", channel.platform)


def recognised(header: Row) -> Layout | None:
    positions = {column_key(name): position for position, name in reversed(list(enumerate(header.cells)))}
    for export in EXPORTS:
        for signature in export.signatures:
            if all(column_key(name) in positions for name in (export.address, *signature.split())):
                return Layout(export, positions)
    return None


def export_table(source: Source, columns: Columns) -> Table | None:
    table = source.table(columns.key_test(ADDRESS_FIELDS, lambda name: column_key(name) in _ADDRESS_KEYS))
    return table if table and recognised(table.header) else None


def export_fields(header: Row, layout: Layout) -> dict[int, str]:
    """The field that each of the export's own columns fills, by position and in order of preference."""
    export = layout.export
    fields = {at: field for name, field in export.fields.items() if (at := layout.position(name)) is not None}
    attribute = re.compile(rf"(?:{'|'.join(map(re.escape, export.attributes))})(\..+)?", re.IGNORECASE | re.DOTALL)
    for position, name in enumerate(header.cells if export.attributes else ()):
        if found := attribute.fullmatch(name):
            fields[position] = f"attributes{found[1] or ''}"
    return fields
