"""Values as bytes that sort the way Firestore sorts the values.

The first byte gives the type. No encoding is a prefix of another, so they can be joined into index keys.
"""

import struct
from typing import Any

from pushahead.local.grpc_server import invalid, unimplemented

# No encoding starts with this, inverted or not, so `key + PAST` follows every key that starts with `key`.
PAST = b"\xff"

# These are in every data folder's index keys. The gaps are for the types that Pushahead doesn't store.
NULL, _BOOLEAN, _NUMBER, _TIMESTAMP, _STRING, _ARRAY = (bytes([tag]) for tag in (16, 17, 19, 20, 21, 23))
_END = b"\x01"
_INDEXED_BYTES = 1500  # Firestore's indexes see no more of a value than this.
_INVERSE = bytes(range(255, -1, -1))


def encode(value: Any) -> bytes:
    match value.WhichOneof("value_type"):
        case "string_value":
            return encode_text(value.string_value)
        case "integer_value":
            return _number(value.integer_value)
        case "timestamp_value":
            stamp = value.timestamp_value
            return _TIMESTAMP + struct.pack(">Q", 2**63 + stamp.seconds * 10**6 + stamp.nanos // 1000)
        case "boolean_value":
            return _BOOLEAN + bytes([value.boolean_value])
        case "null_value":
            return NULL
        case "array_value":
            return _ARRAY + b"".join(map(encode, value.array_value.values)) + _END
        case kind:
            raise unimplemented(kind) if kind else invalid("A value has no type")


def encode_text(text: str) -> bytes:
    return _STRING + text.encode()[:_INDEXED_BYTES].replace(b"\x00", b"\x00\xff") + b"\x00\x01"


def inverted(encoded: bytes) -> bytes:
    """The same value, for descending order."""
    return encoded.translate(_INVERSE)


def _number(number: int) -> bytes:
    # It sorts by the nearest double, then by what rounding took from a large integer.
    nearest = float(number)
    remainder = number - int(nearest)
    (bits,) = struct.unpack(">Q", struct.pack(">d", nearest))
    return _NUMBER + struct.pack(">QH", bits ^ (2**64 - 1 if nearest < 0 else 2**63), remainder + 2**15)
