"""The parts of an encoded message that differ from one recipient to the next."""

import re

from pushahead.cloud.providers.protocol import Envelope
from pushahead.reservations.seams import SlotValue
from pushahead.values.json_values import wire_json


class Slots:
    """A message is encoded once with a marker in each slot, and each recipient's texts are spliced into the bytes."""

    def __init__(self, nonce: str) -> None:
        """The nonce is random and alphanumeric, so that no text of the message's own looks like a marker."""
        self._nonce = nonce
        self._values: list[SlotValue] = []

    def __bool__(self) -> bool:
        return bool(self._values)

    def add(self, value_of: SlotValue) -> str:
        self._values.append(value_of)
        return f"{self._nonce}-{len(self._values) - 1}-"

    def compile(self, envelope: Envelope) -> "CompiledMessage":
        first, *rest = re.split(f"{self._nonce}-([0-9]+)-".encode(), envelope.body)
        gaps = [(self._values[int(number)], after) for number, after in zip(rest[::2], rest[1::2], strict=True)]
        return CompiledMessage(envelope, first, gaps)


class CompiledMessage:
    """An envelope with slots."""

    def __init__(self, envelope: Envelope, first: bytes, gaps: list[tuple[SlotValue, bytes]]) -> None:
        self._envelope, self._first, self._gaps = envelope, first, gaps

    def filled(self, index: int) -> Envelope:
        envelope, parts = self._envelope, [self._first]
        for value_of, after in self._gaps:
            parts += wire_json(value_of(index))[1:-1], after
        return Envelope(kind=envelope.kind, headers=envelope.headers, body=b"".join(parts), fault=envelope.fault)
