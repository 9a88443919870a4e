"""The retry rules: what one answer means for one recipient."""

from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.reservations.bookings import Delivery
from pushahead.reservations.outcomes import WORKER_LOST
from pushahead.reservations.shards import Note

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
    note: Note, answer: Answer, delivery: Delivery, *, sent_at: float, now: float, expires_at: float, luck: float
) -> Note:
    verdict = answer.verdict
    if verdict is Verdict.RECALLED:
        return note
    note = note._replace(attempts=note.attempts + 1, reason=answer.reason)
    if verdict is Verdict.ACCEPTED:
        return note._replace(outcome="accepted", due=None)
    if verdict is Verdict.SETUP:
        # The fault is ours and may take a day to mend, so the recipient's hour of retries doesn't start.
        return note._replace(due=now)
    if verdict in FINAL:
        return note.given_up()._replace(dead=verdict is Verdict.DEAD)
    if verdict in MAY_HAVE_ARRIVED and delivery.guarantee == "at_most_once":
        return note._replace(outcome="unknown", due=None)

    if verdict is Verdict.UNANSWERED:
        note = note._replace(outcome="unknown")
    elif verdict is not Verdict.UNSENT and note.outcome == "skipped":
        note = note._replace(outcome="failed")
    if verdict in (Verdict.QUOTA, Verdict.THROTTLED):
        due = now + quota_wait(answer.retry_after, luck)
    else:
        due = now + backoff(note.retries, answer.retry_after, luck)
    retries = note.retries + (verdict is not Verdict.QUOTA)
    note = note._replace(due=due, retries=retries, first_at=note.first_at or sent_at)
    return note.given_up() if retries > delivery.max_retries or note.too_old(due) or due >= expires_at else note


def after_crash(note: Note, delivery: Delivery) -> Note:
    """For a recipient that a worker was about to send to, or had sent to, when it was lost."""
    due = None if delivery.guarantee == "at_most_once" else 0.0
    return note._replace(outcome="unknown", reason=WORKER_LOST, attempts=note.attempts + 1, due=due)
