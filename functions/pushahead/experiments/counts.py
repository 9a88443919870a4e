"""How many of each variant were accepted and opened."""

from pushahead.cloud.context import Cloud
from pushahead.experiments.opens import Opens
from pushahead.reservations.queries import Shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.trials import VariantCounts


def variant_counts(reservation: Reservation, cloud: Cloud) -> dict[str, VariantCounts] | None:
    if not (names := sorted(reservation.booking.variants or ())):
        return None
    if reservation.tally:
        accepted = reservation.tally.variants
    else:
        accepted = (
            Shards(cloud.store).accepted_by_variant(reservation.send_id, names) if reservation.plan.shards else {}
        )
    opened = Opens(cloud.store).by_variant(reservation)
    return {name: VariantCounts(accepted=accepted.get(name, 0), opened=opened[name]) for name in names}
