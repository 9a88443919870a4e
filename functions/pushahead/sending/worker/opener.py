"""The first save of a shard that so far exists only in its reservation's opening."""

from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import saving
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.finish import end_lane


class Opener:
    """The shard and its plan go in one commit."""

    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        self.reservation = reservation  # As it was last saved here.
        self._cloud = cloud

    def save(self, shard: Shard) -> Shard | None:
        """Also finishes the reservation if nothing is left to do. None if someone else has stored the plan."""
        reads, cloud = iter([self.reservation]), self._cloud

        def attempt() -> Shard | None:
            latest = next(reads, None) or cloud.store.require(Reservation, self.reservation.id)
            if latest.opening is None:
                return None
            opened = latest.opened()
            if shard.wake_at is None and not shard.tally.dead:  # Dead addresses are marked before a send finishes.
                self.reservation = end_lane(opened, shard.provider, cloud, [shard.tally], saving(shard))
                return shard
            reservation, saved = cloud.store.save_all(list[Record]([opened, shard]))
            assert isinstance(reservation, Reservation) and isinstance(saved, Shard)
            self.reservation = reservation
            return saved

        return retrying(attempt)
