"""The opens of tracked pushes. Firestore counts them, so no document is shared between two taps."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Self

from pydantic import Field

from pushahead.cloud.chores import start_chore
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Write, in_commits, overwriting, saving
from pushahead.experiments.receipts import Issuer
from pushahead.reservations.chunks import Orphan
from pushahead.reservations.outcomes import Totals
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.totals import adding
from pushahead.reservations.trials import VariantCounts
from pushahead.values.errors import Json

DELETES_A_STEP = 2_000
OPENS = "opens:"  # An orphan with this before a send's id stands for that send's opens.
CLEAR_OPENS = "clear_opens"  # A send can have millions, so deleting them is a chore with its own tasks.


class Open(Record, frozen=True):
    """Its id follows from the recipient's place in the send, so writing it again changes nothing."""

    collection = "opens"
    hashes_id = True

    send_id: str
    variant: str | None = None
    totals: Totals | None = Field(default=None, exclude=True)  # Those that it adds to when it is first stored.

    @classmethod
    def of(cls, receipt: str, issuer: Issuer) -> Self | None:
        if (tapped := issuer.read(receipt)) is None:
            return None
        shard, index, variant = tapped
        return cls(
            id=cls.id_of(issuer.send_id, shard, index), send_id=issuer.send_id, variant=variant, totals=issuer.totals
        )

    @staticmethod
    def id_of(send_id: str, shard: int, index: int) -> str:
        return f"{send_id}-{shard}-{index}"

    @staticmethod
    def group_of(send_id: str, variant: str | None) -> str:
        return f"{send_id}/{variant or ''}"

    def indexed(self) -> Json:
        return {"run": self.send_id, "group": self.group_of(self.send_id, self.variant)}


class Opens(Collection[Open]):
    kind = Open

    def of(self, send_id: str) -> Selection[Open]:
        return self._where(("run", "==", send_id))

    def of_variant(self, send_id: str, variant: str | None) -> Selection[Open]:
        return self._where(("group", "==", Open.group_of(send_id, variant)))

    def by_variant(self, reservation: Reservation) -> dict[str, int]:
        """Exact, at a read for each thousand opens. It is free for a push that is untracked or has not started."""
        names = sorted(reservation.booking.variants or ())
        if not (reservation.booking.track and reservation.started_at):
            return dict.fromkeys(names, 0)
        counts = side_by_side(lambda name: self.of_variant(reservation.send_id, name).count(), names)
        return dict(zip(names, counts, strict=True))

    def total(self, reservation: Reservation) -> int | None:
        """None for a push that is not tracked."""
        if not reservation.booking.track:
            return None
        return self.of(reservation.send_id).count() if reservation.started_at else 0

    def among(self, ids: Iterable[str]) -> set[str]:
        """Those that have been opened, at a read for each id."""
        return set(self.store.get_all(Open, ids))

    def reservation_at(self, document: str) -> Reservation | None:
        """A receipt has no room for a reservation's id, so it names the document. Raises Gone past retention."""
        found = self.store.firestore.get(Reservation.collection, [document]).get(document)
        return self.store.decode(Reservation, found) if found else None

    def delete_some_of(self, send_id: str, after: str) -> str:
        """Returns the key to carry on after, which is empty at the end. Firestore is slow to pass over deleted rows."""
        query = self.of(send_id).query.but(limit=DELETES_A_STEP, select=(), after=(after,) if after else None)
        found = self.store.firestore.find(query)
        # They are known to be tiny, so hundreds can go in one commit.
        self.store.write_in_batches(Write(Open.collection, it.key, None) for it in found)
        return found[-1].key if len(found) == DELETES_A_STEP else ""

    def samples(self, now: datetime) -> Sequence[Selection[Open]]:
        return [self.of("-"), self.of_variant("-", None)]


def store_opens(opens: Iterable[Open], cloud: Cloud) -> None:
    by_totals = defaultdict[Totals | None, list[Open]](list)
    for it in opens:
        by_totals[it.totals].append(it)
    cloud.store.write_in_batches(map(overwriting, by_totals.pop(None, ())))
    for totals, counted in by_totals.items():
        for some in in_commits(counted):
            retrying(partial(_store_and_count, some, totals, cloud))


def _store_and_count(opens: list[Open], totals: Totals | None, cloud: Cloud) -> None:
    stored = Opens(cloud.store).among(it.id for it in opens)
    if totals and (new := [it for it in opens if it.id not in stored]):
        cloud.store.commit(*map(saving, new), *adding(totals, {"opened": len(new)}, cloud))


def variant_counts(reservation: Reservation, cloud: Cloud) -> dict[str, VariantCounts] | None:
    if not (names := sorted(reservation.booking.variants or ())):
        return None
    if reservation.tally:
        accepted = reservation.tally.variants
    else:
        accepted = (
            Shards(cloud.store).accepted_by_variant(reservation.send_id, names) if reservation.plan.shards else {}
        )
    opened = Opens(cloud.store).by_variant(reservation)
    return {name: VariantCounts(accepted=accepted.get(name, 0), opened=opened[name]) for name in names}


def clear_opens(cloud: Cloud, *, place: str) -> None:
    """`place` is a send's id, and the key to carry on after. Its orphan goes last, in case a task is lost."""
    ends_at, (send_id, _, after) = cloud.clock.seconds() + WORK_SECONDS, place.partition("~")
    while after := Opens(cloud.store).delete_some_of(send_id, after):
        if cloud.clock.seconds() >= ends_at:
            start_clearing_opens(f"{send_id}~{after}", cloud)
            return
    cloud.store.commit(Write(Orphan.collection, Orphan.key(OPENS + send_id), None))


def start_clearing_opens(place: str, cloud: Cloud) -> None:
    start_chore(CLEAR_OPENS, cloud, place=place, queue="chores")
