"""Everything that the rest of the code needs from Google Cloud: storage, tasks, the clock and the settings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from pushahead.cloud.clock import Clock
from pushahead.cloud.collections.budget import Seats, Waiters
from pushahead.cloud.collections.history import History
from pushahead.cloud.collections.opens import Opens
from pushahead.cloud.collections.recipients import Audiences, Chunks, Orphans, Shards
from pushahead.cloud.collections.selection import Collection
from pushahead.cloud.collections.work import Notices, Reservations, Schedules
from pushahead.cloud.config import Config
from pushahead.cloud.databases import Database
from pushahead.cloud.firestore import Firestore
from pushahead.cloud.outages import Rejected, Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import Conversion, Store, retrying
from pushahead.cloud.tasks import CHORES, Task, Tasks
from pushahead.model.project.restores import CHECK, Heartbeat, Home, Restore
from pushahead.model.project.settings import StoredSettings

# Workers look at the settings each second, so a change is in force everywhere within five seconds.
SETTINGS_CACHE_SECONDS = 2.0


class Foreign(Rejected):
    """The data is another deployment's. Using it would send one app's pushes through another's Firebase project."""


class Cloud:
    def __init__(self, config: Config, clock: Clock, random: Random, conversions: Sequence[Conversion] = ()) -> None:
        self.config, self.clock, self.random = config, clock, random
        self.store = store = Store(Firestore(config), random, conversions)
        self.reservations, self.schedules, self.notices = Reservations(store), Schedules(store), Notices(store)
        self.audiences, self.chunks, self.orphans = Audiences(store), Chunks(store), Orphans(store)
        self.shards, self.opens = Shards(store), Opens(store)
        self.seats, self.waiters = Seats(store), Waiters(store)
        self.history = History(store)
        self.tasks = Tasks(config, self.random)
        self.database = Database(config)
        self._conversions, self._other_stores = conversions, dict[str, Store]()
        self._home_is_saved = False
        self._settings: tuple[float, StoredSettings] | None = None

    @property
    def collections(self) -> list[Collection[Any]]:
        return [it for it in vars(self).values() if isinstance(it, Collection)]

    def new_id(self) -> str:
        return f"{self.random.getrandbits(96):024x}"

    def settings(self, *, fresh: bool = False, even_if_paused: bool = False) -> StoredSettings:
        """`even_if_paused` is for a caller that doesn't act on the pause, and so can always use the cache."""
        now, cached = self.clock.seconds(), self._settings
        # A cached pause is never trusted: work that is woken by its lifting must not go back to sleep.
        doubtful = cached and cached[1].values.paused and not even_if_paused
        if fresh or not cached or now - cached[0] > SETTINGS_CACHE_SECONDS or doubtful:
            here = self._as_found_here(stored := self._read_settings())
            if here.restore != stored.restore:
                with suppress(Unavailable):  # They read as paused all the same, and repair does this too.
                    here = stored = self._save_found_restore()
            cached = self._settings = now, here
            self._home_is_saved = here.home == stored.home
        return cached[1]

    def record_home(self) -> StoredSettings:
        """Saves the settings if they don't yet say where they are. Any other save of them does so too."""
        if was_unknown := not self.database.identity:
            self.database.ask()
        settings = self.settings(fresh=was_unknown)
        return settings if self._home_is_saved else retrying(self._save_as_found)

    def owns(self, home: Home) -> bool:
        return home.deployment in (self.config.name, self.config.previous_name)

    def store_of(self, database: str) -> Store:
        """Another database in the same project."""
        if database not in self._other_stores:
            firestore = Firestore(self.config.model_copy(update={"database": database}))
            self._other_stores[database] = Store(firestore, self.random, self._conversions)
        return self._other_stores[database]

    def _save_as_found(self) -> StoredSettings:
        here = self._as_found_here(stored := self._read_settings())
        return here if here == stored else self.store.save(here)

    def _save_found_restore(self) -> StoredSettings:
        """Fixes the moment at which it was found, and starts the check on the one queue that every function has."""
        saved = retrying(self._save_as_found)
        with suppress(Unavailable):
            self.tasks.create(Task(kind=CHORES, id=CHECK), "chores", self.clock.now())
        return saved

    def _read_settings(self) -> StoredSettings:
        now = self.clock.seconds()
        calls: list[Callable[[], Any]] = [lambda: self.store.get(StoredSettings, "settings")]
        if self.database.is_in_doubt(now):
            calls.append(self.database.ask)
        stored: StoredSettings | None = side_by_side(lambda call: call(), calls)[0]
        self.database.answered_a_read(now)
        return stored or StoredSettings()

    def _as_found_here(self, stored: StoredSettings) -> StoredSettings:
        """Settings from another database read as paused, so nothing is sent even before anything has been saved."""
        config, identity, home = self.config, self.database.identity, stored.home
        if home and not self.owns(home):
            raise Foreign(f"Firestore: the data in {config.database} belongs to the deployment {home.deployment}")
        here = Home(deployment=config.name, database=config.database, uid=identity.uid if identity else "")
        if home is None:  # A new project's data, or an earlier release's.
            repaired = self.store.get(Heartbeat, "repair")
            existed_at, is_copy = repaired and repaired.at, bool(config.previous_database)
        elif home.is_same_database(here):
            here, existed_at, is_copy = here.but(uid=here.uid or home.uid), home.existed_at, False
        else:
            existed_at, is_copy = None, True
        now, restore = self.clock.now(), stored.restore
        if is_copy or (identity and existed_at and existed_at < identity.created_at):
            restore, existed_at = Restore(found_at=now, backup_at=existed_at), None
        here = here if here.uid else here.but(existed_at=existed_at or now)
        return (stored.stopped_for(restore) if restore else stored).but(home=here)
