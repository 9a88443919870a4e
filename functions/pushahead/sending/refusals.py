"""Asks the registry who must not get a push of a category."""

from collections.abc import Collection, Sequence

from pushahead.audiences.kinds import audience_of
from pushahead.audiences.kinds.base import HeadCount
from pushahead.cloud.project import Cloud
from pushahead.model.bookings import Booking
from pushahead.model.chunks import Chunk, Recipient
from pushahead.model.outcomes import WITHDRAWN
from pushahead.model.reservations import Reservation
from pushahead.model.shards import Shard
from pushahead.people.caps.pages import due_in_claim
from pushahead.people.consent.categories import consent_test, rule_of
from pushahead.people.consent.withdrawals import OVERLAP, WithdrawalScreen, WithdrawalScreens
from pushahead.people.registry.healing import among, healed
from pushahead.people.registry.spellings import registered
from pushahead.people.user_queries import Moves
from pushahead.values.addresses import digest

LIST_SAMPLE = 2_000  # A head count looks up no more of a list than this, and scales up.


def refusing(addresses: Collection[str], category: str, cloud: Cloud) -> list[str]:
    default = rule_of(category, cloud).default
    found = registered(addresses, cloud)
    devices = zip(found, healed(list(found.values()), cloud), strict=True)
    allowed = {address: device.live and device.allows(category, default) for address, device in devices}
    if default:  # An address that a device has left may still reach it, but the device's choices have gone with it.
        unknown = {digest(address): address for address in addresses if address not in allowed}
        allowed |= {unknown[id]: False for id in among(Moves(cloud.store).every(), unknown)}
    return [address for address in addresses if not allowed.get(address, default)]


def consenting_heads(booking: Booking, listed: Sequence[Recipient], cloud: Cloud) -> HeadCount:
    """The audience's head count, less those who have the booking's category off."""
    count = audience_of(booking.to, cloud, consent_test(booking, cloud)).head_count(listed)
    if booking.category is None or booking.to.from_registry or not count.heads:
        return count
    if not (sample := [recipient.address for recipient in listed[:LIST_SAMPLE]]):
        return HeadCount(count.heads, exact=False, scanned=count.heads)
    share = 1 - len(refusing(sample, booking.category, cloud)) / len(sample)
    return HeadCount(round(count.heads * share), exact=len(sample) == count.heads, scanned=count.heads)


class ConsentScreens:
    def __init__(self, withdrawals: WithdrawalScreens) -> None:
        self._withdrawals = withdrawals

    def __call__(self, reservation: Reservation, cloud: Cloud) -> "ConsentScreen | None":
        if (category := reservation.booking.category) is None:
            return None
        return ConsentScreen(category, reservation, cloud, WithdrawalScreen(reservation, cloud, self._withdrawals))


class ConsentScreen:
    """Looks up everyone on a list. The registry's own audiences were sifted at planning, so only changes matter."""

    def __init__(self, category: str, reservation: Reservation, cloud: Cloud, changes: WithdrawalScreen) -> None:
        self._category, self._reservation, self._cloud, self._changes = category, reservation, cloud, changes

    def skips(self, shard: Shard, chunk: Chunk, unended: Sequence[int]) -> dict[int, str]:
        due = due_in_claim(shard, unended, self._cloud.clock.seconds())
        if self._reservation.booking.to.from_registry and not self._turned_off_since_planning():
            suspects = self._changes.suspects(shard, chunk, due)
        else:
            suspects = {chunk.addresses[index]: index for index in due}
        return {suspects[address]: WITHDRAWN for address in refusing(suspects, self._category, self._cloud)}

    def _turned_off_since_planning(self) -> bool:
        """A new default changes no device, so it leaves no withdrawal to find."""
        if rule_of(self._category, self._cloud).default:
            return False
        options, started_at = self._cloud.options(), self._reservation.started_at or self._reservation.starts_at
        at = options.turned_off_at.get(self._category)
        return options.rule_of(self._category) is None or (at is not None and at >= started_at - OVERLAP)
