"""The check as sending starts, which every push that is planned must pass.

A count of a large audience comes from a sample, and could be too low. So each later step of planning is checked too,
by the recipients that it really found, and an unapproved push never reaches more devices than the limit.
"""

from pushahead.approval.asking import save_as_waiting
from pushahead.approval.reach import counted_reach, limit_for
from pushahead.cloud.context import Cloud
from pushahead.project.current import current_settings
from pushahead.reservations.approvals import Reach
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import TOPIC_KINDS


def halt_if_unapproved(push: Reservation, recipients: int, is_last: bool, cloud: Cloud) -> Reservation | None:
    if (limit := limit_for(push, cloud)) is None or _is_only_being_closed(push, cloud):
        return None
    if is_last and push.booking.to.kind not in TOPIC_KINDS:
        reach = Reach(heads=recipients, exact=True)
    elif recipients > limit or not push.plan.fraction:
        reach = counted_reach(push.booking, cloud).at_least(recipients)
    else:
        return None
    if not reach.is_over(limit):
        return None

    def halt(latest: Reservation) -> Reservation:
        if (latest.revision, latest.approval, latest.is_open) != (push.revision, push.approval, True):
            return latest  # Planning starts the step again, with what it has become.
        return save_as_waiting(latest, reach, cloud)

    return cloud.store.update(Reservation, push.id, halt, as_read=push)


def _is_only_being_closed(push: Reservation, cloud: Cloud) -> bool:
    """One that was cancelled or has expired is planned only so that each recipient has an outcome."""
    return not push.is_open or cloud.clock.now() >= push.timetable(current_settings(cloud)).last_expiry(push.starts_at)
