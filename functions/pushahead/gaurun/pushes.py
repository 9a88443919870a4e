"""Maps each entry of a batch to a message and its addresses, and groups those into reservations."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from pushahead.booking.inputs import To
from pushahead.gaurun.protocol import Notification
from pushahead.messages.payloads import check_payload
from pushahead.messages.validation import clean_message
from pushahead.people.device_input import Address
from pushahead.reservations.bookings import MAX_EXPRESS, Entry
from pushahead.values.addresses import AddressKind, canonical_address
from pushahead.values.errors import Invalid, Json
from pushahead.values.inputs import checked
from pushahead.values.placeholders import is_placeholder_address

KINDS: dict[int, AddressKind] = {1: "apns_token", 2: "token"}
PLATFORM_NAMES = {"apns_token": "ios", "token": "android"}
LONGEST_TTL = 2_419_200  # Four weeks in seconds, which is FCM's limit.
JOURNAL_TEXT = 200  # How much of an entry's text and identifier is kept for the journal.
# A reservation's entries must fit its 1 MiB document. Only text full of JSON escapes comes near this limit.
ENTRIES_BYTES = 800_000


class Push(NamedTuple):
    kind: AddressKind
    addresses: list[str]
    entry: Entry
    bad_tokens: int  # How many were left out.

    @property
    def express(self) -> bool:
        return len(self.addresses) <= MAX_EXPRESS


def translate(notification: Notification, *, has_apns: bool, allows_empty: Callable[[], bool], now: datetime) -> Push:
    """Raises Invalid for an entry that must be dropped. `allows_empty` costs a read, so it is asked only if needed."""
    kind = KINDS.get(notification.platform)
    if kind is None:
        raise Invalid("platform", "must be 1 or 2")
    if kind == "apns_token" and not has_apns:
        raise Invalid("platform", "is 1, but this deployment has no APNs credentials set")
    if not notification.message and not allows_empty():
        raise Invalid("message", "is empty, and the setting allows_empty_message is off")
    if notification.push_type not in ("", "alert", "background"):
        raise Invalid("push_type", "must be alert or background")
    tokens = list(dict.fromkeys(notification.token))
    usable = _usable(tokens)
    if not usable:
        raise Invalid("token", "has none that is usable")
    addresses = list(dict.fromkeys(canonical_address(kind, it) for it in checked(To, {"tokens": usable}).tokens or ()))
    message, _ = clean_message(_ios(notification, now) if kind == "apns_token" else _android(notification), strict=True)
    check_payload(message, locales=None, kind=kind, cap_ttl=False)
    text = notification.message[:JOURNAL_TEXT]
    identifier = notification.identifier[:JOURNAL_TEXT]
    return Push(kind, addresses, Entry(message=message, text=text, identifier=identifier), len(tokens) - len(usable))


def _usable(tokens: list[str]) -> list[str]:
    """Each is judged alone, so that a blank or broken token costs no one else their push."""
    check = _address_check().validate_python
    usable = []
    for token in tokens:
        try:
            check(token)
        except ValidationError:
            continue
        if not is_placeholder_address(token):
            usable.append(token)
    return usable


@cache
def _address_check() -> TypeAdapter[str]:
    return TypeAdapter(Address)


def grouped(pushes: Iterable[Push]) -> list[list[Push]]:
    """Groups pushes into reservations. Each group has one provider and one queue, and fits one document."""
    groups: list[list[Push]] = []
    filling: dict[tuple[AddressKind, bool], tuple[list[Push], int]] = {}
    for push in pushes:
        size = len(push.entry.model_dump_json().encode())
        group, room = filling.get((push.kind, push.express), ([], 0))
        if size > room:
            group, room = [], ENTRIES_BYTES
            groups.append(group)
        group.append(push)
        filling[push.kind, push.express] = group, room - size
    return groups


def _android(notification: Notification) -> Json:
    data = {"message": notification.message} | {pair.key: pair.val for pair in notification.extend}
    android = _given(
        collapseKey=notification.collapse_key,
        priority=notification.priority,
        ttl=notification.time_to_live and f"{min(notification.time_to_live, LONGEST_TTL)}s",
    )
    return {"data": data, **_given(android=android)}


def _ios(notification: Notification, now: datetime) -> Json:
    heading = _given(title=notification.title, subtitle=notification.subtitle)
    aps = {
        **_given(alert=heading | _given(body=notification.message) if heading else notification.message),
        "badge": notification.badge,
        **_given(category=notification.category, sound=notification.sound),
        **({"content-available": 1} if notification.content_available else {}),
        **({"mutable-content": 1} if notification.mutable_content else {}),
    }
    if any(pair.key == "aps" for pair in notification.extend):
        raise Invalid("extend", "can't have the key aps")
    background = notification.push_type == "background"
    headers = {"apns-push-type": "background", "apns-priority": "5"} if background else {"apns-push-type": "alert"}
    if notification.expiry > 0:
        headers["apns-expiration"] = str(int(now.timestamp()) + notification.expiry)
    return {
        "apns": {"headers": headers, "payload": {pair.key: pair.val for pair in notification.extend} | {"aps": aps}}
    }


def _given(**fields: Any) -> Json:
    return {name: value for name, value in fields.items() if value}
