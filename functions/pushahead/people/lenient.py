"""Input about a device or a user is taken even if part of it is invalid, since an error could lose an opt-out."""

from collections.abc import Mapping
from itertools import islice
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar, cast, get_args

from pydantic import ModelWrapValidatorHandler, ValidationError, model_validator

from pushahead.people.attributes import turned_off
from pushahead.values.addresses import AddressKind, address_warning, canonical_address
from pushahead.values.errors import MAX_FIELD_ERRORS, FieldError, Invalid, Json
from pushahead.values.inputs import MAX_FIELDS, Input, field_errors_of
from pushahead.values.locales import language_warning
from pushahead.values.placeholders import is_placeholder
from pushahead.values.tables.address_cells import shown
from pushahead.values.warnings import ValueWarning
from pushahead.values.zones import zone_warning

ADDRESS_FIELDS: tuple[AddressKind, ...] = get_args(AddressKind)
_ADDRESSES_OF = attrgetter(*ADDRESS_FIELDS)
# Phones report these by themselves, so a caller can't mend them.
_REPORTED = frozenset({"platform", "locale", "time_zone"})
_MAY_BE_PLACEHOLDERS = ("user_id", "device_id", "platform", "locale", "time_zone")
_OPT_OUT_FIELDS = frozenset({*ADDRESS_FIELDS, "device_id", "opted_out", "categories"})
ONE_ADDRESS = "needs exactly one of token, fid and apns_token"
_SEVERAL = f"came with another address, but an entry {ONE_ADDRESS}. We took the refusal, and moved no device."


def placeholder_warning(field: str) -> ValueWarning:
    return ValueWarning(
        "placeholder", field, 'stands for a missing value, like "undefined" or "null", so it was left out.'
    )


def left_out_warning(field: str, message: str) -> ValueWarning:
    return ValueWarning("value_left_out", field, f"{message.rstrip('.')}. It was left out.")


class LenientInput(Input, frozen=True, hide_input_in_errors=True):
    """An entry, with what its sender should be told about it."""

    _warnings: ClassVar[tuple[ValueWarning, ...]] = ()
    _beside_opt_out: ClassVar[bool] = False

    def _note(self, **facts: object) -> None:
        """Overrides the class's values for this entry and its copies, as a cached property would.

        Few entries need it. Pydantic's private attributes would cost every entry as much as checking it does.
        """
        vars(self).update(facts)

    @property
    def warnings(self) -> tuple[ValueWarning, ...]:
        return self._warnings

    def warn(self, *warnings: ValueWarning | None) -> None:
        if new := [warning for warning in warnings if warning and warning not in self._warnings]:
            self._note(_warnings=(*self._warnings, *new))

    @classmethod
    def invalid(cls, error: FieldError) -> Self:
        """Takes the place of an invalid entry in a batch that must not fail."""
        entry = cast(Self, cls.model_construct())
        what = f"{error.field}: {error.message.rstrip('.')}."
        entry.warn(ValueWarning("entry_left_out", "", f"was left out, so that the opt-outs could be saved. {what}"))
        return entry

    @property
    def is_invalid(self) -> bool:
        return "entry_left_out" in [warning.code for warning in self._warnings]

    @property
    def has_opt_out(self) -> bool:
        """Whether it opts out, or turns a category off."""
        fields = vars(self)
        return bool(fields.get("opted_out") or turned_off(fields.get("categories")))

    @property
    def must_not_fail(self) -> bool:
        return self._beside_opt_out or self.has_opt_out

    def mark_beside_opt_out(self) -> None:
        """Its batch has an opt-out, which an error in this entry would take down with it."""
        self._note(_beside_opt_out=True)


