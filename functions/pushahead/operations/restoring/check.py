"""Makes a restored database safe to send from, in one instance at a time, and continues itself by task."""

from collections.abc import Callable
from datetime import timedelta

from pushahead.cloud.chores import FAILED, start_chore, work_until
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS, save_with_effects
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Rejected
from pushahead.cloud.store import NewerFormat, retrying
from pushahead.operations.migrations import runner
from pushahead.operations.restoring import new_pushes, people, pushes, review, schedules
from pushahead.people.erasure import daily_pass
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings, is_ours, record_home, restore_is_unchecked
from pushahead.project.heartbeats import OLDEST, beat, last_runs
from pushahead.project.notices.delivery import new_notice
from pushahead.project.restores import CHECK, Home, Restore
from pushahead.project.settings import StoredSettings
from pushahead.sweeping.repair import REPAIR

LEASE = timedelta(seconds=60)  # As long as a handler runs.
RETRY_AFTER = timedelta(seconds=15)


def watch(cloud: Cloud) -> bool:
    """Repair's first step. Returns whether it may go on: until the check is over, overdue work must not be woken."""
    settings = record_home(cloud)
    if not (restore := settings.restore):
        return not _rests_once(settings.home, cloud)
    log(Event.RESTORED, checked=restore.checked_at is not None)
    if restore.checked_at is None:
        if not (restore.leased_until and restore.leased_until > cloud.clock.now()):
            start_chore(CHECK, cloud)
        return False
    pushes.pause_due(restore, cloud)
    return True


def _rests_once(home: Home | None, cloud: Cloud) -> bool:
    """Data that has long gone unrepaired may be a backup, so the admin API gets a second chance to say so."""
    if not (home and home.existed_at and cloud.clock.now() - home.existed_at > OLDEST["repair"]):
        return False
    if is_first := last_runs(cloud, ["repair"])["repair"] == home.existed_at:
        beat("repair", cloud)
    return is_first


def start(cloud: Cloud, *, by: Caller) -> None:
    """From the beginning, even if it has finished: the old database may have been written to since."""

    def attempt() -> None:
        settings = current_settings(cloud, fresh=True)
        restore = settings.restore.to_check_again() if settings.restore else Restore(found_at=cloud.clock.now())
        cloud.store.save(settings.stopped_for(restore))

    retrying(attempt)
    log(Event.RESTORED, checked=False, by=by.name)
    start_chore(CHECK, cloud)


def run(cloud: Cloud, *, place: str = "") -> None:
    """A crash loses only the work since the lease was taken, and repair calls it again."""
    ends_at = cloud.clock.seconds() + WORK_SECONDS
    if restore_is_unchecked(cloud) and runner.sends_must_wait(
        current_settings(cloud)
    ):  # An older backup is converted first.
        runner.migrate(cloud)
        start_chore(
            CHECK, cloud, after=RETRY_AFTER if runner.sends_must_wait(current_settings(cloud)) else timedelta(0)
        )
        return
    if not (restore := retrying(lambda: _take_lease(cloud))):
        return
    old = cloud.store_of(restore.compared_with) if restore.compared_with else None
    left_behind = set[str]()
    # People come first, since a run or a batch is planned as soon as it is stored, even if it is paused.
    jobs = [
        *(people.jobs(restore, old, cloud) if old else ()),
        *pushes.jobs(restore, old, cloud),
        *(new_pushes.jobs(restore, old, left_behind) if old else ()),
        *schedules.jobs(restore, old, left_behind, cloud),
    ]
    done, place = work_until(jobs, cloud, ends_at, restore.place)
    for id in sorted(left_behind):
        log(Event.LEFT_BEHIND, id=id)
    after = restore.leaving(left_behind).but(place=place, failed=restore.failed or FAILED in done, leased_until=None)
    if place:
        _save_progress(restore, lambda it: cloud.store.save(it.but(restore=after)), cloud)
        start_chore(CHECK, cloud)
    elif after.failed:
        _save_progress(restore, lambda it: cloud.store.save(it.but(restore=after.but(failed=False))), cloud)
        start_chore(CHECK, cloud, after=RETRY_AFTER)
    else:
        _finish(restore, after.but(checked_at=cloud.clock.now()), cloud)


def _take_lease(cloud: Cloud) -> Restore | None:
    settings, now = current_settings(cloud, fresh=True), cloud.clock.now()
    restore = settings.restore
    if restore is None or restore.checked_at:
        return None
    if restore.leased_until and restore.leased_until > now:  # Whoever has it may have died.
        start_chore(CHECK, cloud, after=restore.leased_until - now)
        return None
    readable = cloud.config.previous_database if _can_read_previous(cloud) else None
    if readable != restore.compared_with:  # The jobs differ, so the place means nothing.
        restore = restore.but(compared_with=readable, place="", failed=False)
    backup_at = restore.backup_at or last_runs(cloud, ["repair"])["repair"]
    return cloud.store.save(settings.but(restore=restore.but(backup_at=backup_at, leased_until=now + LEASE))).restore


def _can_read_previous(cloud: Cloud) -> bool:
    """A passing failure is raised, so that it is never taken for a database that has gone."""
    if not (name := cloud.config.previous_database):
        return False
    try:
        settings = cloud.store_of(name).get(StoredSettings, "settings")
    except (Rejected, NewerFormat) as error:
        log(Event.PREVIOUS_UNREADABLE, database=name, cause=str(error))
        return False
    if settings and settings.home and not is_ours(settings.home, cloud.config):
        log(Event.PREVIOUS_UNREADABLE, database=name, cause=f"it belongs to the deployment {settings.home.deployment}")
        return False
    return settings is not None  # One that was emptied would say that nobody has opted out.


def _finish(leased: Restore, checked: Restore, cloud: Cloud) -> None:
    notice = new_notice("deployment.restored", review.view(checked, cloud).model_dump(mode="json"), cloud)
    _save_progress(leased, lambda it: save_with_effects(it.but(restore=checked), [notice], cloud), cloud)
    daily_pass.start_if_needed(cloud)
    start_chore(REPAIR, cloud)


def _save_progress(leased: Restore, save: Callable[[StoredSettings], object], cloud: Cloud) -> None:
    """Unless the check has been started again, or taken over."""
    retrying(lambda: (settings := current_settings(cloud, fresh=True)).restore == leased and save(settings))
