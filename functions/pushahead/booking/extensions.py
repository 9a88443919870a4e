"""The extensions for erasing people from reservations."""

from pushahead.booking.forgetting import forget_in_reservation
from pushahead.project.upkeep import Forgetter
from pushahead.reservations.queries import Reservations

EXTENSIONS = [
    Forgetter(
        "unfinished",
        lambda hashes, cloud: Reservations(cloud.store).unfinished_reaching(*hashes),
        forget_in_reservation,
        urgent=True,
    ),
    Forgetter(
        "reservations", lambda hashes, cloud: Reservations(cloud.store).reaching_any(hashes), forget_in_reservation
    ),
]
