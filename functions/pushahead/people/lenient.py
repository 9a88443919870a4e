"""What is said about a device or a user is taken even if part of it is odd, since refusing it could lose an opt-out."""

from typing import Any, Self, cast, get_args

from pydantic import ModelWrapValidatorHandler, PrivateAttr, ValidationError, model_validator

from pushahead.people.attributes import turned_off
from pushahead.values.addresses import AddressKind, address_warning, canonical_address
from pushahead.values.errors import FieldError, Json
from pushahead.values.inputs import MAX_FIELDS, Input, faults_of
from pushahead.values.locales import language_warning
from pushahead.values.placeholders import is_placeholder
from pushahead.values.tables.address_cells import shown
from pushahead.values.warnings import ValueWarning
from pushahead.values.zones import zone_warning

ADDRESS_FIELDS: tuple[AddressKind, ...] = get_args(AddressKind)
# Phones report these by themselves, so a caller can't mend them.
_REPORTED = frozenset({"platform", "locale", "time_zone"})
_MAY_BE_PLACEHOLDERS = ("user_id", "device_id", "platform", "locale", "time_zone")
_REFUSAL_FIELDS = frozenset({*ADDRESS_FIELDS, "device_id", "opted_out", "categories"})
ONE_ADDRESS = "needs exactly one of token, fid and apns_token"
_SEVERAL = f"came with another address, but an entry {ONE_ADDRESS}. We took the refusal, and moved no device."


def placeholder_warning(field: str) -> ValueWarning:
    return ValueWarning(
        "placeholder", field, 'stands for a missing value, like "undefined" or "null", so it was left out.'
    )


def left_out_warning(field: str, fault: str) -> ValueWarning:
    return ValueWarning("value_left_out", field, f"{fault.rstrip('.')}. It was left out.")


class LenientInput(Input, frozen=True, hide_input_in_errors=True):
    """An entry, with what its sender should be told about it."""

    _warnings: tuple[ValueWarning, ...] = PrivateAttr(())
    _beside_opt_out: bool = PrivateAttr(False)

    @property
    def warnings(self) -> tuple[ValueWarning, ...]:
        return self._warnings

    def warn(self, *remarks: ValueWarning | None) -> None:
        if new := [remark for remark in remarks if remark and remark not in self._warnings]:
            self._warnings = (*self._warnings, *new)

    @classmethod
    def unusable(cls, fault: FieldError) -> Self:
        """Stands in for a faulty entry of a batch that must not be refused."""
        facts = cast(Self, cls.model_construct())
        what = f"{fault.field}: {fault.message.rstrip('.')}."
        facts.warn(ValueWarning("entry_left_out", "", f"was left out, so that the opt-outs could be saved. {what}"))
        return facts

    @property
    def is_unusable(self) -> bool:
        return any(remark.code == "entry_left_out" for remark in self._warnings)

    @property
    def has_opt_out(self) -> bool:
        """Whether it opts out, or turns a category off."""
        return bool(getattr(self, "opted_out", None) or turned_off(getattr(self, "categories", None)))

    @property
    def must_not_fail(self) -> bool:
        return self._beside_opt_out or self.has_opt_out

    def mark_beside_opt_out(self) -> None:
        """Its batch has an opt-out, which a fault in this entry would take down with it."""
        self._beside_opt_out = True


