"""What booking, previews and planning ask of an audience."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Target
from pushahead.reservations.chunks import Recipient, StoredList
from pushahead.values.addresses import TargetKind
from pushahead.values.errors import Json

# A booking's own test of a registered device, on top of what its audience asks.
Admits = Callable[[Scanned | Device], bool]


class HeadCount(NamedTuple):
    heads: int
    exact: bool
    scanned: int = 0  # Devices that sending would read.


class Position(NamedTuple):
    """How far an audience has been read."""

    cursor: str = ""
    fraction: float = 1.0  # 1 is the end.
    settled: Json | None = None  # What later steps must go by, if this step has added to that.


class Gatherer(Protocol):
    """Takes one step's recipients. `rows` has an upload's kept columns, by address."""

    def wants_more(self, pages: int) -> bool:
        """Whether so many pages of devices have made only small shards, and it has room for another."""

    def add_stored(self, kind: TargetKind, stored: StoredList) -> None: ...

    def add_addresses(
        self, kind: TargetKind, addresses: Iterable[str], rows: Mapping[str, Json] | None = None
    ) -> None: ...

    def add_devices(self, devices: Iterable[Scanned | Device], rows: Mapping[str, Json] | None = None) -> None: ...

    def not_yet_planned(self, devices: Sequence[Device]) -> list[Device]:
        """Those that no earlier step took, under any of their addresses."""

    def keep(self, hashes: bytes) -> str:
        """For a later step. Returns the id of a `DirectoryPage`, which lasts as long as the send."""


class AudienceKind(ABC):
    def __init__(self, to: Target, cloud: Cloud, admits: Admits | None, time_zone: str | None, settled: Json) -> None:
        self.to, self.cloud, self.admits, self.time_zone, self.settled = to, cloud, admits, time_zone, settled

    def resolve(self) -> tuple[Target, Sequence[Record]]:
        """The target with its kind and size filled in, and the records that must still be there when it is saved."""
        return self.to, ()

    def head_count(self, listed: Sequence[Recipient]) -> HeadCount:
        """`listed` is the booking's own list, if it has one that is not stored yet."""
        return HeadCount(self.to.size or 0, exact=not self.to.size)

    def surely_empty(self) -> bool:
        """Asked at every booking, so it reads little, and is False when that leaves it unsure."""
        return self.to.size == 0

    def sample(self, listed: Sequence[Recipient], into: Gatherer) -> None:
        """Reads its first recipients, for a preview. `listed` is as for a head count."""
        self.step("", into)

    @abstractmethod
    def step(self, cursor: str, into: Gatherer) -> Position:
        """Reads the next few thousand recipients. Raises Invalid if it no longer stands for anyone."""
