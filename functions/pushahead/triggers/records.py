"""What is stored between an event and its push. Hundreds are written a second, so no index begins with a time."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain
from typing import Literal, Self, TypeVar

from pydantic_core import to_json

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Filter, Selection
from pushahead.cloud.records import Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Write, deleting, saving
from pushahead.people.device_queries import HASHES_A_QUERY
from pushahead.triggers.rules import Push, State
from pushahead.values.addresses import digest, short_hash
from pushahead.values.errors import Json
from pushahead.values.groups import halved_to_fit, in_groups

REPEATS_IGNORED = timedelta(days=7)
# An index takes about 500 writes a second where its entries are in sequence. This many ranges share them.
SPREAD = 8
MOST_PUSHES, MOST_BYTES = 100, 200_000  # Of one document of due pushes.


class Spread(Record, frozen=True):
    hashes_id = True

    def indexed(self) -> Json:
        return {"spread": int(self.key(self.id)[:4], 16) % SPREAD}


S = TypeVar("S", bound=Spread)


def subject_of(*names: str) -> str:
    """One hash for several names, whatever characters they hold."""
    return digest(to_json(names).decode())


class Event(Spread, frozen=True):
    """That an event happened, in hashes and without its values. It tells repeats, and what came after what."""

    collection = "events"

    user: str
    subjects: tuple[str, str]  # Of its user and its name, and of those and its key.
    at: datetime
    received_at: datetime
    stale_at: datetime

    def indexed(self) -> Json:
        own = {"lookup": self.id, "subjects": self.subjects, "at": self.at, "stale_at": self.stale_at}
        return super().indexed() | own | {"user": self.user}


class Wait(Spread, frozen=True):
    """One for each trigger, user and key that has a push waiting, a digest's period open, or its one push sent."""

    collection = "waits"

    trigger: str
    user: str  # A hash.
    group: str  # The same for all of this trigger's and user's keys.
    state: State = State()
    changed_at: datetime

    @staticmethod
    def id_of(trigger: str, user_id: str, key: str) -> str:
        return subject_of(trigger, user_id, key)

    @classmethod
    def empty(cls, trigger: str, user_id: str, key: str, now: datetime) -> Self:
        id, group = cls.id_of(trigger, user_id, key), subject_of(trigger, user_id)
        return cls(id=id, trigger=trigger, user=short_hash(user_id), group=group, changed_at=now)

    @property
    def pushes(self) -> tuple[Push, ...]:
        return (self.state.push,) if self.state.push else ()

    @property
    def wake_at(self) -> datetime | None:
        return self.state.push.fell_due_at if self.state.push else None

    def storing(self) -> Write:
        return deleting(self) if self.state == State() else saving(self)

    def indexed(self) -> Json:
        state = self.state
        return super().indexed() | {
            "lookup": (self.id, self.group) if state.push else (self.id,),
            "user": self.user,
            "wake_at": self.wake_at or ...,
            "stale_at": ... if state.push or state.was_sent else state.period_ends,
        }


class DuePushes(Spread, frozen=True):
    """Pushes of one trigger that need no wait of their own. Sharing a document saves each three operations."""

    collection = "due_pushes"

    trigger: str
    made_at: datetime
    wake_at: datetime
    pushes: tuple[Push, ...]

    @classmethod
    def holding(cls, trigger: str, pushes: Iterable[Push], wake_at: datetime, cloud: Cloud) -> list[Self]:
        groups = in_groups(list(pushes), MOST_PUSHES)
        pieces = (piece for some in groups for piece in halved_to_fit(some, lambda it: len(to_json(it)) <= MOST_BYTES))
        return [
            cls(id=cloud.new_id(), trigger=trigger, made_at=cloud.clock.now(), wake_at=wake_at, pushes=tuple(it))
            for it in pieces
        ]

    def indexed(self) -> Json:
        reach = sorted({short_hash(push.user_id) for push in self.pushes})
        return super().indexed() | {"wake_at": self.wake_at, "reach": reach}


class PutOffPushes(DuePushes, frozen=True):
    """Those that have to be gathered again: after quiet hours, for a second look, or in their user's next turn."""

    collection = "put_off_pushes"


Source = DuePushes | Wait  # What a tick finds.


class Spreads(Collection[S]):
    def every(self) -> Selection[S]:
        return self._where()

    def due(self, by: datetime) -> Selection[S]:
        return self._until("wake_at", by)

    def stale(self, by: datetime) -> Selection[S]:
        return self._until("stale_at", by)

    def _until(self, field: str, by: datetime) -> Selection[S]:
        return self._where(("spread", "in", range(SPREAD)), (field, "<=", by), order=(field,))

    def _looked_up(self, operator: Literal["in", "contains_any"], values: Iterable[str]) -> dict[str, S]:
        """By id. Most are not there, and a query costs a read only for those that are."""
        groups = in_groups(sorted(set(values)), HASHES_A_QUERY)
        return {it.id: it for it in self._all_of([self._where(("lookup", operator, some)) for some in groups])}

    def _all_of(self, selections: Sequence[Selection[S]]) -> Iterator[S]:
        found = side_by_side(lambda it: list(chain.from_iterable(it.in_pages(500))), selections)
        return chain.from_iterable(found)


class Events(Spreads[Event]):
    kind = Event

    def among(self, ids: Iterable[str]) -> dict[str, Event]:
        return self._looked_up("in", ids)

    def kept_beyond(self, moment: datetime) -> Selection[Event]:
        return self._where(("spread", "in", range(SPREAD)), ("stale_at", ">=", moment), order=("stale_at",))

    def since(self, moments: dict[str, datetime]) -> Iterator[Event]:
        """Those of each subject from its moment on, and perhaps a few from just before."""
        groups = in_groups(sorted(moments, key=moments.__getitem__), HASHES_A_QUERY)
        return self._all_of([self._since(some, moments[some[0]]) for some in groups])

    def _since(self, subjects: Sequence[str], moment: datetime) -> Selection[Event]:
        wanted: list[Filter] = [("subjects", "contains_any", subjects), ("at", ">=", moment)]
        return self._where(*wanted, order=("at",))

    def of_users(self, hashes: Sequence[str]) -> Selection[Event]:
        return self._where(("user", "in", hashes))

    def samples(self, now: datetime) -> Sequence[Selection[Event]]:
        return [self._since(["-"], now), self.stale(now), self.of_users(["-"])]


class Waits(Spreads[Wait]):
    kind = Wait

    def among(self, ids_or_groups: Iterable[str]) -> dict[str, Wait]:
        """A group finds only those that have a push."""
        return self._looked_up("contains_any", ids_or_groups)

    def of_users(self, hashes: Sequence[str]) -> Selection[Wait]:
        return self._where(("user", "in", hashes))

    def samples(self, now: datetime) -> Sequence[Selection[Wait]]:
        return [self.due(now), self.stale(now), self.of_users(["-"])]


class AllDuePushes(Spreads[DuePushes]):
    kind = DuePushes

    def of_users(self, hashes: Sequence[str]) -> Selection[DuePushes]:
        return self._where(("reach", "contains_any", hashes))

    def samples(self, now: datetime) -> Sequence[Selection[DuePushes]]:
        return [self.due(now), self.of_users(["-"])]


class AllPutOffPushes(AllDuePushes):
    kind = PutOffPushes
