"""The registry's rules: what may be said about a device."""

import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from pushahead.people.attributes import AttributesPatch, CategoriesPatch, turned_off
from pushahead.people.lenient import ADDRESS_FIELDS, LenientDeviceInput, read_entries
from pushahead.values.addresses import MAX_ADDRESS_LENGTH, AddressKind, canonical_address, masked
from pushahead.values.errors import Invalid
from pushahead.values.inputs import Input, distinct
from pushahead.values.locales import normalize_locale
from pushahead.values.tables.rows import column_key
from pushahead.values.times import parse_instant
from pushahead.values.zones import zone_name

MAX_DEVICES = 10_000
MAX_TAGS = 100
OtherColumns = Literal["refuse", "attributes", "ignore"]  # What to do with a file's unknown columns.


_PLATFORMS = {
    **dict.fromkeys(["android", "androidos", "アンドロイド"], "android"),
    **dict.fromkeys(["ios", "iphone", "iphoneos", "ipad", "ipados", "ipod", "ipodtouch", "apple"], "ios"),
    **dict.fromkeys(["web", "webpush", "browser", "pwa", "ウェブ", "ブラウザ"], "web"),
}


def _integer_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _platform(value: object) -> str:
    name = None
    if isinstance(value, str):
        # iOS 17.2 and Android 14 are how analytics exports name them.
        name = _PLATFORMS.get(value) or _PLATFORMS.get(column_key(value).rstrip("0123456789"))
    if name is None:
        raise ValueError("must be android, ios or web")
    return name


def _composed(tag: str) -> str:
    # macOS writes が as two code points and web pages have no-break spaces; neither would match the tag as typed.
    return unicodedata.normalize("NFC", tag).replace("\u00a0", " ")


def _discreetly(normalize: Callable[[str], str]) -> AfterValidator:
    """Masks the value in the rule's error message, since a row with a missing cell can put an address here."""

    @lru_cache(maxsize=1024)
    def validate(text: str) -> str:
        try:
            return normalize(text)
        except ValueError as error:
            could_be_address = len(text) >= 22 and "/" not in text and " " not in text
            raise ValueError(str(error).replace(text, masked(text)) if could_be_address else str(error)) from None

    return AfterValidator(validate)


def _instant(value: object) -> datetime:
    if isinstance(value, datetime) and value.tzinfo:  # From a file, whose reader has parsed it.
        return value.astimezone(UTC)
    try:
        return parse_instant(value, "last_seen_at")
    except Invalid:  # Its message quotes the value, which could be an address from the wrong cell.
        raise ValueError("must be a date, or a time with its offset, such as 2027-03-01T11:00:00+09:00") from None


def _text(max_length: int) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=max_length)


Address = Annotated[str, _text(MAX_ADDRESS_LENGTH)]
UserId = Annotated[str, _text(256), BeforeValidator(_integer_as_text)]
DeviceId = Annotated[str, _text(256), BeforeValidator(_integer_as_text)]
Instant = Annotated[datetime, BeforeValidator(_instant)]
Platform = Annotated[Literal["android", "ios", "web"], BeforeValidator(_platform)]
Locale = Annotated[str, _text(100), _discreetly(normalize_locale)]
TimeZone = Annotated[str, _text(100), _discreetly(zone_name)]
Tag = Annotated[str, _text(100), BeforeValidator(_integer_as_text), AfterValidator(_composed)]
Tags = Annotated[tuple[Tag, ...], distinct(MAX_TAGS, "tags")]


