"""Where a tracked push carries its receipt."""

from pushahead.messages.parts import part
from pushahead.values.errors import Invalid, Json

RECEIPT_KEY = "pushahead"
# A platform's own `data` replaces the message's, and is not merged with it. An empty one replaces nothing.
_OVERRIDING = ("android", "androidV2", "webpush")
ANY_RECEIPT = "0" * 67  # For measuring a payload: every receipt is this long.


def with_receipt(message: Json, receipt: str) -> Json:
    def carrying(holder: Json) -> Json:
        return holder | {"data": part(holder, "data") | {RECEIPT_KEY: receipt}}

    return carrying(message) | {name: carrying(message[name]) for name in _OVERRIDING if part(message, name, "data")}


def receipt_in(message: Json) -> str | None:
    """Of a message as it was sent, by FCM or straight to Apple."""
    found = (part(message, "data") or part(message, "apns", "payload")).get(RECEIPT_KEY)
    return found if isinstance(found, str) else None


def check_room_for_receipt(message: Json) -> None:
    for path in (("data",), ("apns", "payload"), *((name, "data") for name in _OVERRIDING)):
        if RECEIPT_KEY in part(message, *path):
            raise Invalid(".".join(("message", *path, RECEIPT_KEY)), "is where track puts its receipt; rename it")
