"""What became of a test, in words. The form asks again until there is an answer."""

import time
from collections import Counter
from typing import Literal, NamedTuple

from flask import Response, request

from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import Result
from pushahead.reservations.reservation import Reservation
from pushahead.results.outcomes import results
from pushahead.web.console.pages import page, render, words
from pushahead.web.console.wording import counted
from pushahead.web.console.wording.states import explained
from pushahead.web.routing import cloud

# A page with no script can't ask again, so it waits this long for the answer.
PATIENCE_SECONDS, LOOK_AGAIN_SECONDS = 1.0, 0.25
_VERBS = {
    "failed": "failed",
    "skipped": "was not sent",
    "unknown": "got no answer",
    "pending": "has not got through yet",
}


class Tested(NamedTuple):
    reservation_id: str
    text: str
    tone: Literal["good", "warning", "trouble", ""]
    is_final: bool = False


@page("GET", "/tests/<id>", "book")
def test_outcome(id: str) -> Response:
    return render("form/_tested.html", tested=_as_it_stands(id))


def outcome_of(id: str) -> Tested:
    """Of a test that has just been booked."""
    deadline = time.monotonic() + (0 if "scripted" in request.form else PATIENCE_SECONDS)
    while not (tested := _as_it_stands(id)).tone and time.monotonic() < deadline:
        time.sleep(LOOK_AGAIN_SECONDS)
    return tested


def _as_it_stands(id: str) -> Tested:
    test = cloud().store.require(Reservation, id)
    if test.is_open and test.awaits_approval:
        text = "The test needs approval, so it waits for someone else to give that. It expires after 10 minutes."
        return Tested(id, text, "warning")
    if test.is_open and (why := test.status_reason or test.is_paused):
        reason = f" {words().sentence(why)}" if isinstance(why, str) else ""
        return Tested(id, f"The test is paused.{reason}", "trouble")
    if test.is_open and current_settings(cloud()).values.paused:
        return Tested(id, "All sending is stopped, so the test is held. It expires after 10 minutes.", "warning")
    rows = [it for it in results(test, cloud(), with_opens=False).items if it.outcome != "pending" or it.reason]
    if not rows:
        if test.finished_at:
            return Tested(id, "The test was not sent: it ended before it reached any device.", "trouble", is_final=True)
        return Tested(id, "The test is booked, and has no answer yet.", "")
    fates = Counter(_fate(row, test) for row in rows)
    said = " ".join(f"{_subject(count, len(rows))} {fate}." for fate, count in fates.items())
    if all(row.outcome == "accepted" for row in rows):
        return Tested(id, said, "good", bool(test.finished_at))
    hopeless = all(row.outcome in ("failed", "skipped") for row in rows)
    return Tested(id, said, "trouble" if hopeless else "warning", bool(test.finished_at))


def _subject(count: int, devices: int) -> str:
    return "The test" if devices == 1 else f"For {counted(count, 'device')} the test"


def _fate(row: Result, test: Reservation) -> str:
    if row.outcome == "accepted":
        return "was accepted for delivery"
    return f"{_VERBS[row.outcome]}. {explained(row.reason, row.outcome, test.status, test.trigger)}".rstrip(". ")
