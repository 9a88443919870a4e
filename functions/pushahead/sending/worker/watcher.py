"""Watches for whatever should stop or change a send: its reservation, the settings and the provider's state."""

from collections.abc import Callable
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import all_at_once
from pushahead.project.current import current_settings
from pushahead.project.settings import StoredSettings
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget.provider_state import ProviderState, read_provider_state
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.values.addresses import Provider

SNAPSHOT_EVERY = 1.0
# However slow Firestore is, nothing starts this long after the last look for a cancel or a pause began.
TRUST_SECONDS = 3.0


class Snapshot(NamedTuple):
    reservation: Reservation
    settings: StoredSettings
    provider_state: ProviderState
    at: float  # When the look began.


def take_snapshot(id: str, provider: Provider, cloud: Cloud) -> Snapshot:
    """One round trip. Raises NotFound or Gone."""
    at = cloud.clock.seconds()
    reservation, settings, provider_state = all_at_once(
        lambda: cloud.store.require(Reservation, id),
        lambda: current_settings(cloud),
        lambda: read_provider_state(provider, cloud),
    )
    return Snapshot(reservation, settings, provider_state, at)


class Watcher:
    def __init__(
        self,
        snapshot: Snapshot,
        provider: Provider,
        cloud: Cloud,
        background: Background,
        on_snapshot: Callable[[Snapshot], None],
    ) -> None:
        self.snapshot = snapshot
        self._provider, self._cloud, self._on_snapshot = provider, cloud, on_snapshot
        self._call = BackgroundCall[Snapshot](background, self._take)

    def trusted(self, now: float) -> bool:
        return now < self.snapshot.at + TRUST_SECONDS

    def tend(self, now: float) -> None:
        self._call.poll()
        if now >= self.snapshot.at + SNAPSHOT_EVERY and not self._call.busy:
            id = self.snapshot.reservation.id
            self._call.start(lambda: take_snapshot(id, self._provider, self._cloud))

    def _take(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._on_snapshot(snapshot)
