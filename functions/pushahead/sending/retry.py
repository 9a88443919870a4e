"""The retry rules: what one answer means for one recipient."""

from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.reservations.bookings import Delivery
from pushahead.reservations.outcomes import WORKER_LOST
from pushahead.reservations.shards import RecipientState

SHORTEST_WAIT = 10.0  # FCM asks for at least this before any retry.
LONGEST_BACKOFF = 160.0
QUOTA_WAIT = 60.0  # Quotas refill by the minute.
JITTER = 0.25

FINAL = (Verdict.DEAD, Verdict.REJECTED, Verdict.BAD_PAYLOAD)
MAY_HAVE_ARRIVED = (Verdict.SERVER_ERROR, Verdict.UNANSWERED)


def backoff(retries: int, retry_after: float | None, luck: float) -> float:
    """`luck` is drawn evenly from 0 to 1."""
    wait = min(LONGEST_BACKOFF, SHORTEST_WAIT * 2.0**retries) * (1 + JITTER * (2 * luck - 1))
    return max(wait, SHORTEST_WAIT, retry_after or 0)


def quota_wait(retry_after: float | None, luck: float) -> float:
    return (QUOTA_WAIT if retry_after is None else max(SHORTEST_WAIT, retry_after)) * (1 + JITTER * luck)


def after_answer(
    state: RecipientState,
    answer: Answer,
    delivery: Delivery,
    *,
    sent_at: float,
    now: float,
    expires_at: float,
    luck: float,
) -> RecipientState:
    verdict = answer.verdict
    if verdict is Verdict.RECALLED:
        return state
    state = state._replace(attempts=state.attempts + 1, reason=answer.reason)
    if verdict is Verdict.ACCEPTED:
        return state._replace(outcome="accepted", due=None)
    if verdict is Verdict.SETUP:
        # The fault is ours and may take a day to mend, so the recipient's hour of retries doesn't start.
        return state._replace(due=now)
    if verdict in FINAL:
        return state.given_up()._replace(dead=verdict is Verdict.DEAD)
    if verdict in MAY_HAVE_ARRIVED and delivery.guarantee == "at_most_once":
        return state._replace(outcome="unknown", due=None)

    if verdict is Verdict.UNANSWERED:
        state = state._replace(outcome="unknown")
    elif verdict is not Verdict.UNSENT and state.outcome == "skipped":
        state = state._replace(outcome="failed")
    if verdict in (Verdict.QUOTA, Verdict.THROTTLED):
        due = now + quota_wait(answer.retry_after, luck)
    else:
        due = now + backoff(state.retries, answer.retry_after, luck)
    retries = state.retries + (verdict is not Verdict.QUOTA)
    state = state._replace(due=due, retries=retries, first_at=state.first_at or sent_at)
    return state.given_up() if retries > delivery.max_retries or state.too_old(due) or due >= expires_at else state


def after_crash(state: RecipientState, delivery: Delivery) -> RecipientState:
    """For a recipient that a worker was about to send to, or had sent to, when it was lost."""
    due = None if delivery.guarantee == "at_most_once" else 0.0
    return state._replace(outcome="unknown", reason=WORKER_LOST, attempts=state.attempts + 1, due=due)
