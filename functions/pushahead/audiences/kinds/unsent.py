"""Those whom an earlier reservation failed to reach."""

from contextlib import suppress

from pushahead.audiences.kinds.base import AudienceKind, Gatherer, Place
from pushahead.cloud.chunk_storage import read_chunk
from pushahead.cloud.lookup import require
from pushahead.model.bookings import Target
from pushahead.model.reservations import Reservation
from pushahead.model.shards import Shard
from pushahead.people.registry.spellings import registered
from pushahead.values.errors import Gone, Invalid, WrongState

SHARDS_A_STEP = 4  # Of the earlier reservation: up to 10,000 recipients.


class Unsent(AudienceKind):
    def resolve(self) -> tuple[Target, Reservation]:
        source = None
        with suppress(Gone):
            source = self.cloud.store.get(Reservation, str(self.to.value))
        if source is None:
            raise Invalid("to.unsent_of", "there is no reservation with that id, or it has passed retention")
        if source.tally is None:
            raise WrongState("not_finished", "to.unsent_of needs a finished reservation: wait for its finished_at.")
        size = source.tally.count("failed") + source.tally.count("skipped") - source.tally.dead
        return self.to.but(kind=source.booking.to.kind, size=max(0, size)), source

    def step(self, cursor: str, into: Gatherer) -> Place:
        cloud = self.cloud
        source, first = require(Reservation, str(self.to.value), cloud), int(cursor or 0)
        end = min(first + SHARDS_A_STEP, source.plan.shards)
        ids = [Shard.id_of(source.send_id, number) for number in range(first, end)]
        seen: set[str] = set()  # A batch in Gaurun's protocol can hold an address more than once.
        for shard in cloud.store.get_all(Shard, ids).values():
            notes = enumerate(shard.notes_by_index())
            indexes = [index for index, note in notes if note.outcome in ("failed", "skipped") and not note.dead]
            if not indexes:
                continue
            chunk = read_chunk(shard.chunk, cloud)
            addresses = [it for it in dict.fromkeys(chunk.addresses[index] for index in indexes) if it not in seen]
            seen.update(addresses)
            found = registered(addresses, cloud)
            # A device that has changed hands since must not get a push that was meant for its last user.
            owners = dict(zip(chunk.addresses, chunk.user_ids, strict=True)) if chunk.user_ids else {}
            to_anyone = source.booking.to.source == "all"
            # An upload's values exist nowhere else. A device's own are read afresh.
            rows = chunk.rows()
            live = [
                device
                for it, device in found.items()
                if device.live and (to_anyone or owners.get(it) in (None, device.user_id))
            ]
            into.add_devices(live, rows if source.booking.to.source == "audience" else None)
            if not source.booking.to.from_registry:  # Else a missing device has been erased.
                into.add_addresses(chunk.kind, (it for it in addresses if it not in found and not owners.get(it)), rows)
        return Place(str(end), end / source.plan.shards if source.plan.shards else 1.0)
