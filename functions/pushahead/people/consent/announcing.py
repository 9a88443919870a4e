"""Saves changes to devices together with all that sends need to learn of them. Every such change is saved here."""

from collections.abc import Collection, Sequence

from pushahead.cloud.context import Cloud
from pushahead.cloud.records import Record
from pushahead.cloud.writes import Write
from pushahead.people.consent.flags import flags_of, reflagging
from pushahead.people.consent.topics import TopicChanges
from pushahead.people.consent.withdrawals import withdrawing
from pushahead.people.devices import Device
from pushahead.people.traces import Trace
from pushahead.values.addresses import provider_of


class Announcement:
    """Lists learn from flags, sends under way from withdrawals, and FCM's topics from subscriptions.

    `before` and `after` are the records that change.
    """

    def __init__(
        self,
        before: Sequence[Device | Trace],
        after: Sequence[Device | Trace],
        cloud: Cloud,
        *,
        resubscribing: Collection[str] = (),
    ) -> None:
        old, new = ({it.id: it for it in records if isinstance(it, Device)} for records in (before, after))
        withdrawn = [id for id in old | new if id not in new or new[id].allows_less_than(old.get(id))]
        addresses = [id for id, device in new.items() if _needs_resubscribing(old.get(id), device)]
        self._cloud, self._topics = cloud, TopicChanges(sorted({*addresses, *resubscribing}), cloud)
        # A flag that outlives its device is written again, since nothing could work it out afterwards.
        flags, lasting = flags_of(after), flags_of(it for it in after if isinstance(it, Trace) and not it.version)
        written = {hashed: flag for hashed, flag in flags_of(before).items() if hashed not in lasting}
        self._writes = [*reflagging(written, flags), *withdrawing(withdrawn, cloud)]

    def save(self, records: Sequence[Record], *also: Write) -> None:
        """One commit. Raises Conflict."""
        writes = [*also, *self._writes, *self._topics.writes]
        with self._topics.started_afterwards():
            if records:
                self._cloud.store.save_all(records, *writes)
            elif writes:
                self._cloud.store.commit(*writes)


def _needs_resubscribing(before: Device | None, after: Device) -> bool:
    if provider_of(after.kind) != "fcm":
        return False
    if before is None:
        return after.said_no
    # FCM refuses to subscribe a dead address, so one that comes back to life needs another try.
    return after.said_no != before.said_no or (after.said_no and before.dead > after.dead)
