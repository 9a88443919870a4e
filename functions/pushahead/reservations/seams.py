"""The hooks through which a feature reaches the send path, in the order in which a push meets them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import SideEffect
from pushahead.reservations.bookings import Booking
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.values.errors import Json


class Move(NamedTuple):
    """A device's last change of address."""

    at: datetime
    left: Sequence[str]  # The hashes of the addresses that it had before.


class Screen(Protocol):
    """Keeps a push from some of a shard's recipients. It is asked each time that a worker claims the shard.

    Consent comes first, so `indexes` are those who may get the push, and `chunk` has the addresses that it will go to.
    """

    def skips(self, shard: Shard, chunk: Chunk, indexes: Sequence[int], moves: Mapping[int, Move]) -> Mapping[int, str]:
        """The reason for each recipient who must be skipped, by index. It may call storage."""


# Gives one recipient's text, by their index in the shard. It runs on the sending thread, so it never calls storage.
Fill = Callable[[int], str]


class Unsendable(Exception):
    """Raised by a fill, so that its recipient is skipped."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class SharedMessage(NamedTuple):
    """Those of a shard's recipients who share a variant and a text key, and so one encoded message."""

    reservation: Reservation
    shard: Shard
    chunk: Chunk
    variant: str | None
    text_key: str | None
    blank: Callable[[Fill], str]  # Returns a marker to put in a text. Each recipient gets their own fill in its place.


class Recheck(NamedTuple):
    """Raises Invalid for a stored booking that is now refused, and would be wrong to send. Every task asks."""

    check: Callable[[Booking], None]


class Stop(NamedTuple):
    """Gives the reason to skip all that is left of a shard, if there is one. It is asked at each claim."""

    reason: Callable[[Reservation, Shard, Cloud], str | None]


class ScreenMaker(NamedTuple):
    """Gives a worker's run its screen, or None if the reservation has no need of it."""

    make: Callable[[Reservation, Cloud], Screen | None]


class Personalizer(NamedTuple):
    """Returns the message with slots for what differs by recipient, or just as it is. It changes nothing."""

    apply: Callable[[Json, SharedMessage], Json]


class Lane:
    """A feature's own strand of a reservation's work, beside planning and sending."""

    name: str

    def wake(self, id: str, cloud: Cloud, *, running_task: str, ends_at: float) -> None:
        """Handles the lane's task, and leaves its next task or ends it."""
        raise NotImplementedError

    def after_worker(self, reservation: Reservation, cloud: Cloud, *, ends_at: float) -> None:
        """Runs after every task that sends for any reservation, so it must cost nothing for those it has no part in."""


class OnStop(NamedTuple):
    """For a reservation that finishes or stops itself. The writes land in the same commit, so exactly once."""

    effect: Callable[[Reservation, Cloud], SideEffect | None]


class Dependents(NamedTuple):
    """Records that a feature keeps about a send, and that go when its reservation does."""

    prefix: str  # With the send's id, it names the orphan that stands for them until they have all gone.
    exist_for: Callable[[Reservation], bool]
    delete: Callable[[str, Cloud], None]  # Takes the send's id. It deletes that orphan last.
