"""How far a push has come. A figure that can still change says so."""

from pushahead.results.outcomes import PushView
from pushahead.values.addresses import TOPIC_KINDS
from pushahead.web.console.wording.amounts import counted


def to_subscribers(push: PushView) -> bool:
    """Its one recipient is then a topic or a condition, and not a person."""
    return push.record.booking.to.kind in TOPIC_KINDS


def recipients(push: PushView) -> str:
    """How many it is for, as far as that is known."""
    if push.counts.complete:
        return counted(push.counts.total, "recipient")
    if not push.record.booking.to.from_registry:  # Repeats are dropped as it is read.
        return f"up to {counted(push.counts.total, 'recipient')}"
    found = max(push.record.plan.recipients, push.counts.total - push.counts.pending)
    return f"the {counted(found, 'recipient')} found so far"


def how_far(push: PushView) -> str:
    """For a line of a list."""
    counts = push.counts
    if to_subscribers(push):
        return "Accepted by FCM" if counts.accepted else ""
    if not (counts.complete or push.finished_at):
        return f"{counts.accepted:,} accepted so far"
    return f"{counts.accepted:,} of {counts.total:,} accepted{'' if push.finished_at else ' so far'}"


def why_unsettled(push: PushView) -> str:
    """For a push that looks as if it has stopped. One that is sending needs no such warning."""
    is_stopped = push.status in ("paused", "cancelled") and push.paused_by != "trial"
    if push.finished_at or not (push.started_at and is_stopped):
        return ""
    uncounted = "" if push.counts.complete else " Not everyone that it was for has been counted yet."
    return f"These counts can still change, since pushes that were already on their way are added later.{uncounted}"
