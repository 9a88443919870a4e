"""Cancel, pause and resume. Nothing may be sent more than five seconds into a halt."""

import math

from tests.soak.extensions import action, check_case
from tests.support.reservations import ALL

GRACE_SECONDS = 5


def _verb(history, case, verb, halt):
    promise, began = case.promise, history.clock.seconds()
    status, reply = history.ask("POST", f"{ALL}/{promise.id}/{verb}")
    history.note(case.name, f"{verb}: {status}")
    assert status == 200 or reply["code"] == "finished", f"{verb} got {status}: {reply}"
    # After a 503 the first try may have landed, and the send may have finished before the repeat.
    if promise.halt == "paused" and not halt:
        promise.halt, case.halts[-1][1] = None, began
    elif status == 200 and halt:
        if not promise.halt:
            case.halts.append([history.clock.seconds(), math.inf])
        promise.halt = halt


@action(1.5)
def cancel(history, random, case):
    _verb(history, case, "cancel", "cancelled")


@action(2)
def pause(history, random, case):
    _verb(history, case, "pause", "paused")


@action(3)
def resume(history, random, case):
    _verb(history, case, "resume", None)


@check_case
def nothing_is_sent_during_a_halt(history, case):
    for began, ended in case.halts:
        for request in history.requests[case.name]:
            late = request.left_after - began
            assert late <= GRACE_SECONDS or request.at >= ended, f"sent {late:.1f} s into a halt: {request}"
