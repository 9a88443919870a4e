"""Watches for whatever should stop or change a send: its reservation, the settings and the provider's ledger."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.project.current import current_settings
from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget.ledger import read_ledger
from pushahead.sending.budget.records import Ledger
from pushahead.sending.worker.errands import Errand, Errands
from pushahead.values.addresses import Provider

LOOK_EVERY = 1.0
# However slow Firestore is, nothing starts this long after the last look for a cancel or a pause began.
TRUST_SECONDS = 3.0


class Sight(NamedTuple):
    reservation: Reservation
    settings: StoredSettings
    ledger: Ledger
    at: float  # When the look began.


def look(id: str, provider: Provider, cloud: Cloud) -> Sight:
    """One round trip. Raises NotFound or Gone."""
    at = cloud.clock.seconds()
    reads: list[Callable[[], Any]] = [
        lambda: cloud.store.require(Reservation, id),
        lambda: current_settings(cloud),
        lambda: read_ledger(provider, cloud),
    ]
    reservation, settings, ledger = side_by_side(lambda read: read(), reads)
    return Sight(reservation, settings, ledger, at)


class Lookout:
    def __init__(
        self, sight: Sight, provider: Provider, cloud: Cloud, errands: Errands, on_sight: Callable[[Sight], None]
    ) -> None:
        self.sight = sight
        self._provider, self._cloud, self._on_sight = provider, cloud, on_sight
        self._errand = Errand[Sight](errands, self._take)

    def trusted(self, now: float) -> bool:
        return now < self.sight.at + TRUST_SECONDS

    def tend(self, now: float) -> None:
        self._errand.poll()
        if now >= self.sight.at + LOOK_EVERY and not self._errand.busy:
            id = self.sight.reservation.id
            self._errand.start(lambda: look(id, self._provider, self._cloud))

    def _take(self, sight: Sight) -> None:
        self.sight = sight
        self._on_sight(sight)
