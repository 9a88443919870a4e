"""Triggers that are edited and paused while pushes wait. Those keep their times, and get the text that is in force."""

import math
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from random import Random

from tests.soak.extensions import check_history, each_round, setup
from tests.soak.features.control import GRACE_SECONDS
from tests.soak.features.events import label_of
from tests.support.triggers import event, give_phones, phone_of

EDITED, PAUSED = "edited", "paused"  # Both are edited, and hear the same events.
USERS = [f"bidder-{n}" for n in range(3)]
WAITS = (10, 40, 100)
IN_FORCE_SECONDS = 2  # A change takes this long, which is less than the clock jumps between rounds.


@dataclass
class Edits:
    wait: int = WAITS[1]
    due_at: dict = field(default_factory=dict)  # By event.
    texts: list[float] = field(default_factory=lambda: [-math.inf])  # When each was acknowledged.
    pauses: list[list[float]] = field(default_factory=list)  # From each acknowledgement until it was asked to resume.


@setup
def make_triggers(history):
    history.keep_alive(phone_of("bidder-"))
    give_phones(history, *USERS)
    history.state["edits"] = edits = Edits()
    for name in (EDITED, PAUSED):
        message = {"data": {"booking": label_of(name), "event": "{{ event.id }}", "text": "0"}}
        history.ok("PUT", f"/v1/triggers/{name}", {"on": "outbid", "after_seconds": edits.wait, "message": message})


@each_round
def tell_and_edit(history):
    return [partial(_tell_and_edit, history, Random(history.random.random()), history.state["edits"])]


def _tell_and_edit(history, random, edits):
    now = int(history.clock.seconds())
    at, ids = datetime.fromtimestamp(now, UTC).isoformat(), {it: f"{it}-{now}" for it in USERS}
    events = [event("outbid", user, id=id, key=id, at=at, values={"id": id}) for user, id in ids.items()]
    history.ok("POST", "/v1/events", {"events": events})
    edits.due_at |= dict.fromkeys(ids.values(), now + edits.wait)
    edits.wait = random.choice(WAITS)
    for name in (EDITED, PAUSED):
        edit = {"after_seconds": edits.wait, "message": {"data": {"text": str(len(edits.texts))}}}
        history.ok("PATCH", f"/v1/triggers/{name}", edit)
    edits.texts.append(history.clock.seconds())
    if edits.pauses and edits.pauses[-1][1] == math.inf:
        edits.pauses[-1][1] = history.clock.seconds()
        history.ok("POST", f"/v1/triggers/{PAUSED}/resume")
    elif random.random() < 0.3:
        history.ok("POST", f"/v1/triggers/{PAUSED}/pause")
        edits.pauses.append([history.clock.seconds(), math.inf])


@check_history
def waiting_pushes_keep_their_times_and_get_the_new_text(history):
    edits = history.state["edits"]
    for name in (EDITED, PAUSED):
        requests, counts = history.requests[label_of(name)], history.ok("GET", f"/v1/triggers/{name}")["counts"]
        for request in requests:
            due_at, text = edits.due_at[request.message["data"]["event"]], int(request.message["data"]["text"])
            assert request.at >= due_at, f"sent {due_at - request.at:.1f} s early: {request}"
            newer = [at for at in edits.texts[text + 1 :] if at + IN_FORCE_SECONDS < due_at]
            assert not newer, f"its text had been replaced when it fell due at {due_at}: {request}, {edits}"
        assert counts["total"] + counts["dropped"] == len(edits.due_at), f"{name} lost or made one: {counts}, {edits}"
        arrived = len({it.message["data"]["event"] for it in requests if it.status == 200})
        assert counts["accepted"] <= arrived <= counts["accepted"] + counts["unknown"], f"{arrived} arrived: {counts}"
        was_paused = name == PAUSED and edits.pauses
        assert was_paused or not counts["dropped"] + counts["skipped"], f"{name} was never paused: {counts}"
    history.count("edits of triggers", len(edits.texts) - 1)


@check_history
def a_paused_trigger_sends_nothing(history):
    for began, ended in history.state["edits"].pauses:
        for request in history.requests[label_of(PAUSED)]:
            late = request.left_after - began - IN_FORCE_SECONDS
            assert late <= GRACE_SECONDS or request.at >= ended, f"{late:.1f} s into a pause: {request}"
        history.count("pauses of triggers")
