"""The opens of tracked pushes. Firestore counts them, so no document is shared between two taps."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pushahead.cloud.collections.selection import Collection, Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Write
from pushahead.model.opens import Open
from pushahead.model.reservations import Reservation

DELETES_A_STEP = 2_000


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

    def delete_some_of(self, send_id: str) -> bool:
        """Returns whether there may be more. They are known to be tiny, so hundreds can go in one commit."""
        found = self.store.firestore.find(self.of(send_id).query.but(limit=DELETES_A_STEP, select=()))
        self.store.write_in_batches(Write(Open.collection, it.key, None) for it in found)
        return len(found) == DELETES_A_STEP

    def samples(self, now: datetime) -> Sequence[Selection[Open]]:
        return [self.of("-"), self.of_variant("-", None)]
