"""Brings over the recipients of a booking that only the old database has."""

from contextlib import suppress

from pushahead.audiences.uploads import Audience
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Write, saving
from pushahead.reservations.bookings import Target
from pushahead.reservations.chunk_storage import orphaning
from pushahead.reservations.chunks import Orphan
from pushahead.reservations.queries import Chunks
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import Gone


def copy_recipients(to: Target, old: Store, cloud: Cloud) -> bool:
    """Returns whether `to` now means the same people here as there. Raises Conflict."""
    with suppress(Gone):
        if to.source == "audience":
            return _copy_upload(str(to.value), old, cloud)
        if to.source == "unsent_of":  # Results stay behind, so the backup must have them all.
            ours, theirs = (it.get(Reservation, str(to.value)) for it in (cloud.store, old))
            return bool(ours and theirs and ours.finished_at and ours.finished_at == theirs.finished_at)
        if to.stored:
            _copy_list(to.stored.id, old, cloud)
        return True
    return False


def _copy_list(id: str, old: Store, cloud: Cloud) -> None:
    cloud.store.commit(Write(Orphan.collection, Orphan.key(id), None))  # The backup may have caught it half written.
    Chunks(old).of(id).copy_to(cloud.store)


def _copy_upload(id: str, old: Store, cloud: Cloud) -> bool:
    if not (theirs := old.get(Audience, id)):
        return False
    ours = cloud.store.get_even_if_deleted(Audience, id) or theirs.but(version=None, nonces=(), parts={}, sealed=False)
    if ours.sealed or not ours.parts.keys() <= theirs.parts.keys():  # It has been booked here, or added to.
        return ours.parts == theirs.parts
    had = {part.list_id for part in ours.parts.values()}
    wanted = {part.list_id for part in theirs.parts.values()}
    for list_id in sorted(wanted - had):
        _copy_list(list_id, old, cloud)
    replaced = (orphaning(list_id, cloud) for list_id in had - wanted)
    cloud.store.commit(saving(theirs.but(version=ours.version, nonces=ours.nonces)), *replaced)
    return True
