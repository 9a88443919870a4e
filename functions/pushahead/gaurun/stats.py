"""What Gaurun's users watch: its counters and its journal."""

from collections.abc import Iterable, Mapping

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.number_maps import read_in_pages
from pushahead.cloud.records import FORMAT
from pushahead.cloud.store import Store
from pushahead.cloud.writes import SideEffect, Write
from pushahead.gaurun.pushes import PLATFORM_NAMES, Push
from pushahead.project.current import current_settings
from pushahead.reservations.bookings import Entry
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.queries import Reservations, read_shards
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import masked
from pushahead.values.errors import Json
from pushahead.values.times import rfc3339

COUNTERS = "counters"
# The totals are spread over these. At the express queue's 100 tasks a second, each is written under twice a second.
COUNTER_DOCUMENTS = 64
ENDS = ("success", "error")
NO_QUEUE_LIMIT = 2**31 - 1  # Firestore is the queue, and monitors divide by this.


def adding(key: str, amounts: Mapping[str, int]) -> Write:
    return Write(COUNTERS, key, {"v": FORMAT}, increments=amounts)


def totals(names: Iterable[str], store: Store) -> dict[str, int]:
    documents = [it for page in read_in_pages(COUNTERS, 100, store) for it in page.values()]
    return {name: sum(document.get(name, 0) for document in documents) for name in names}


def count_batch(batch: Reservation, cloud: Cloud) -> SideEffect | None:
    """Adds a finished batch's outcomes to the counters, and writes them to the journal."""
    if batch.origin != "gaurun" or batch.tally is None:
        return None
    platform = _platform(batch)
    accepted = batch.tally.count("accepted")
    increments = {f"{platform}_success": accepted, f"{platform}_error": batch.tally.size - accepted}
    write = adding(f"gaurun-{cloud.random.randrange(COUNTER_DOCUMENTS)}", increments)
    return SideEffect([write], lambda: _journal_outcomes(batch, cloud))


def _journal_outcomes(batch: Reservation, cloud: Cloud) -> None:
    if not (cloud.config.gaurun_journal and batch.finished_at):
        return
    ptime = round((batch.finished_at - batch.created_at).total_seconds(), 3)
    first = 0
    for number in range(batch.plan.shards):
        shard = read_shards(batch, [number], cloud)[number]
        chunk = read_chunk(shard.chunk, cloud)
        for index, state in enumerate(shard.all_states()):
            recipient = chunk.recipient(index)
            entry = batch.booking.entries[int(recipient.text_key or 0)]
            about = _about(batch, first + index, recipient.address, entry)
            type = "succeeded-push" if state.outcome == "accepted" else "failed-push"
            journal(type, cloud, **about, ptime=ptime, error=state.reason)
        first += shard.size


def stats(cloud: Cloud) -> Json:
    counts = totals((f"{name}_{end}" for name in PLATFORM_NAMES.values() for end in ENDS), cloud.store)
    return {
        "queue_max": NO_QUEUE_LIMIT,
        "queue_usage": Reservations(cloud.store).queued_batch_pushes(),
        "pusher_max": current_settings(cloud).values.max_in_flight,
        "pusher_count": Reservations(cloud.store).listed(statuses=["sending"], origins=["gaurun"]).count(),
        **{
            platform: {f"push_{end}": counts[f"{platform}_{end}"] for end in ENDS}
            for platform in PLATFORM_NAMES.values()
        },
    }


def journal(type: str, cloud: Cloud, **fields: object) -> None:
    if cloud.config.gaurun_journal:
        log(Event.JOURNAL, type=type, time=rfc3339(cloud.clock.now()), **fields)


def journal_accepted(reservation: Reservation, pushes: list[Push], cloud: Cloud) -> None:
    if cloud.config.gaurun_journal:
        recipients = ((address, push.entry) for push in pushes for address in push.addresses)
        for index, (address, entry) in enumerate(recipients):
            journal("accepted-push", cloud, **_about(reservation, index, address, entry), ptime=0, error="")


def _platform(reservation: Reservation) -> str:
    return PLATFORM_NAMES[reservation.booking.to.kind or "token"]


def _about(reservation: Reservation, index: int, address: str, entry: Entry) -> Json:
    return {
        "id": f"{reservation.id}/{index}",
        "platform": _platform(reservation),
        "token": masked(address),
        "message": entry.text,
        "identifier": entry.identifier,
    }