class LenientUserInput(LenientInput, frozen=True, hide_input_in_errors=True):
    """An odd field is left out if the entry says no. So is an entry whose user id is a placeholder."""

    @property
    def left_out(self) -> str | None:
        if self.is_unusable:
            return "invalid"
        return "placeholder" if is_placeholder(getattr(self, "user_id", "")) else None

    @model_validator(mode="wrap")
    @classmethod
    def _forgiving(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            facts = check(data)
        except ValidationError as error:
            odd = _odd_fields(error)
            says_whose = {"if_user_id", *cls.model_fields.keys() & {"user_id"}}
            if odd.keys() & {"", "opted_out", *says_whose}:
                raise
            if not (data.get("opted_out") or turned_off(data.get("categories"))):
                raise
            facts = check(_without(data, odd))
            facts.warn(*odd.values())
        facts.warn(placeholder_warning("user_id") if facts.left_out else None)
        return facts


class LenientDeviceInput(LenientInput, frozen=True, hide_input_in_errors=True):
    """A placeholder, or an odd platform, locale or zone, is left out. So is any other odd field beside a refusal."""

    _as_written: str = PrivateAttr("")
    _several_addresses: dict[AddressKind, str] = PrivateAttr({})

    @property
    def as_written(self) -> str:
        """The APNs token, if it came in another spelling than the canonical one."""
        return self._as_written

    @property
    def several_addresses(self) -> dict[AddressKind, str]:
        """Its addresses, if it is a refusal that gave more than one."""
        return self._several_addresses

    @property
    def lost_its_address(self) -> bool:
        return not self._addresses() and any(remark.field in ADDRESS_FIELDS for remark in self._warnings)

    @property
    def left_out(self) -> str | None:
        """Why the whole entry is to be passed over, if it is."""
        if self.is_unusable:
            return "invalid"
        return "placeholder" if self.lost_its_address and not getattr(self, "device_id", None) else None

    def _addresses(self) -> int:
        return sum(getattr(self, kind) is not None for kind in ADDRESS_FIELDS)

    def _names_a_device(self) -> bool:
        return bool(self._addresses() or getattr(self, "device_id", None))

    @model_validator(mode="wrap")
    @classmethod
    def _forgiving(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict) or len(data) > MAX_FIELDS:
            return check(data)
        given, remarks = _without_placeholders(data)
        try:
            facts = check(given)
        except ValidationError as error:
            odd = _odd_fields(error)
            if "" in odd or "opted_out" in odd:
                raise
            try:
                facts = check(_without(given, odd))
            except ValidationError:
                raise error from None
            if odd.keys() - _REPORTED and not (facts.has_opt_out and facts._names_a_device()):
                # Only what the caller must mend is named.
                check({name: value for name, value in given.items() if name not in _REPORTED & odd.keys()})
            remarks += odd.values()
        if facts._addresses() > 1 and facts.has_opt_out:
            several = {kind: address for kind in ADDRESS_FIELDS if (address := getattr(facts, kind))}
            facts = facts.model_copy(update=dict.fromkeys(ADDRESS_FIELDS))
            facts._several_addresses = several
            remarks.append(ValueWarning("several_addresses", next(iter(several)), _SEVERAL))
        locale = getattr(facts, "locale", None)
        facts.warn(*remarks, zone_warning(getattr(facts, "time_zone", None)), locale and language_warning(locale))
        if given.get("apns_token") not in (None, data.get("apns_token")):
            facts._as_written = data["apns_token"].strip()
        if facts._addresses() > 1 or not (facts._names_a_device() or facts.lost_its_address):
            raise ValueError(ONE_ADDRESS)
        return facts


def _without_placeholders(data: Json) -> tuple[Json, list[ValueWarning]]:
    given, remarks = dict(data), []
    for kind in ADDRESS_FIELDS:
        if isinstance(address := given.get(kind), str):
            given[kind] = canonical_address(kind, address)
            if remark := address_warning(kind, given[kind].strip()):
                remarks.append(remark)
                if remark.code == "placeholder":
                    del given[kind]
    for name in _MAY_BE_PLACEHOLDERS:
        if isinstance(value := given.get(name), str) and is_placeholder(value):
            remarks.append(placeholder_warning(name))
            del given[name]
    return given, remarks


def _odd_fields(error: ValidationError) -> dict[str, ValueWarning]:
    """By the caller's own key. The empty one is the entry as a whole."""
    details = error.errors(include_url=False, include_input=False)
    keys = (str(detail["loc"][0]) if detail["loc"] else "" for detail in details)
    faults = faults_of(error, show_key=shown)
    return {key: left_out_warning(shown(key), fault.message) for key, fault in zip(keys, faults, strict=False)}


def _without(given: Json, odd: dict[str, ValueWarning]) -> Json:
    kept = {name: value for name, value in given.items() if name not in odd}
    if "if_user_id" in odd:  # Only a refusal is safe to apply whoever has the device.
        kept = {name: value for name, value in kept.items() if name in _REFUSAL_FIELDS and value is not False}
    if odd.keys() & {"categories", "if_user_id"}:
        kept["categories"] = turned_off(given.get("categories"))
    return kept
