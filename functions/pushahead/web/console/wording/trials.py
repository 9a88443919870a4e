"""A trial's plan, and how far it has come."""

from pushahead.reservations.trials import Winner
from pushahead.reservations.views import BookingView, ReservationView
from pushahead.web.console.wording.amounts import counted, duration
from pushahead.web.console.wording.times import Times

_THEN = {
    "continue": "the rest get it, unless someone has stopped it",
    "ask": "it pauses, and asks whether to send the rest",
    "best": "the rest get the variant with the best open rate",
}


def trial_plan(push: BookingView) -> str:
    assert push.trial
    return trial_terms(push.trial.percent, push.trial.wait_seconds, push.trial.then)


def trial_terms(percent: float, wait_seconds: int, then: str) -> str:
    return f"{percent:g}% get it first. After {duration(wait_seconds)}, {_THEN[then]}."


def trial_progress(push: ReservationView, times: Times) -> str:
    assert push.trial
    state = push.trial_state
    if state and state.phase == "released" and state.released_at:
        if not state.rest:
            return "Everyone fell within the trial, so nobody had to wait."
        text = f", with variant {push.winner.variant}" if push.winner else ""
        rest = f"The other {state.rest:,} were released on {times.full(state.released_at)}{text}."
    elif push.finished_at or push.status == "cancelled" or (state and state.phase == "expired"):
        return f"It {'was cancelled' if push.status == 'cancelled' else 'ended'} before the rest were released."
    elif not (state and state.due_at and state.release_by):
        return f"{'The trial has started. ' if push.started_at else ''}{trial_plan(push)}"
    elif push.status == "paused":
        verb = "continued" if push.paused_by == "trial" else "resumed"
        rest = f"The other {state.rest:,} get it only if it is {verb} by {times.full(state.release_by)}."
    elif state.phase == "asking":
        rest = f"The other {state.rest:,} are about to be released."
    else:
        rest = f"The other {state.rest:,} are waiting. On {times.full(state.due_at)}, {_THEN[push.trial.then]}."
    return f"The trial was for {counted(state.size, 'recipient')}. {rest}"


def verdict_headline(verdict: Winner, final: bool) -> str:
    """`final` is whether the rest of the audience was given that variant."""
    if verdict.chosen_by == "person":
        return f"Variant {verdict.variant} was chosen by hand."
    if verdict.sure:
        return f"Variant {verdict.variant} {'won' if final else 'is clearly ahead'}."
    return f"There was no clear winner, and the rest got {verdict.variant}." if final else "There is no clear winner."
