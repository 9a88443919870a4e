"""What a post wants as of one version. It is checked as far as it can be without reading anything."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import Field, SkipValidation, WithJsonSchema

from pushahead.booking.admission import admit, read_target
from pushahead.booking.bodies import read_input, writable
from pushahead.booking.checking import READ_ONLY
from pushahead.booking.inputs import ReservationInput
from pushahead.cloud.context import Cloud
from pushahead.cms.versions import Version, read_version
from pushahead.reservations.bookings import Booking
from pushahead.reservations.reservation import EntryLink
from pushahead.values.errors import Json, errors_under
from pushahead.values.inputs import Input, checked, fingerprint
from pushahead.values.json_values import as_object, wire_json
from pushahead.values.times import SendTime, parse_send_at
from pushahead.values.zones import zone

OLD_NEWS = timedelta(days=1)
MOST_WAITING_BYTES = 800_000  # Firestore caps a document at 1 MiB.


class SyncInput(Input, frozen=True):
    version: Annotated[Any, WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string"}]})] = Field(
        description="A whole number or a time that grows with each save, such as the post's updated_at."
    )
    booking: SkipValidation[ReservationInput | None] = Field(
        description="Null if the post wants no push. A send_at less than a day past goes now, and an older one never."
    )


@dataclass(frozen=True, kw_only=True)
class WantedPush:
    body: Json
    booking: Booking
    time: SendTime  # It may be long past.
    is_draft: bool
    fingerprint: str

    @property
    def send_at(self) -> datetime:
        return self.time.instant

    @property
    def can_wait(self) -> bool:
        """Whether it fits in its post's record."""
        return len(wire_json(self.body)) <= MOST_WAITING_BYTES

    def as_of(self, now: datetime) -> Json:
        """Its body, in which a time that has passed is now. The offset stays, since quiet hours may go by it."""
        if self.send_at >= now:
            return self.body
        return self.body | {"send_at": now.astimezone(zone(self.time.zone)).isoformat()}


@dataclass(frozen=True)
class UnusablePush:
    """A hook's entry wants a push at this time, but makes no valid booking."""

    send_at: datetime


@dataclass(frozen=True)
class Wish:
    version: Version
    push: WantedPush | UnusablePush | None
    # These two come from a hook.
    entry: EntryLink | None = None
    published_at: datetime | None = None


def read_wish(body: Json, cloud: Cloud) -> Wish:
    given = checked(SyncInput, body)
    version = read_version(given.version)
    if given.booking is None:
        return Wish(version, None)
    return Wish(version, wanted_push(as_object(given.booking, "booking"), cloud))


def wanted_push(body: Json, cloud: Cloud) -> WantedPush:
    with errors_under("booking"):
        body = writable(body, READ_ONLY)
        given, _ = read_input(ReservationInput, body, None)
        time, _ = parse_send_at(given.send_at, given.time_zone, now=cloud.clock.now(), may_be_past=True)
        booking, _ = admit(given, read_target(given.to)[0], given.time_zone, has_apns=bool(cloud.config.apns_topic))
    return WantedPush(body=body, booking=booking, time=time, is_draft=bool(given.paused), fingerprint=fingerprint(body))


def is_old_news(send_at: datetime, now: datetime) -> bool:
    return now - send_at > OLD_NEWS
