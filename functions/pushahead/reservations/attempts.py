"""Whether anyone may have had a push. `started_at` doesn't say: Gaurun batches and schedules' runs always have it."""

from collections.abc import Iterator
from itertools import chain

from pushahead.cloud.store import Store
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import SHARDS_A_PAGE


def was_tried(push: Reservation, store: Store) -> bool:
    if push.tally:
        return not push.tally.is_all_skipped
    return any(_attempts(push, store))


def was_tried_since(push: Reservation, store: Store, later: Reservation, old: Store) -> bool:
    """`later` is the same push in the old database."""
    known = dict(_attempts(push, store))
    return any(attempts > known.get(id, (0, 0)) for id, attempts in _attempts(later, old))


def _attempts(push: Reservation, store: Store) -> Iterator[tuple[str, tuple[int, int]]]:
    """For each shard that has any: its requests, and its recipients who are in doubt."""
    stored = Shards(store).of(push.send_id).in_pages(SHARDS_A_PAGE) if push.plan.shards else ()
    for shard in chain([push.first_shard] if push.first_shard else [], chain.from_iterable(stored)):
        in_doubt = len(shard.in_flight) + sum(state.outcome == "unknown" for state in shard.states.values())
        if any(attempts := (sum(shard.tally.requests.values()), in_doubt)):
            yield shard.id, attempts
