"""Reads and changes the project-wide settings."""

from collections.abc import Sequence
from datetime import timedelta

from pydantic import Field

from pushahead.cloud.chores import start_chore
from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import overwriting
from pushahead.operations import approval_rule, retiming
from pushahead.operations.doctor import capacity
from pushahead.operations.restoring import pushes, review
from pushahead.project.callers import Caller
from pushahead.project.current import current_settings
from pushahead.project.history import new_change
from pushahead.project.restores import CHECK, Restore, RestoreView
from pushahead.project.settings import Settings, StoredSettings
from pushahead.project.settings_input import patched
from pushahead.sending.budget.provider_state import read_provider_state, traffic_stage
from pushahead.sending.budget.traffic_plans import Stage
from pushahead.sweeping.repair import RELEASE
from pushahead.values.errors import ApiWarning, Json, WrongState

# The second release finds work that saw the pause, but had not yet marked itself held when the first one looked.
RELEASES = (timedelta(0), timedelta(seconds=5))


class SettingsView(Settings, frozen=True):
    require_app_check: bool
    warnings: list[ApiWarning]
    traffic: Stage | None = Field(description="Where the traffic plan stands, and why.")
    restore: RestoreView | None = Field(description="Set from a restore of the database until the stop is lifted.")


def view(cloud: Cloud) -> SettingsView:
    stored, now = current_settings(cloud, fresh=True), cloud.clock.seconds()
    stage = traffic_stage(read_provider_state("fcm", cloud), stored, now) if stored.values.traffic_plan else None
    warnings = [*stored.values.risks(), *capacity.warnings(stored.values, cloud.config)]
    warnings += approval_rule.warnings(stored.values.approval, cloud.config)
    shown = stored.values.as_json() | {"require_app_check": stored.values.needs_app_check(local=cloud.config.emulated)}
    restore = review.view(stored.restore, cloud) if stored.restore else None
    return SettingsView(**shown, warnings=warnings, traffic=stage, restore=restore)


def change(patch: Json, cloud: Cloud, *, by: Caller) -> SettingsView:
    before, after = retrying(lambda: _save(patch, cloud, by=by))
    changed = {name: value for name, value in after.values.as_json().items() if name in patch}
    log(Event.SETTINGS_CHANGED, by=by.name, changed=changed)
    # Even if it was not paused: this may repeat a request that was saved and then failed.
    if "paused" in patch and not after.values.paused:
        _try_to_start(RELEASE, RELEASES, cloud)  # Held work also looks again by itself.
    if retiming.bear_on_times(before, after):
        _try_to_start(retiming.RETIME, [retiming.RETIME_AFTER], cloud)
    if "approval" in patch and after.values.approval:
        _try_to_start(approval_rule.REVIEW, [approval_rule.REVIEW_AFTER], cloud)  # Each is checked as it starts too.
    return view(cloud)


def _try_to_start(name: str, delays: Sequence[timedelta], cloud: Cloud) -> None:
    try:
        for delay in delays:
            start_chore(name, cloud, after=delay)
    except Unavailable as error:
        log(Event.ENQUEUE_FAILED, ids=[name], cause=str(error))


def _save(patch: Json, cloud: Cloud, *, by: Caller) -> tuple[StoredSettings, StoredSettings]:
    """Returns the settings before and after."""
    stored = current_settings(cloud, fresh=True)
    settings = patched(stored, patch, now=cloud.clock.now())
    retiming.check_zones(stored, settings, cloud)
    if stored.restore and not settings.values.paused:
        _require_checked(stored.restore, cloud)
        settings = settings.but(restore=None)
    before, values = stored.values.as_json(), settings.values.as_json()
    change = new_change("settings_changed", cloud, by=by).between(before, values)
    entry = [overwriting(change)] if change.changes else []
    if not (entry and patch.get("paused")):
        cloud.store.save(settings, *entry)
        return stored, settings
    cloud.store.save(settings)  # The emergency stop depends on no other document.
    try:
        cloud.store.commit(*entry)
    except Unavailable as error:
        log(Event.HISTORY_FAILED, action=change.action, by=by.name, cause=str(error))
    return stored, settings


def _require_checked(restore: Restore, cloud: Cloud) -> None:
    """Lifting the stop ends a restore, and must release nothing that fell due during it."""
    if restore.checked_at is None:
        start_chore(CHECK, cloud)
    if restore.checked_at is None or not pushes.pause_due(restore, cloud):
        text = "The database was restored, and is still being checked. Lift the stop once that has finished."
        raise WrongState("restore_unchecked", text)
