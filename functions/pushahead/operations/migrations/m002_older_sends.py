"""Brings older sends up to date, above all so that a person's history and an erasure can find them.

The first release kept no hashes of a short list, no stretches of a plan and no departures of a shard. Its reservations
also lack the indexed fields `reach`, `finished`, `active_until` and `follows`, which saving them again adds.
The second release's pushes to topics lack `topic_send_at`, by which the calendar finds them.
"""

from datetime import datetime
from itertools import accumulate

from pushahead.audiences.kinds.narrowing import Bookmark
from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Filter, select
from pushahead.cloud.store import Conversion, Store
from pushahead.operations.migrations.migration import Migration
from pushahead.reservations.chunks import MOST_INDEXED, Chunk, StoredList
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.schedules.schedule import Schedule
from pushahead.values.addresses import TOPIC_KINDS, short_hash
from pushahead.values.errors import Json


def _add_hashes(booked: Json, store: Store) -> None:
    stored = booked["booking"]["to"].get("stored")
    if stored and stored.get("marks") is None and sum(stored["sizes"]) <= MOST_INDEXED:
        chunks = store.get_all(Chunk, StoredList.model_validate(stored).chunk_ids()).values()
        stored["marks"] = list(dict.fromkeys(short_hash(it) for chunk in chunks for it in chunk.addresses)) or None


def _add_stretch(reservation: Json, _: Store) -> None:
    """The shards that were planned without a directory may hold anyone."""
    plan = reservation["plan"]
    steps = plan.get("stretches", [])
    if unmapped := steps[0]["first"] if steps else plan["shards"]:
        plan["stretches"] = [{"begin": 0, "end": 1, "first": 0, "shards": unmapped}, *steps]


def _add_bookmark(reservation: Json, _: Store) -> None:
    """A scan used to leave a bare key. Any of its queries can carry on from a key, so the first will do."""
    plan = reservation["plan"]
    if reservation["booking"]["to"]["source"] in ("all", "segment") and plan["cursor"] and "~" not in plan["cursor"]:
        began = datetime.fromisoformat(reservation["started_at"] or reservation["starts_at"])
        plan["cursor"] = Bookmark(plan["cursor"], 0, began).cursor()


def _add_departures(shard: Json, _: Store) -> None:
    """From the count of requests in each second. The times come out early if there were many retries."""
    departures = shard.get("departures", [])
    known_from = departures[0][0] if departures else shard["cursor"]
    requests = sorted((int(second), count) for second, count in shard["tally"]["requests"].items())
    indexes = accumulate((count for _, count in requests), initial=0)
    worked_out = [[index, second] for index, (second, _) in zip(indexes, requests, strict=False) if index < known_from]
    shard["departures"] = [*worked_out, *departures]


def _jobs(cloud: Cloud) -> list[Job]:
    """No query finds a missing field. But the second release left `held` out unless true, and tombstones have none."""
    unfinished: Filter = ("status", "in", ("pending", "enqueued", "sending", "paused"))
    return [
        Job("unfinished", select(Reservation, cloud.store, ("v", "==", 1), ("held", "==", False), unfinished), _save),
        Job("others", select(Reservation, cloud.store, ("v", "==", 1), ("held", "in", (False, True))), _save),
    ]


def _save(reservation: Reservation, cloud: Cloud) -> None:
    cloud.store.save(reservation)


def _topics(cloud: Cloud) -> Job:
    """That release stamped most pushes as format 1, so this reads them all, and is not run again for stragglers."""
    return Job("topics", Reservations(cloud.store).listed(), _save_if_to_a_topic)


def _save_if_to_a_topic(reservation: Reservation, cloud: Cloud) -> None:
    if reservation.booking.to.kind in TOPIC_KINDS:
        _save(reservation, cloud)


MIGRATION = Migration(
    number=2,
    conversions=[
        Conversion(Reservation, 3, _add_hashes),
        Conversion(Schedule, 3, _add_hashes),
        Conversion(Reservation, 3, _add_stretch),
        Conversion(Reservation, 3, _add_bookmark),
        Conversion(Shard, 3, _add_departures),
    ],
    jobs=lambda cloud: [*_jobs(cloud), _topics(cloud)],
    background=True,
    stragglers=lambda cloud, _: _jobs(cloud),
)
