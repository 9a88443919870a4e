"""What reaches a device, and which provider carries it."""

import hashlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pushahead.values.placeholders import is_placeholder_address
from pushahead.values.warnings import ValueWarning

Provider = Literal["fcm", "apns"]
AddressKind = Literal["token", "fid", "apns_token"]
TargetKind = Literal["token", "fid", "apns_token", "topic", "condition"]
TOPIC_KINDS = ("topic", "condition")  # Only FCM knows their devices.

MAX_ADDRESS_LENGTH = 4096  # Far longer than any real token, since FCM promises no length.

# Apple hands an app bytes, and each language prints them in its own way.
_PRINTED_BYTES = re.compile(
    r"""(?:Optional\("?)?(?:<|\{\s*length\s*=\s*\d+,\s*bytes\s*=\s*)?(?:0x)?(?P<hex>[0-9a-f\s-]{64,}+)[>}]?(?:"?\))?""",
    re.IGNORECASE,
)
_APNS_TOKEN = re.compile(r"(?:[0-9a-f]{2}){32,}")
_FCM_TOKEN = re.compile(r"(?:[\w-]+:)?APA91[\w-]{60,}")
# Only shapes that surely belong to something else, since no provider promises a shape for its own.
_FOREIGN = {
    "an Expo push token, which only Expo's service takes: use getDevicePushTokenAsync()": r"Expo(nent)?PushToken\[.*",
    "a URL or a Web Push subscription: register the browser with Firebase's web SDK": r'https?://.*|\{\s*"endpoint".*',
    "an Amazon SNS endpoint: use the token that the endpoint holds": r"arn:aws.*",
    "an Amazon Device Messaging id, which only Amazon takes": r"amzn1\.adm-registration.*",
    "a sign-in token (a JWT): use the token from the messaging SDK": r"eyJ[\w-]+\.[\w-]+\.[\w-]*",
    "a UUID, such as a device's or another service's id": r"[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}",
    "an email address": r"[^@\s]++@[\w-]+\.[\w.-]+",
    "a phone number": r"\+\d[\d -]{7,18}",
}
_ANY_FOREIGN = re.compile("|".join(_FOREIGN.values()), re.DOTALL)
# It has a digit, as no placeholder does, and a letter that no UUID or APNs token has, or else too few characters.
_USUAL = rf"(?=\D*+\d)(?!arn:)(?:[\w:-]{{1,31}}+|(?![\da-fA-FxX-]*+$)[\w:-]{{32,{MAX_ADDRESS_LENGTH}}}+)"
# A quick test that passes nearly every real address, and none that is invalid or deserves a warning.
IS_USUAL = {
    "token": re.compile(_USUAL, re.ASCII).fullmatch,
    "fid": re.compile(r"(?=\D*+\d)[\w-]{1,31}+", re.ASCII).fullmatch,
    "apns_token": re.compile(r"(?=\D*+\d)(?:[0-9a-f]{64}|[\w-]{1,31})", re.ASCII).fullmatch,
}
ANYONE = "anyone"  # Takes the place of hashes in what is too long to have them, and so may hold anyone.
ErasedAt = Mapping[str, datetime]  # The hash of each erased user id or address, with when it was erased.


def canonical_address(kind: str, text: str) -> str:
    """An APNs token as plain lower-case hex. Any other address is opaque, and its letter case matters."""
    if kind != "apns_token" or not (printed := _PRINTED_BYTES.fullmatch(text.strip())):
        return text
    digits = "".join(printed["hex"].split()).replace("-", "").lower()
    return digits if _APNS_TOKEN.fullmatch(digits) else text


def is_apns_token(text: str) -> bool:
    """In any of its spellings."""
    return bool(_APNS_TOKEN.fullmatch(canonical_address("apns_token", text)))


def address_warning(kind: str, address: str) -> ValueWarning | None:
    """For a canonical address. The code `placeholder` means that it is to be left out; any other is kept."""
    if is_placeholder_address(address):
        what = "is what a program prints when it has no token, or can't show its bytes, so it was left out."
        return ValueWarning("placeholder", kind, what)
    if _ANY_FOREIGN.fullmatch(address):
        what = next(name for name, shape in _FOREIGN.items() if re.fullmatch(shape, address, re.DOTALL))
    elif kind != "apns_token" and is_apns_token(address):
        what = "an APNs token, which FCM refuses: give it as apns_token, or use the app's FCM token"
    elif kind != "token" and _FCM_TOKEN.fullmatch(address):
        what = "an FCM token: give it as token"
    else:
        return None
    return ValueWarning("wrong_token_kind", kind, f"looks like {what}.")


def provider_of(kind: TargetKind) -> Provider:
    return "apns" if kind == "apns_token" else "fcm"


def digest(text: str) -> str:
    """A document id for a caller's text: safe whatever the text holds, and never sequential."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]


SHORT_HASH_LENGTH = 12


def short_hash(address: str) -> str:
    """A hash that can't give back an erased address. It can be short, since a false match only costs a read."""
    return digest(address)[:SHORT_HASH_LENGTH]


def share_below(key: str) -> float:
    """How far a digest is through the range of all digests, from 0 to 1."""
    return int(key[:12], 16) / 16**12


def masked(address: str) -> str:
    """Enough of an address to recognise it in a log, and too little to send to it."""
    return f"{address[: min(8, len(address) // 3)]}…"
