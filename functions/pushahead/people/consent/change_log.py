"""The log of devices that a send must look at again, because they have changed since it read the registry."""

import threading
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.cloud.writes import Write, overwriting
from pushahead.reservations.bookings import LONGEST_SECONDS
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import short_hash
from pushahead.values.errors import Json

# We read this far back before a send's start, since a change commits some time after it is stamped.
OVERLAP = timedelta(minutes=2)
# A send reads the log from its own start, and can last for the longest spread plus the longest expiry.
CHANGES_KEPT = timedelta(seconds=2 * LONGEST_SECONDS, days=7)
SENDS_REMEMBERED = 16


class ChangeLogEntry(Record, frozen=True):
    """Devices that said no, died, moved, changed hands or were erased."""

    collection = "withdrawals"

    at: datetime
    hashes: list[str] = Field(alias="marks")
    send_id: str | None = Field(None, alias="run")  # The send that found them dead, and so needn't check them.

    def indexed(self) -> Json:
        return {"at": self.at}


class ChangeLog(Collection[ChangeLogEntry]):
    kind = ChangeLogEntry

    def since(self, moment: datetime) -> Selection[ChangeLogEntry]:
        return self._where(("at", ">=", moment), order=("at",))

    def until(self, moment: datetime) -> Selection[ChangeLogEntry]:
        return self._due("at", moment)

    def samples(self, now: datetime) -> Sequence[Selection[ChangeLogEntry]]:
        return [self.since(now)]


def change_log_writes(addresses: list[str], cloud: Cloud, *, send_id: str | None = None) -> list[Write]:
    """To be committed with the change to the devices."""
    if not addresses:
        return []
    hashes = [short_hash(address) for address in addresses]
    return [overwriting(ChangeLogEntry(id=cloud.new_id(), at=cloud.clock.now(), hashes=hashes, send_id=send_id))]


class ChangesSeen(NamedTuple):
    """What one send has read of the log."""

    hashes: frozenset[str] = frozenset()
    at: datetime | None = None


class ChangeLogCache:
    """One for the process. It remembers what recent sends have read, so a later run reads only what is new."""

    def __init__(self) -> None:
        self._seen: dict[str, ChangesSeen] = {}
        self._lock = threading.Lock()

    def catch_up(self, reservation: Reservation, cloud: Cloud) -> ChangesSeen:
        send_id, now = reservation.send_id, cloud.clock.now()
        before = self._seen.get(send_id, ChangesSeen())
        since = before.at or reservation.started_at or reservation.starts_at
        pages = ChangeLog(cloud.store).since(since - OVERLAP).in_pages(500)
        new = (entry.hashes for page in pages for entry in page if entry.send_id != send_id)
        seen = ChangesSeen(before.hashes.union(*new), now)
        with self._lock:
            others = [item for item in self._seen.items() if item[0] != send_id]
            self._seen = dict([*others, (send_id, seen)][-SENDS_REMEMBERED:])
        return seen
