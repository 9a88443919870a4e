"""The names of the other records that a push or a schedule is made from."""

from contextlib import suppress
from typing import NamedTuple, TypeVar

from pushahead.audiences.uploads import Audience
from pushahead.cloud.records import Record
from pushahead.reservations.bookings import Target
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.schedule import Schedule
from pushahead.values.errors import Gone
from pushahead.web.console.pages import link, words
from pushahead.web.console.wording.bookings import headline
from pushahead.web.routing import cloud

R = TypeVar("R", bound=Record)


class Source(NamedTuple):
    name: str
    address: str | None = None  # None once it has gone.


def audience_source(to: Target) -> Source | None:
    """The upload, or the push that is followed up."""
    if to.source == "audience":
        if not (upload := _kept(Audience, str(to.value))):
            return Source("It has been deleted")
        uploaded = words().format_field(upload.created_at.isoformat(), "time")
        return Source(upload.name or f"The upload of {uploaded}", link("audiences"))
    if to.source == "unsent_of":
        if not (first := _kept(Reservation, str(to.value))):
            return Source("That push is no longer kept")
        sent = words().format_field(first.time.instant.isoformat(), "time")
        return Source(f"{headline(first.booking)} ({sent})", link("reservation", id=first.id))
    return None


def schedule_source(id: str | None) -> Source | None:
    if id is None:
        return None
    found = _kept(Schedule, id)
    return Source(headline(found.booking), link("schedule", id=id)) if found else Source("A deleted schedule")


def _kept(kind: type[R], id: str) -> R | None:
    with suppress(Gone):
        return cloud().store.get(kind, id)
    return None
