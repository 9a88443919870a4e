"""Tells every kind of send about a change to devices. Each such change is committed with the writes made here.

Lists learn of it from the suppression list, sends under way from the change log, and topics from FCM's subscriptions.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Write
from pushahead.people.consent.change_log import change_log_writes
from pushahead.people.consent.suppression import suppression_writes, suppressions_of
from pushahead.people.consent.topics import resubscribing
from pushahead.people.devices import Device
from pushahead.people.tombstones import Tombstone
from pushahead.values.addresses import provider_of

Records = Sequence[Device | Tombstone]


@contextmanager
def propagating(
    before: Records, after: Records, cloud: Cloud, *, resubscribe: Collection[str] = ()
) -> Iterator[list[Write]]:
    """Gives the writes that must go in the commit that turns `before` into `after`."""
    old = {it.id: it for it in before if isinstance(it, Device)}
    new = {it.id: it for it in after if isinstance(it, Device)}
    restricted = [id for id in old | new if id not in new or new[id].allows_less_than(old.get(id))]
    addresses = [id for id, device in new.items() if _needs_resubscribing(old.get(id), device)]
    with resubscribing(sorted({*addresses, *resubscribe}), cloud) as topic_writes:
        yield [*_suppressing(before, after), *change_log_writes(restricted, cloud), *topic_writes]


def _suppressing(before: Records, after: Records) -> list[Write]:
    """A new tombstone's entry is written even if its device had one, since nothing could work it out afterwards."""
    buried = suppressions_of(it for it in after if isinstance(it, Tombstone) and not it.version)
    stored = {hashed: entry for hashed, entry in suppressions_of(before).items() if hashed not in buried}
    return suppression_writes(stored, suppressions_of(after))


def _needs_resubscribing(before: Device | None, after: Device) -> bool:
    if provider_of(after.kind) != "fcm":
        return False
    if before is None:
        return after.said_no
    # FCM refuses to subscribe a dead address, so one that comes back to life needs another try.
    revived = before.dead and not after.dead
    return after.said_no != before.said_no or (after.said_no and revived)
