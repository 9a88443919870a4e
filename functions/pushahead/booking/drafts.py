"""Releasing a draft that was saved with no time or no audience."""

from pushahead.booking.bodies import as_given
from pushahead.booking.checking import check_reservation
from pushahead.cloud.context import Cloud
from pushahead.reservations.reservation import Reservation
from pushahead.values.errors import WrongState
from pushahead.values.explanations import explain


def completed(draft: Reservation, cloud: Cloud) -> Reservation:
    """Ready to be resumed. One with no time goes now, and its expiry counts from now."""
    if not draft.is_open:
        return draft
    if "to" in draft.lacks:
        raise WrongState("no_audience", explain("no_audience", "It has no audience yet. Edit it to choose one."))
    if not draft.is_undated:
        return draft
    checked = check_reservation(as_given(draft.booking) | {"send_at": "now"}, cloud, draft)
    times = {"time": checked.time, "starts_at": checked.starts_at, "booked_at": cloud.clock.now()}
    return draft.but(**times, is_undated=False, warnings=checked.stored_warnings(cloud))