class LenientUserInput(LenientInput, frozen=True, hide_input_in_errors=True):
    """An invalid field is left out if the entry opts out. So is an entry whose user id is a placeholder."""

    @property
    def left_out(self) -> str | None:
        if self.is_invalid:
            return "invalid"
        return "placeholder" if is_placeholder(getattr(self, "user_id", "")) else None

    @model_validator(mode="wrap")
    @classmethod
    def _leniently(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            entry = check(data)
        except ValidationError as error:
            invalid = _invalid_fields(error)
            says_whose = {"if_user_id", *cls.model_fields.keys() & {"user_id"}}
            if invalid.keys() & {"", "opted_out", *says_whose}:
                raise
            if not (data.get("opted_out") or turned_off(data.get("categories"))):
                raise
            entry = check(_without(data, invalid))
            entry.warn(*invalid.values())
        if entry.left_out:
            entry.warn(placeholder_warning("user_id"))
        return entry


class LenientDeviceInput(LenientInput, frozen=True, hide_input_in_errors=True):
    """A placeholder, or an invalid platform, locale or zone, is left out. Beside an opt-out, so is any field."""

    _as_written: ClassVar[str] = ""
    _several_addresses: ClassVar[Mapping[AddressKind, str]] = {}

    @property
    def as_written(self) -> str:
        """The APNs token, if it came in another spelling than the canonical one."""
        return self._as_written

    @property
    def several_addresses(self) -> Mapping[AddressKind, str]:
        """Its addresses, if it is an opt-out that gave more than one."""
        return self._several_addresses

    @property
    def lost_its_address(self) -> bool:
        return not self._addresses() and any(warning.field in ADDRESS_FIELDS for warning in self._warnings)

    @property
    def left_out(self) -> str | None:
        """Why the whole entry is to be passed over, if it is."""
        if not self._warnings:  # Each reason comes with one.
            return None
        if self.is_invalid:
            return "invalid"
        return "placeholder" if self.lost_its_address and not getattr(self, "device_id", None) else None

    def _addresses(self) -> int:
        return len(ADDRESS_FIELDS) - _ADDRESSES_OF(self).count(None)

    def _names_a_device(self) -> bool:
        return bool(self._addresses() or getattr(self, "device_id", None))

    @model_validator(mode="wrap")
    @classmethod
    def _leniently(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, dict) or len(data) > MAX_FIELDS:
            return check(data)
        given, warnings = _without_placeholders(data)
        try:
            entry = check(given)
        except ValidationError as error:
            entry, left_out = cls._salvaged(given, error, check)
            warnings += left_out
        addresses = entry._addresses()
        if addresses > 1 and entry.has_opt_out:
            entry, addresses = entry._with_addresses_set_aside(), 0
            warnings.append(ValueWarning("several_addresses", next(iter(entry.several_addresses)), _SEVERAL))
        locale = getattr(entry, "locale", None)
        entry.warn(*warnings, zone_warning(getattr(entry, "time_zone", None)), locale and language_warning(locale))
        if given.get("apns_token") not in (None, data.get("apns_token")):
            entry._note(_as_written=data["apns_token"].strip())
        if addresses > 1 or not (addresses or entry._names_a_device() or entry.lost_its_address):
            raise ValueError(ONE_ADDRESS)
        return entry

    @classmethod
    def _salvaged(
        cls, given: Json, error: ValidationError, check: ModelWrapValidatorHandler[Self]
    ) -> tuple[Self, list[ValueWarning]]:
        """The entry without its invalid fields, and a warning for each. Raises if they may not be left out."""
        invalid = _invalid_fields(error)
        if "" in invalid or "opted_out" in invalid:
            raise error
        try:
            entry = check(_without(given, invalid))
        except ValidationError:
            raise error from None
        if invalid.keys() - _REPORTED and not (entry.has_opt_out and entry._names_a_device()):
            # This raises, and names only what the caller must mend.
            check({name: value for name, value in given.items() if name not in _REPORTED & invalid.keys()})
        return entry, list(invalid.values())

    def _with_addresses_set_aside(self) -> Self:
        entry = self.model_copy(update=dict.fromkeys(ADDRESS_FIELDS))
        entry._note(_several_addresses={kind: address for kind in ADDRESS_FIELDS if (address := getattr(self, kind))})
        return entry


Lenient = TypeVar("Lenient", bound=LenientInput)


def read_entries(body: object, name: str, model: type[Lenient], most: int, *, example: str) -> list[Lenient]:
    """A JSON batch. Invalid entries fail it, unless that would lose an opt-out: then they are only left out."""
    if not isinstance(body, dict):
        raise Invalid("body", f'must be a JSON object like {{"{name}": [{example}]}}')
    unknown = (shown(str(key)) for key in islice(body, MAX_FIELD_ERRORS) if key != name)
    errors = [FieldError(key, "is not a known field", "unknown_field") for key in unknown]
    items = body.get(name)
    if not isinstance(items, list) or not 1 <= len(items) <= most:
        raise Invalid.of([FieldError(name, f"must be a list of 1 to {most:,} {name}"), *errors])
    entries = []
    # One at a time, so that a batch that is wrong throughout isn't checked to its end.
    for index, item in enumerate(items):
        try:
            entries.append(model.model_validate(item))
        except ValidationError as error:
            errors.extend(field_errors_of(error, f"{name}.{index}", show_key=shown))
            if len(errors) >= MAX_FIELD_ERRORS:
                break
    if not errors:
        return entries
    if all(error.field.startswith(f"{name}.") for error in errors) and any(_opts_out(model, it) for it in items):
        return [_entry(model, item) for item in items]
    raise Invalid.of(errors)


def _opts_out(model: type[LenientInput], item: object) -> bool:
    is_worth_checking = isinstance(item, dict) and bool(item.get("opted_out") or item.get("categories"))
    return is_worth_checking and _entry(model, item).has_opt_out


def _entry(model: type[Lenient], item: object) -> Lenient:
    try:
        return model.model_validate(item)
    except ValidationError as error:
        return model.invalid(next(field_errors_of(error, "entry", show_key=shown)))


def _without_placeholders(data: Json) -> tuple[Json, list[ValueWarning]]:
    given, warnings = dict(data), []
    for kind in ADDRESS_FIELDS:
        if isinstance(address := given.get(kind), str):
            given[kind] = canonical_address(kind, address)
            if warning := address_warning(kind, given[kind].strip()):
                warnings.append(warning)
                if warning.code == "placeholder":
                    del given[kind]
    for name in _MAY_BE_PLACEHOLDERS:
        if isinstance(value := given.get(name), str) and is_placeholder(value):
            warnings.append(placeholder_warning(name))
            del given[name]
    return given, warnings


def _invalid_fields(error: ValidationError) -> dict[str, ValueWarning]:
    """By the caller's own key. The empty one is the entry as a whole."""
    details = error.errors(include_url=False, include_input=False)
    keys = (str(detail["loc"][0]) if detail["loc"] else "" for detail in details)
    errors = field_errors_of(error, show_key=shown)
    return {key: left_out_warning(shown(key), it.message) for key, it in zip(keys, errors, strict=False)}


def _without(given: Json, invalid: dict[str, ValueWarning]) -> Json:
    kept = {name: value for name, value in given.items() if name not in invalid}
    if "if_user_id" in invalid:  # Only an opt-out is safe to apply whoever has the device.
        kept = {name: value for name, value in kept.items() if name in _OPT_OUT_FIELDS and value is not False}
    if invalid.keys() & {"categories", "if_user_id"}:
        kept["categories"] = turned_off(given.get("categories"))
    return kept
