"""The parts of an encoded message that differ from one recipient to the next."""

import re
from collections.abc import Callable
from functools import partial
from json.encoder import encode_basestring

from pushahead.cloud.providers.protocol import Envelope
from pushahead.reservations.seams import SlotNumber, SlotValue

Filler = Callable[[int], bytes]  # What goes in a gap, by the recipient's index.
# Takes the bytes on either side of a marker. Returns what stays of them, with what fills the gap between.
Cut = Callable[[bytes, bytes], tuple[bytes, Filler, bytes]]


class Slots:
    """A message is encoded once with a marker in each slot, and each recipient's values are spliced into the bytes."""

    def __init__(self, nonce: str) -> None:
        """The nonce is random and alphanumeric, so that no text of the message's own looks like a marker."""
        self._nonce = nonce
        self._cuts: list[Cut] = []

    def __bool__(self) -> bool:
        return bool(self._cuts)

    def add_text(self, text_of: SlotValue) -> str:
        return self._add(partial(_cut_text, text_of))

    def add_number(self, number_of: SlotNumber) -> str:
        return self._add(partial(_cut_field, number_of))

    def _add(self, cut: Cut) -> str:
        self._cuts.append(cut)
        return f"{self._nonce}-{len(self._cuts) - 1}-"

    def compile(self, envelope: Envelope) -> "CompiledMessage":
        pieces = re.split(f"{self._nonce}-([0-9]+)-".encode(), envelope.body)
        fixed, fillers = pieces[::2], []
        for at, slot in enumerate(pieces[1::2]):
            fixed[at], filler, fixed[at + 1] = self._cuts[int(slot)](fixed[at], fixed[at + 1])
            fillers.append(filler)
        return CompiledMessage(envelope, fixed[0], list(zip(fillers, fixed[1:], strict=True)))


def _cut_text(text_of: SlotValue, before: bytes, after: bytes) -> tuple[bytes, Filler, bytes]:
    # The same bytes as wire_json's, without making an encoder for each recipient.
    return before, lambda index: encode_basestring(text_of(index))[1:-1].encode(errors="backslashreplace"), after


def _cut_field(number_of: SlotNumber, before: bytes, after: bytes) -> tuple[bytes, Filler, bytes]:
    """The gap takes in the field's name and one comma beside it, so that the field can be left out."""
    before, _, name = before.removesuffix(b'":"').rpartition(b'"')
    opening, closing, after = b'"%b":' % name, b"", after.removeprefix(b'"')
    if before.endswith(b","):
        before, opening = before[:-1], b"," + opening
    elif after.startswith(b","):
        closing, after = b",", after[1:]

    def field(index: int) -> bytes:
        number = number_of(index)
        return b"" if number is None else b"%b%d%b" % (opening, number, closing)

    return before, field, after


class CompiledMessage:
    """An envelope with slots."""

    def __init__(self, envelope: Envelope, first: bytes, gaps: list[tuple[Filler, bytes]]) -> None:
        self._envelope, self._first, self._gaps = envelope, first, gaps

    def filled(self, index: int) -> Envelope:
        envelope, parts = self._envelope, [self._first]
        for filler, after in self._gaps:
            parts += filler(index), after
        return Envelope(kind=envelope.kind, headers=envelope.headers, body=b"".join(parts), fault=envelope.fault)