class DeviceUpdate(LenientDeviceInput, frozen=True, hide_input_in_errors=True):
    """A device to add or update. A field left out keeps its stored value, and null clears it."""

    token: Address | None = Field(default=None, description="An FCM token. Give one of token, fid and apns_token.")
    fid: Address | None = Field(default=None, description="A Firebase installation id.")
    apns_token: Address | None = Field(default=None, description="A device token for sending straight to APNs.")
    user_id: UserId | None = Field(default=None, description="Your id for the device's owner. Integers become text.")
    platform: Platform | None = None
    locale: Locale | None = Field(default=None, description="A language tag, such as ja, ja-JP or ja_JP.")
    time_zone: TimeZone | None = Field(default=None, description="An IANA name, such as Asia/Tokyo, or +09:00.")
    tags: Tags | None = Field(default=None, description="Up to 100, replacing the stored ones. Case matters.")
    opted_out: bool | None = Field(default=None, description="Null counts as left out.")
    device_id: DeviceId | None = Field(
        default=None, description="The app's lasting id for the installation. With a new address, it moves the device."
    )
    attributes: AttributesPatch | None = None
    categories: CategoriesPatch | None = Field(default=None, description="Null counts as left out.")
    last_seen_at: Instant | None = Field(default=None, description="Now, if it is left out.")
    if_user_id: UserId | None = Field(default=None, description="Skips the entry unless the device has this user.")
    imported: bool | None = Field(
        default=None, description="It may be out of date, so it undoes no opt-out, sign-in or sign-out."
    )

    _only_if_registered: ClassVar[bool] = False

    @property
    def only_if_registered(self) -> bool:
        return self._only_if_registered

    def by_address(self) -> list["DeviceUpdate"]:
        """Itself, unless it is an opt-out with several addresses: then the opt-out alone, for each of its names."""
        if self.several_addresses:
            return self._for_each_name()
        if not self.has_opt_out:
            return [self]
        # An APNs token in the wrong field is stored as it was spelt, which a push to that token wouldn't find.
        token = canonical_address("apns_token", self.address)
        return [self] if token == self.address else [self, self._opt_out(apns_token=token, imported=self.imported)]

    def _for_each_name(self) -> list["DeviceUpdate"]:
        updates = [self._opt_out(**{kind: address}) for kind, address in self.several_addresses.items()]
        if self.device_id:
            updates.append(self._opt_out(device_id=self.device_id))
        for update in updates:
            # Registered under both addresses, a phone that has not opted out would get every other push twice.
            update._note(_only_if_registered=not (self.opted_out and update.address))
        updates[0].warn(*self.warnings)
        return updates

    def _opt_out(self, **fields: Any) -> "DeviceUpdate":
        off = turned_off(self.categories)
        return DeviceUpdate(opted_out=self.opted_out or None, categories=off, if_user_id=self.if_user_id, **fields)

    @property
    def kind(self) -> AddressKind:
        if self.token:
            return "token"
        return "fid" if self.fid else "apns_token"

    @property
    def address(self) -> str:
        return self.token or self.fid or self.apns_token or ""

    @property
    def can_fail(self) -> bool:
        """Whether what is stored could make it wrong."""
        return bool(self.attributes or self.categories or not self.address)

    def changes_user(self, user_id: str | None) -> bool:
        """Whether it would give a device that has this user another, or none."""
        return "user_id" in self.model_fields_set and self.user_id != user_id

    def changes(self) -> dict[str, Any]:
        """The fields to store. Cleared tags are an empty list, and any other cleared field is None."""
        changes = self.model_dump(mode="json", exclude_unset=True, exclude=set[str](ADDRESS_FIELDS))
        if "tags" in changes:
            changes["tags"] = list(self.tags or ())
        # A client that serialises its unset fields must not opt anyone back in.
        for name in ("opted_out", "categories", "device_id", "last_seen_at", "if_user_id"):
            if getattr(self, name) is None:
                changes.pop(name, None)
        changes.pop("imported", None)
        return changes


class DeviceBatch(Input, frozen=True, hide_input_in_errors=True):
    devices: list[DeviceUpdate] = Field(min_length=1, max_length=MAX_DEVICES)


def read_devices_json(body: object) -> list[DeviceUpdate]:
    updates = read_entries(body, "devices", DeviceUpdate, MAX_DEVICES, example='{"token": "…"}')
    # Entries apply in order, but a program that spells one token in two ways doesn't know that they are one.
    spellings = {it.address: it.as_written for it in updates if it.opted_out and it.apns_token}
    for index, update in enumerate(updates):
        if update.address in spellings and spellings[update.address] != update.as_written:
            updates[index] = update.model_copy(update={"opted_out": True})
    return updates


def could_be_user_id(text: str) -> bool:
    try:
        return bool(TypeAdapter(UserId).validate_python(text) == text)
    except ValidationError:
        return False
