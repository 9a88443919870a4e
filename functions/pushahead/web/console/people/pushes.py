"""What a person was sent, and why a push left them out."""

from datetime import datetime
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.results.messages import USUAL_PERIOD, SentMessage
from pushahead.values.addresses import ANYONE, short_hash
from pushahead.web.console.people.persons import Person
from pushahead.web.console.pushes.absence import why_left_out

MESSAGES_A_PAGE = 50
SENDS_EXPLAINED = 30


class Push(NamedTuple):
    at: datetime
    reservation: Reservation
    message: SentMessage | None = None
    causes: tuple[str, ...] = ()  # Of there being no message.


def pushes_to(person: Person, cloud: Cloud, cursor: str | None) -> tuple[list[Push], str | None]:
    """Newest first, and the cursor for more. Only the first page has those that left the person out."""
    now = cloud.clock.now()
    sent = person.messages(cloud, start=now - USUAL_PERIOD, limit=MESSAGES_A_PAGE, cursor=cursor)
    sends = cloud.store.get_all(Reservation, list({it.reservation_id for it in sent.items}))
    pushes = [
        Push(it.sent_at or send.started_at or now, send, it)
        for it in sent.items
        if (send := sends.get(it.reservation_id))
    ]
    if not cursor:
        # A send that began before the end of this page may have its message on the next.
        since = min((it.at for it in pushes), default=now) if sent.next_cursor else now - USUAL_PERIOD
        pushes += [
            Push(it.started_at, it, causes=_causes(person, it, cloud))
            for it in _might_have_reached(person, since, now, cloud)
            if it.id not in sends and it.started_at and it.started_at > since
        ]
    return sorted(pushes, key=lambda it: it.at, reverse=True), sent.next_cursor


def _might_have_reached(person: Person, since: datetime, now: datetime, cloud: Cloud) -> list[Reservation]:
    """Finished sends to the registry, or to them by id. Those pass over a device without recording it."""

    def latest(hashed: str, *sources: str) -> list[Reservation]:
        found, _ = Reservations(cloud.store).reaching_between(hashed, since, now).page(SENDS_EXPLAINED)
        return [it for it in found if it.booking.to.source in sources]

    return latest(ANYONE, "all", "segment") + (latest(short_hash(person.user.id), "users") if person.user else [])


def _causes(person: Person, send: Reservation, cloud: Cloud) -> tuple[str, ...]:
    """Judged by how the person stands now, since how they stood then isn't kept."""
    assert send.started_at
    if not person.devices:
        return ("They have no device.",)
    if not (known := [it for it in person.devices if (it.user_since or it.registered_at) <= send.started_at]):
        return ("The push went out before they had any of these devices.",)
    # One device for each cause. On this page, "it" could be taken for the push.
    examples = {why_left_out(device, send, cloud): device for device in known}
    subject = "The device" if len(known) == 1 else "Each device"
    if len(examples) > 1:
        subject = "One device"
    return tuple(why_left_out(device, send, cloud, subject) for device in examples.values())
