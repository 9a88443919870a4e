"""Every recipient of every push passes through here on the way to a provider: first consent, then each feature."""

import math

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import all_at_once
from pushahead.reservations.chunks import Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.seams import Candidates, FilterFactory, RecipientFilter
from pushahead.reservations.shards import CLAIM_SECONDS
from pushahead.sending.filtering.consent import ConsentFilter
from pushahead.sending.filtering.topics import TopicFilter
from pushahead.sending.shard_progress import ShardProgress
from pushahead.values.addresses import TOPIC_KINDS


class FilterChain:
    """For one worker's run. Its methods call storage."""

    def __init__(self, reservation: Reservation, cloud: Cloud) -> None:
        # Consent is no extension, so that nothing can leave it out or come before it.
        consent = TopicFilter if reservation.booking.to.kind in TOPIC_KINDS else ConsentFilter
        features = (factory.make(reservation, cloud) for factory in cloud.extensions(FilterFactory))
        self._filters: list[RecipientFilter] = [consent(reservation, cloud), *filter(None, features)]
        self._cloud = cloud

    @property
    def must_precede_claim(self) -> bool:
        return any(it.must_precede_claim for it in self._filters)

    def read_ahead(self) -> None:
        all_at_once(*(it.read_ahead for it in self._filters))

    def apply(self, progress: ShardProgress, chunk: Chunk, rate: float) -> Candidates:
        """Decides on those who can go in this claim, at `rate` a second. The rest wait for a later claim."""
        most = max(1, rate) * CLAIM_SECONDS if any(it.is_costly for it in self._filters) else math.inf
        indexes = progress.admit(self._cloud.clock.seconds() + CLAIM_SECONDS, most)
        candidates = Candidates(progress.shard, chunk, indexes)
        for recipient_filter in self._filters:
            recipient_filter.apply(candidates)
        for index, reason in candidates.skips.items():
            progress.skip(index, reason)
        for index, until in candidates.undecided.items():
            progress.postpone(index, until)
        if candidates.stop_reason:
            progress.stop(candidates.stop_reason)
        return candidates
