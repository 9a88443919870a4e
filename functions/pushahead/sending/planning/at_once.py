"""Plans a new reservation for devices that have just been read, so that its first commit can hold the whole plan."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Write
from pushahead.people.consent.rule import Rule
from pushahead.people.devices import Device
from pushahead.reservations.chunk_storage import for_one_commit
from pushahead.reservations.outcomes import WITHDRAWN
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.planning.gathering import Gathering
from pushahead.sending.planning.placement import rules_for
from pushahead.sending.planning.sharding import planned
from pushahead.values.errors import Json


class WholePlan(NamedTuple):
    """To be saved in one commit."""

    reservation: Reservation
    shards: list[Shard]
    chunks: list[Write]


def plan_at_once(
    reservation: Reservation, devices: Sequence[Device], rows: Mapping[str, Json], cloud: Cloud
) -> WholePlan:
    """The devices must have been read after `started_at`. `rows` has further values for the text, by address."""
    gathering, rule, chunks = Gathering(reservation, cloud), Rule.of(reservation.booking, cloud), list[Write]()
    gathering.add_devices(filter(rule.admits, devices), rows)
    gathering.add_skipped((it for it in devices if not rule.admits(it)), WITHDRAWN)
    step = gathering.step(lambda writes: chunks.extend(for_one_commit(writes, reservation.send_id, cloud)))
    after, shards = planned(reservation, step, rules_for(reservation.booking, cloud), cloud.clock.now())
    return WholePlan(after.but(plan=after.plan.but(read_at=reservation.started_at)), shards, chunks)
