"""The extensions for handling reservations' tasks, and templates."""

from pushahead.project.upkeep import Indexes, Waker
from pushahead.reservations.queries import Reservations
from pushahead.reservations.seams import FilterFactory, Personalizer, Recheck
from pushahead.sending import handler
from pushahead.sending.budget.lease_client import RateLeases, Waiters
from pushahead.sending.personalizing.checks import check_template_values
from pushahead.sending.personalizing.seams import personalize, template_filter

EXTENSIONS = [
    Waker(Reservations, handler.wake),
    Recheck(check_template_values),
    FilterFactory(template_filter),
    Personalizer(personalize),
    Indexes([RateLeases, Waiters]),
]
