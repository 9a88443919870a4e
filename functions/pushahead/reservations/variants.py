"""Who gets which variant, and who is in a trial. Both follow from a hash, so every retry and worker agrees."""

import hashlib
from collections import Counter

from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import Chunk, Recipient
from pushahead.reservations.shards import Shard, outcome_of


def _draw(purpose: str, send_id: str, recipient: Recipient) -> float:
    """From 0 up to 1, and the same for all of a user's devices. Draws for different purposes are independent."""
    text = f"{purpose}/{send_id}/{recipient.user_id or recipient.address}"
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest()) / 2**48


def in_trial(percent: float, send_id: str, recipient: Recipient) -> bool:
    return _draw("trial", send_id, recipient) * 100 < percent


def variant_of(booking: Booking, shard: Shard, recipient: Recipient) -> str | None:
    """None if the booking has no variants, if the recipient still waits for a trial, or if they were erased."""
    if not booking.variants or shard.stage == "held":
        return None
    if shard.variant or recipient.erased:
        return shard.variant
    names = sorted(booking.variants)
    return names[int(_draw("variant", shard.send_id, recipient) * len(names))]


def variants_in(booking: Booking, shard: Shard, chunk: Chunk) -> list[str | None] | None:
    """Each recipient's variant, by index."""
    if not booking.variants:
        return None
    variants = [variant_of(booking, shard, chunk.recipient(index)) for index in range(shard.size)]
    return _keeping_counts(variants, shard) if None in variants else variants


def _keeping_counts(variants: list[str | None], shard: Shard) -> list[str | None]:
    """Nothing can be drawn for someone who was erased. If they were accepted, they take what the tally has over."""
    accepted = [index for index, state in enumerate(shard.all_states()) if outcome_of(state) == "accepted"]
    over = Counter[str | None](shard.tally.variants) - Counter(variants[index] for index in accepted)
    filled = dict(zip((index for index in accepted if variants[index] is None), over.elements(), strict=False))
    return [filled.get(index, variant) for index, variant in enumerate(variants)]
