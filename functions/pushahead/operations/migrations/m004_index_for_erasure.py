"""Gives older chunks and schedules the indexed field `reach`, by which an erasure finds them, and chunks their time."""

import time
from datetime import UTC, datetime, timedelta

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import select
from pushahead.cloud.records import Record
from pushahead.operations.migrations.migration import Migration
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.directories import DirectoryPage
from pushahead.schedules.schedule import Schedule

CHUNKS_A_PAGE = 16  # Each can be most of a megabyte.


class ChunkOrPage(Record, frozen=True, extra="allow"):
    """The pages of directories are stored among the chunks, and no query tells them apart."""

    collection = "chunks"
    hashes_id = True


def _index(old: ChunkOrPage, cloud: Cloud) -> None:
    fields = old.model_dump()
    if "addresses" in fields and "made_at" not in fields:
        chunk = Chunk.model_validate(fields).but(version=old.version, nonces=old.nonces)
        cloud.store.save(chunk.but(made_at=_last_written(old, cloud)))
    elif "packed" in fields:  # Saving it in today's format takes it out of the query.
        cloud.store.save(DirectoryPage.model_validate(fields).but(version=old.version, nonces=old.nonces))


def _last_written(record: Record, cloud: Cloud) -> datetime:
    """An erasure that is still waiting must spare what was booked after it. Local mode's clock is not Firestore's."""
    seconds = (record.version or 0) / 1e9
    return min(datetime.fromtimestamp(seconds, UTC), cloud.clock.now() - timedelta(seconds=time.time() - seconds))


def _jobs(cloud: Cloud) -> list[Job]:
    """Tombstones have no `held`."""
    schedules = select(Schedule, cloud.store, ("v", "in", (1, 2)), ("held", "in", (False, True)))
    return [
        Job("schedules", schedules, lambda schedule, cloud: cloud.store.save(schedule)),
        Job("chunks", select(ChunkOrPage, cloud.store, ("v", "==", 1)), _index, page=CHUNKS_A_PAGE),
    ]


MIGRATION = Migration(number=4, jobs=_jobs, background=True, stragglers=lambda cloud, _: _jobs(cloud))
