"""Reads the settings that are in force. Those in a restored database read as paused, so nothing is sent."""

import math
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from pushahead.cloud.chores import start_chore
from pushahead.cloud.config import Config
from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Rejected, Unavailable
from pushahead.cloud.side_by_side import all_at_once
from pushahead.cloud.store import retrying
from pushahead.cloud.writes import Conflict, Write, requiring
from pushahead.project.heartbeats import last_runs
from pushahead.project.restores import CHECK, Home, Restore
from pushahead.project.settings import StoredSettings
from pushahead.values.errors import ApiError

# Workers look at the settings each second, so a change is in force everywhere within five seconds.
SETTINGS_CACHE_SECONDS = 2.0


class Foreign(Rejected):
    """The data is another deployment's. Using it would send one app's pushes through another's Firebase project."""


class _Reading(NamedTuple):
    settings: StoredSettings
    at: float
    home_is_saved: bool


class _Cache:
    latest: _Reading | None = None
    asked_at = -math.inf


T = TypeVar("T")
_assumed: ContextVar[StoredSettings | None] = ContextVar("assumed_settings", default=None)


def current_settings(cloud: Cloud, *, fresh: bool = False, even_if_paused: bool = False) -> StoredSettings:
    """`even_if_paused` is for a caller that doesn't act on the pause, and so can always use the cache."""
    if not fresh and (assumed := _assumed.get()):
        return assumed
    cache = cloud.shared(_Cache)
    latest, cache.asked_at = cache.latest, cloud.clock.seconds()
    is_old = latest is None or cache.asked_at - latest.at > SETTINGS_CACHE_SECONDS
    # A cached pause is never trusted: work that is woken by its lifting must not go back to sleep.
    if latest is None or fresh or is_old or (latest.settings.values.paused and not even_if_paused):
        latest = cache.latest = _read(cloud)
    return latest.settings


def assuming_settings_unchanged(store: Callable[[list[Write]], T], cloud: Cloud) -> T:
    """Saves `store` a round trip: it goes by the settings as last read, and must commit the writes that it is given.

    Those fail the commit if the settings have changed, and `store` then runs again. A busy instance reads them as
    usual, since few of its requests wait for that, and many such commits would queue at the one document.
    """
    cache, now = cloud.shared(_Cache), cloud.clock.seconds()
    latest, was_idle = cache.latest, now - cache.asked_at > SETTINGS_CACHE_SECONDS
    if latest and was_idle and not (latest.settings.values.paused or cloud.database.is_in_doubt(now)):
        cache.asked_at, before = now, _assumed.set(latest.settings)
        try:
            return store([requiring(latest.settings)])
        except (Conflict, ApiError):
            if current_settings(cloud, fresh=True).version == latest.settings.version:
                raise
        finally:
            _assumed.reset(before)
    return store([])


def record_home(cloud: Cloud) -> StoredSettings:
    """Saves the settings if they don't yet say where they are. Any other save of them does so too."""
    was_unknown = not cloud.database.identity
    if was_unknown:
        cloud.database.ask()
    settings = current_settings(cloud, fresh=was_unknown)
    latest = cloud.shared(_Cache).latest
    return settings if latest and latest.home_is_saved else _save_as_found(cloud)


def restore_is_unchecked(cloud: Cloud) -> bool:
    restore = current_settings(cloud).restore
    return restore is not None and restore.checked_at is None


def was_ever_used(feature: str, cloud: Cloud) -> bool:
    return feature in current_settings(cloud, even_if_paused=True).in_use


def is_ours(home: Home, config: Config) -> bool:
    return home.deployment in (config.name, config.previous_name)


def _read(cloud: Cloud) -> _Reading:
    began = cloud.clock.seconds()
    stored = _read_stored(cloud)
    found = _as_found_here(stored, cloud)
    if found.restore != stored.restore:
        with suppress(Unavailable):  # They read as paused all the same, and repair does this too.
            found = stored = _save_as_found(cloud)  # Which fixes the moment at which the restore was found.
            start_chore(CHECK, cloud, queue="chores")  # The one queue that every function may use.
    return _Reading(found, began, home_is_saved=found.home == stored.home)


def _read_stored(cloud: Cloud) -> StoredSettings:
    now = cloud.clock.seconds()
    calls: list[Callable[[], Any]] = [lambda: cloud.store.get(StoredSettings, "settings")]
    if cloud.database.is_in_doubt(now):
        calls.append(cloud.database.ask)
    stored: StoredSettings | None = all_at_once(*calls)[0]
    cloud.database.answered_a_read(now)
    return stored or StoredSettings()


def _save_as_found(cloud: Cloud) -> StoredSettings:
    def save() -> StoredSettings:
        stored = _read_stored(cloud)
        found = _as_found_here(stored, cloud)
        return found if found == stored else cloud.store.save(found)

    return retrying(save)


def _as_found_here(stored: StoredSettings, cloud: Cloud) -> StoredSettings:
    """With this database as their home, and with all sending stopped if they came from another."""
    config, identity, home = cloud.config, cloud.database.identity, stored.home
    if home and not is_ours(home, config):
        raise Foreign(f"Firestore: the data in {config.database} belongs to the deployment {home.deployment}")
    here = Home(deployment=config.name, database=config.database, uid=identity.uid if identity else "")
    if home is None:  # A new project's data, or an earlier release's.
        existed_at = last_runs(cloud, ["repair"])["repair"]
        is_copy = bool(config.previous_database)
    elif home.is_same_database(here):
        here = here.but(uid=here.uid or home.uid)
        existed_at, is_copy = home.existed_at, False
    else:
        existed_at, is_copy = None, True
    now, restore = cloud.clock.now(), stored.restore
    if is_copy or (identity and existed_at and existed_at < identity.created_at):
        restore = Restore(found_at=now, backup_at=existed_at)
        existed_at = None
    if not here.uid:
        here = here.but(existed_at=existed_at or now)
    return (stored.stopped_for(restore) if restore else stored).but(home=here)
