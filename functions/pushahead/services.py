"""The cloud, together with the providers and the hooks through which features reach the send path."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from random import Random
from typing import Any, NamedTuple, Protocol

from pushahead.cloud.clock import Clock
from pushahead.cloud.collections.selection import Selection
from pushahead.cloud.config import Config
from pushahead.cloud.project import Cloud
from pushahead.cloud.store import Conversion
from pushahead.cloud.writes import Write
from pushahead.model.bookings import Booking
from pushahead.model.chunks import Chunk, ErasedAt
from pushahead.model.project.settings import StoredSettings
from pushahead.model.reservations import Reservation
from pushahead.model.shards import Shard
from pushahead.providers.sender import Senders
from pushahead.values.errors import Json


class FinishHook(Protocol):
    def writes(self, finished: Reservation, cloud: Cloud) -> list[Write]:
        """These land in the commit that finishes the reservation, so they are made exactly once."""

    def after(self, finished: Reservation, cloud: Cloud) -> None:
        """Runs once that commit has landed, unless the process dies first."""


class Lane(Protocol):
    """A feature's own strand of a reservation's work, beside planning and sending."""

    name: str

    def wake(self, id: str, cloud: "Services", *, running_task: str, ends_at: float) -> None:
        """Handles the lane's task, and leaves its next task or ends it."""

    def after_turn(self, reservation: Reservation, cloud: "Services", *, ends_at: float) -> None:
        """Runs after every task that sends for any reservation, so it must cost nothing for those it has no part in."""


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


# Raises Invalid for a stored booking that is now refused, and would be wrong to send. Every task asks, so it is quick.
Recheck = Callable[[Booking], None]

# Gives the reason to skip all that is left of a shard, if there is one. It is asked at each claim.
Stop = Callable[[Reservation, Shard, Cloud], str | None]

# Gives a worker's turn its screen, or None if the reservation has no need of it.
ScreenMaker = Callable[[Reservation, Cloud], Screen | None]

# Gives one recipient's text, by their index in the shard. It runs on the sending thread, so it never calls storage.
Fill = Callable[[int], str]


class Unsendable(Exception):
    """Raised by a fill, so that its recipient is skipped."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Sheet(NamedTuple):
    """Those of a shard's recipients who share a variant and a text key, and so one encoded message."""

    reservation: Reservation
    shard: Shard
    chunk: Chunk
    variant: str | None
    text_key: str | None
    blank: Callable[[Fill], str]  # Returns a marker to put in a text. Each recipient gets their own fill in its place.


# Returns the message with blanks for what differs by recipient, or just as it is. It never changes its argument.
Tailor = Callable[[Json, Sheet], Json]


class Migrations(NamedTuple):
    conversions: Sequence[Conversion]
    hold_sends: Callable[[StoredSettings], bool]  # Whether some that sends must wait for are unfinished.
    run: Callable[[Cloud], None]  # Works on them unless someone else is. Held sends are released once they finish.


class Forgetter(NamedTuple):
    """How one subject forgets erased people."""

    subject: str
    # Its records that have any of these hashes, in the order of their keys. With `ANYONE`, also those that have none.
    holding: Callable[[Sequence[str], Cloud], Selection[Any] | None]
    # Takes the people out of one of those records. It is safe to repeat, and may raise Conflict.
    forget: Callable[[Any, ErasedAt, "Services"], object]


class Services(Cloud):
    """Made by `operations.wiring.connect`."""

    def __init__(
        self,
        config: Config,
        clock: Clock,
        random: Random,
        senders: Senders,
        *,
        migrations: Migrations,
        screens: Sequence[ScreenMaker],
        finish_hooks: Sequence[FinishHook],
        rechecks: Sequence[Recheck] = (),
        stops: Sequence[Stop] = (),
        tailors: Sequence[Tailor] = (),
        lanes: Sequence[Lane] = (),
        forgetters: Sequence[Forgetter] = (),
    ) -> None:
        super().__init__(config, clock, random, migrations.conversions)
        self.migrations = migrations
        self.senders, self.screens, self.finish_hooks = senders, screens, finish_hooks
        self.tailors, self.lanes = tailors, {lane.name: lane for lane in lanes}
        self.rechecks, self.stops, self.forgetters = rechecks, stops, forgetters
