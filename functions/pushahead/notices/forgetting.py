"""A notice can wait days for its receiver, so it must lose the name and title that an erasure took from its push."""

from collections.abc import Sequence
from contextlib import suppress

from pushahead.cloud.collections.selection import Selection
from pushahead.cloud.project import Cloud
from pushahead.model.chunks import ANYONE, ErasedAt
from pushahead.model.notices import Notice
from pushahead.model.reservations import Reservation
from pushahead.services import Forgetter
from pushahead.values.errors import Gone


def _waiting(hashes: Sequence[str], cloud: Cloud) -> Selection[Notice] | None:
    """They have no hashes, so each counts as holding anyone."""
    return cloud.notices.every() if ANYONE in hashes else None


def forget_in_notice(notice: Notice, erased: ErasedAt, cloud: Cloud) -> None:
    if not (notice.data.get("name") or notice.data.get("title")):
        return
    reservation = None
    with suppress(Gone):
        reservation = cloud.store.get(Reservation, notice.data["id"])
    if reservation and reservation.booking.message:
        return
    data = notice.data | {"name": reservation and reservation.booking.name, "title": None}
    if data != notice.data:
        cloud.store.save(notice.but(data=data))


NOTICES = Forgetter("notices", _waiting, forget_in_notice)
