"""Runs the migrations that have not finished, in one instance at a time, and continues itself by task."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import TypeAdapter

from pushahead.cloud.chore_progress import ChoreProgress
from pushahead.cloud.chores import Job, resume_jobs, start_chore, work_until
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.logs import Event, log
from pushahead.cloud.records import Record
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Conflict
from pushahead.operations.migrations import MIGRATIONS
from pushahead.operations.migrations.migration import Migration
from pushahead.project.current import current_settings
from pushahead.project.heartbeats import last_runs
from pushahead.project.settings import StoredSettings
from pushahead.reservations.queries import Reservations
from pushahead.sweeping.repair import RELEASE

# The names of the chores.
MIGRATE = "migrate"
STRAGGLERS = "stragglers"
# Functions are deployed one by one, so the previous release can go on writing for some minutes.
STRAGGLERS_FOR = timedelta(minutes=30)
STRAGGLERS_EVERY = timedelta(seconds=30)

_WATCH = TypeAdapter(tuple[int, datetime])  # A migration's number, and when to stop looking for its stragglers.


class Progress(Record, ChoreProgress, frozen=True):
    collection = "system"

    id: str = "migrations"
    number: int = 0  # The migration that `place` is in.


def unfinished(settings: StoredSettings) -> list[Migration]:
    """In the order in which they will run."""
    waiting = (it for it in MIGRATIONS if it.jobs and it.number not in settings.migrated)
    return sorted(waiting, key=lambda it: (it.background, it.number))


def sends_must_wait(settings: StoredSettings) -> bool:
    return any(not it.background for it in unfinished(settings))


def migrate(cloud: Cloud, *, place: str = "", alone: bool = False) -> None:
    """Anyone may call it, at any time. With `alone` nothing else is running, so it heeds no lease or time limit."""
    ends_at = math.inf if alone else cloud.clock.seconds() + WORK_SECONDS
    if not unfinished(current_settings(cloud, fresh=True)):
        return
    now = cloud.clock.now()
    progress = cloud.store.get(Progress, "migrations") or Progress()
    if progress.lease_left(now) and not alone:
        return
    with suppress(Conflict):  # Someone else has the lease.
        _run(cloud.store.save(progress.leased(now)), cloud, ends_at)


def migrate_for_sends(cloud: Cloud) -> None:
    """For a send that has just been held. The migrations may have ended before it could be found and released."""
    if sends_must_wait(current_settings(cloud, fresh=True)):
        migrate(cloud)
    else:
        _release_sends(cloud)


def catch_stragglers(cloud: Cloud, *, place: str) -> None:
    number, until = _WATCH.validate_json(place)
    now = cloud.clock.now()
    for migration in MIGRATIONS:
        if migration.number == number and migration.stragglers:
            work_until(_retrying_conflicts(migration.stragglers(cloud, now)), cloud, now.timestamp() + WORK_SECONDS)
    if now < until:
        start_chore(STRAGGLERS, cloud, place=place, after=STRAGGLERS_EVERY)


def _run(progress: Progress, cloud: Cloud, ends_at: float) -> None:
    for migration in unfinished(current_settings(cloud, fresh=True)):
        if progress.number != migration.number:
            progress = progress.restarted().but(number=migration.number)
        try:
            jobs = migration.jobs(cloud) if migration.jobs else ()
            remaining = resume_jobs(_retrying_conflicts(jobs), progress, cloud, ends_at)
        except Exception as error:  # A query failed. The lease runs out, and the next caller tries again.
            log(Event.CHORE_FAILED, error, job=MIGRATE, document=f"migration {migration.number}")
            return
        if remaining:
            cloud.store.save(remaining)
            start_chore(MIGRATE, cloud, after=remaining.next_task_after)
            return
        _finish(migration, cloud)
    cloud.store.save(progress.but(leased_until=None))


def _finish(migration: Migration, cloud: Cloud) -> None:
    now = cloud.clock.now()
    # Repair migrates before it leaves a heartbeat, so a project that has one was running before this release.
    if migration.stragglers and last_runs(cloud, ["repair"])["repair"]:
        start_chore(STRAGGLERS, cloud, place=_WATCH.dump_json((migration.number, now + STRAGGLERS_FOR)).decode())

    def record_as_migrated() -> None:
        settings = current_settings(cloud, fresh=True)
        cloud.store.save(settings.but(migrated=tuple(sorted({*settings.migrated, migration.number}))))

    retrying(record_as_migrated)
    if not sends_must_wait(current_settings(cloud, fresh=True)) and not migration.background:
        _release_sends(cloud)


def _release_sends(cloud: Cloud) -> None:
    if Reservations(cloud.store).held().exists():
        start_chore(RELEASE, cloud)


def _retrying_conflicts(jobs: Sequence[Job]) -> list[Job]:
    """In a busy project, no whole pass would be free of conflicts."""
    return [job._replace(retry_conflicts=True) for job in jobs]
