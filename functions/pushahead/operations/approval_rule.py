"""Brings what is already booked under a stricter rule for approval, so that nothing is first stopped at its time."""

from collections import Counter
from datetime import timedelta

from pushahead.approval.asking import save_as_waiting
from pushahead.approval.reach import reach_over_limit
from pushahead.cloud.config import Config
from pushahead.cloud.context import Cloud
from pushahead.operations.revisiting import revisit_booked
from pushahead.project.keys import Keys
from pushahead.project.settings import ApprovalRule
from pushahead.reservations.attempts import was_tried
from pushahead.reservations.reservation import Reservation
from pushahead.schedules.edit import ask_if_needed
from pushahead.values.errors import ApiWarning

REVIEW = "review_booked"
REVIEW_AFTER = timedelta(seconds=5)  # By then no instance books by the old rule.


def review_booked(cloud: Cloud, *, place: str = "") -> Counter[str]:
    return revisit_booked(REVIEW, _review_push, ask_if_needed, cloud, place=place)


def _review_push(push: Reservation, cloud: Cloud) -> None:
    """One that has reached somebody carries on. By local time, a push starts hours before that."""
    if not push.is_open or push.is_held_back or push.lacks_approval:
        return
    if (reach := reach_over_limit(push, cloud)) and not (push.started_at and was_tried(push, cloud.store)):
        save_as_waiting(push, reach, cloud)


def warnings(rule: ApprovalRule | None, config: Config) -> list[ApiWarning]:
    """A misspelt name would leave a program's pushes waiting."""
    known = {key.account.name.casefold() for key in Keys(config).known}
    names = [name for name in (rule.exempt if rule else ()) if not name.lower().startswith("hook:")]
    odd = [name for name in names if name.casefold() not in known]
    text = f'No API key is named {", ".join(odd)}, so that exempts nobody from approval. Name a hook as "hook:news".'
    return [ApiWarning(code="unknown_exception", message=text)] if odd else []
