"""The one object through which the code reaches the outside, and through which subjects reach each other."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any, TypeVar

from pushahead.cloud.clock import Clock
from pushahead.cloud.config import Config
from pushahead.cloud.databases import Database
from pushahead.cloud.firestore import Firestore
from pushahead.cloud.providers.sender import Senders
from pushahead.cloud.store import Conversion, Store
from pushahead.cloud.tasks import Tasks

T = TypeVar("T")


class Cloud:
    """Made once in each process, by `operations.wiring.connect`."""

    def __init__(
        self, config: Config, clock: Clock, random: Random, senders: Senders, extensions: Sequence[object]
    ) -> None:
        self.config = config
        self.clock = clock
        self.random = random
        self.senders = senders
        self._extensions = extensions
        self._shared: dict[object, Any] = {}
        self._other_stores: dict[str, Store] = {}
        self.store = Store(Firestore(config), random, self.extensions(Conversion))
        self.tasks = Tasks(config, random)
        self.database = Database(config)

    def new_id(self) -> str:
        return f"{self.random.getrandbits(96):024x}"

    def extensions(self, kind: type[T]) -> list[T]:
        """What the subjects have registered for one seam, in order. It lets a folder call those above it."""
        return [extension for extension in self._extensions if isinstance(extension, kind)]

    def shared(self, kind: Callable[[], T]) -> T:
        """The process's one instance of a cache, made on first use."""
        instance: T = self._shared.get(kind) or self._shared.setdefault(kind, kind())
        return instance

    def store_of(self, database: str) -> Store:
        """Another database in the same project."""
        if database not in self._other_stores:
            firestore = Firestore(self.config.model_copy(update={"database": database}))
            self._other_stores[database] = Store(firestore, self.random, self.extensions(Conversion))
        return self._other_stores[database]
