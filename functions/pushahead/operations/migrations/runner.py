"""Runs the migrations that have not finished, in one instance at a time, and continues itself by task."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from pydantic import TypeAdapter

from pushahead.cloud.chores import FAILED, Job, start_chore, work_until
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

MIGRATE, STRAGGLERS = "migrate", "stragglers"  # The chores.
LEASE = timedelta(seconds=60)  # As long as a handler runs.
RETRY_AFTER = timedelta(seconds=15)
# Functions are deployed one by one, so the previous release can go on writing for some minutes.
STRAGGLERS_FOR, STRAGGLERS_EVERY = timedelta(minutes=30), timedelta(seconds=30)

_WATCH = TypeAdapter(tuple[int, datetime])  # A migration's number, and when to stop looking for its stragglers.


class Progress(Record, frozen=True):
    """The lease, and how far the migration in hand has come. A crash loses only the work since the lease was taken."""

    collection = "system"

    id: str = "migrations"
    leased_until: datetime | None = None
    number: int = 0
    place: str = ""
    failed: bool = False  # An item failed before `place`, so this pass has to be followed by another.


def unfinished(settings: StoredSettings) -> list[Migration]:
    """In the order in which they will run."""
    waiting = (it for it in MIGRATIONS if it.number not in settings.migrated)
    return sorted(waiting, key=lambda it: (it.background, it.number))


def sends_must_wait(settings: StoredSettings) -> bool:
    return any(not it.background for it in unfinished(settings))


def migrate(cloud: Cloud, *, place: str = "", alone: bool = False) -> None:
    """Anyone may call it, at any time. With `alone` nothing else is running, so it heeds no lease or time limit."""
    ends_at = math.inf if alone else cloud.clock.seconds() + WORK_SECONDS
    if not unfinished(current_settings(cloud, fresh=True)):
        return
    now, progress = cloud.clock.now(), cloud.store.get(Progress, "migrations") or Progress()
    if progress.leased_until and progress.leased_until > now and not alone:
        return
    with suppress(Conflict):  # Someone else has the lease.
        _run(cloud.store.save(progress.but(leased_until=now + LEASE)), cloud, ends_at)


def migrate_for_sends(cloud: Cloud) -> None:
    """For a send that has just been held. The migrations may have ended before it could be found and released."""
    if sends_must_wait(current_settings(cloud, fresh=True)):
        migrate(cloud)
    else:
        _release_sends(cloud)


def catch_stragglers(cloud: Cloud, *, place: str) -> None:
    (number, until), now = _WATCH.validate_json(place), cloud.clock.now()
    for migration in MIGRATIONS:
        if migration.number == number and migration.stragglers:
            work_until(_insisting(migration.stragglers(cloud, now)), cloud, now.timestamp() + WORK_SECONDS)
    if now < until:
        start_chore(STRAGGLERS, cloud, place=place, after=STRAGGLERS_EVERY)


def _run(progress: Progress, cloud: Cloud, ends_at: float) -> None:
    for migration in unfinished(current_settings(cloud, fresh=True)):
        if progress.number != migration.number:
            progress = progress.but(number=migration.number, place="", failed=False)
        try:
            done, place = work_until(_insisting(migration.jobs(cloud)), cloud, ends_at, progress.place)
        except Exception as error:  # A query failed. The lease runs out, and the next caller tries again.
            log(Event.CHORE_FAILED, error, job=MIGRATE, document=f"migration {migration.number}")
            return
        failed, now = progress.failed or FAILED in done, cloud.clock.now()
        if place:
            cloud.store.save(progress.but(leased_until=None, place=place, failed=failed))
            start_chore(MIGRATE, cloud)
            return
        if failed:
            # The lease keeps others from trying sooner. It ends well before the task, since clocks differ.
            cloud.store.save(progress.but(leased_until=now + RETRY_AFTER / 2, place="", failed=False))
            start_chore(MIGRATE, cloud, after=RETRY_AFTER)
            return
        _finish(migration, cloud)
    cloud.store.save(progress.but(leased_until=None))


def _finish(migration: Migration, cloud: Cloud) -> None:
    now = cloud.clock.now()
    # Repair migrates before it leaves a heartbeat, so a project that has one was running before this release.
    if migration.stragglers and last_runs(cloud, ["repair"])["repair"]:
        start_chore(STRAGGLERS, cloud, place=_WATCH.dump_json((migration.number, now + STRAGGLERS_FOR)).decode())

    def note() -> None:
        settings = current_settings(cloud, fresh=True)
        cloud.store.save(settings.but(migrated=tuple(sorted({*settings.migrated, migration.number}))))

    retrying(note)
    if not sends_must_wait(current_settings(cloud, fresh=True)) and not migration.background:
        _release_sends(cloud)


def _release_sends(cloud: Cloud) -> None:
    if Reservations(cloud.store).held().exists():
        start_chore(RELEASE, cloud)


def _insisting(jobs: Sequence[Job]) -> list[Job]:
    """An item that has changed is read again at once. In a busy project no whole pass would be free of conflicts."""

    def act(job: Job, record: Record, cloud: Cloud) -> None:
        cloud.store.act_on(record, lambda latest: job.act(latest, cloud))

    return [job if job.by_page else job._replace(act=partial(act, job)) for job in jobs]
