"""Format 3 drew variants while sending, and parked the shards that waited for a trial in the year 9000.

It also kept a small push's plan beside its first shard, as an "opening".
"""

from collections import Counter

from pushahead.cloud.store import Conversion, Store
from pushahead.experiments.assignment import FIRST, REST, draw_variant
from pushahead.operations.migrations.migration import Migration
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard, outcome_of
from pushahead.values.errors import Json

_PARKED = "9000-"


def _place(shard: Json, store: Store) -> None:
    stage = shard.pop("stage", None)
    if stage:
        shard["group"] = FIRST if stage == "trial" else REST
    if stage == "held" and shard["wake_at"]:
        shard |= {"waits": True, "wake_at": None}
    names = sorted(shard["tally"].get("variants", ()))
    was_never_released = stage == "held" and not shard.get("waits")
    if names and not (was_never_released or "variants" in shard):
        shard["variants"] = "".join(str(names.index(name)) for name in _variants(shard, names, store))


def _variants(body: Json, names: list[str], store: Store) -> list[str]:
    shard = Shard.model_validate(body)
    if winner := body.get("variant"):
        return [winner] * shard.size
    if (chunk := store.get(Chunk, shard.chunk)) is None:  # The sweep is deleting them both.
        return []
    recipients = map(chunk.recipient, range(shard.size))
    drawn = [None if it.erased else draw_variant(names, shard.send_id, it) for it in recipients]
    # Nothing can be drawn for someone who was erased. If they were accepted, they take what the tally has over.
    accepted = [index for index, state in enumerate(shard.all_states()) if outcome_of(state) == "accepted"]
    over = Counter(shard.tally.variants) - Counter(filter(None, (drawn[index] for index in accepted)))
    filled = dict(zip((index for index in accepted if drawn[index] is None), over.elements(), strict=False))
    return [variant or filled.get(index, names[0]) for index, variant in enumerate(drawn)]


def _open(reservation: Json, store: Store) -> None:
    if opening := reservation.pop("opening", None):
        shard, plan = opening["shard"], opening["plan"]
        plan.setdefault("stretches", [{"begin": 0, "end": 1, "first": 0, "shards": 1}])  # Format 1 had none.
        _place(shard, store)
        wakes = {shard["provider"]: reservation["wakes"]["plan"]}
        reservation |= {"plan": plan, "first_shard": shard, "wakes": wakes}


def _unpark(reservation: Json, _: Store) -> None:
    """A provider's lane used to last for as long as it had a shard that waited. Releasing one now wakes the lane."""
    wakes = reservation.get("wakes", {})
    if reservation.get("trial_state"):
        reservation["plan"].setdefault("providers_to_come", sorted(wakes.keys() & {"fcm", "apns"}))
    reservation["wakes"] = {lane: wake for lane, wake in wakes.items() if not wake["at"].startswith(_PARKED)}


MIGRATION = Migration(
    number=7,
    conversions=[Conversion(Shard, 4, _place), Conversion(Reservation, 4, _open), Conversion(Reservation, 4, _unpark)],
)
