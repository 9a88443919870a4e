"""An author's large pushes. No text goes out before a second person has approved that very revision."""

from dataclasses import dataclass, field
from functools import partial
from random import Random

from tests.soak.extensions import check_history, draw, each_round, setup, unfinished
from tests.soak.features.posts import HOOK
from tests.support.approval import LIMIT
from tests.support.reservations import ALL

STEPS, ROUNDS_OF_REVIEW = 2, 3  # For each push: its steps in a round, and the rounds in which it has any.


@dataclass
class Proposal:
    id: str
    addresses: list[str]
    texts: int = 0  # How many the author has tried to give it.
    approved_at: dict = field(default_factory=dict)  # By text, when the reviewer began to approve it.

    @property
    def path(self):
        return f"{ALL}/{self.id}"

    def next_message(self):
        self.texts += 1
        return {"message": {"data": {"booking": self.id, "text": str(self.texts)}}}


def _as(key, revision=None):
    return {"Authorization": f"Bearer {key}"} | ({"If-Match": f'"{revision}"'} if revision else {})


def _text(message):
    return message["data"]["text"]


@setup
def require_approval(history):
    """The other features book as programs that may send unasked."""
    history.settings(approval={"over": LIMIT, "except": ["local", f"hook:{HOOK}"]})
    history.state["proposals"] = []


@each_round
def propose_and_review(history):
    proposals, id = history.state["proposals"], f"proposal-{len(history.state['proposals'])}"
    proposals.append(Proposal(id, [f"ok-{id}-{n}" for n in range(history.random.choice([LIMIT + 1, 14]))]))
    return [partial(_review, history, Random(history.random.random()), it) for it in proposals[-ROUNDS_OF_REVIEW:]]


def _review(history, random, proposal):
    if not proposal.texts:
        booking = {"send_at": history.after(random.choice([0, 0, 20, 100])), "to": {"tokens": proposal.addresses}}
        history.ok("PUT", proposal.path, booking | proposal.next_message(), _as("author"))
        history.other_ids.add(proposal.id)
    for _ in range(STEPS):
        if not (shown := history.get(proposal.id))["finished_at"]:
            is_waiting = shown["approval"]["state"] == "waiting"
            steps = {_approve: 4, _change: 1, _reject: 1, _go_round: 2} if is_waiting else {_change: 1, _leave: 1}
            draw(steps, random)(history, random, proposal, shown)


def _leave(history, random, proposal, shown):
    pass


def _approve(history, random, proposal, shown):
    proposal.approved_at.setdefault(_text(shown["message"]), history.clock.seconds())
    reply = history.ask("POST", f"{proposal.path}/approve", None, _as("reviewer", shown["revision"]))
    assert history.get(proposal.id)["approval"]["state"] == "approved", f"an approval was lost: {reply}, {proposal}"
    history.count("approvals")


def _reject(history, random, proposal, shown):
    headers = _as("reviewer") | {"Idempotency-Key": f"{proposal.id}-{shown['revision']}"}
    history.ok("POST", f"{proposal.path}/reject", {"comment": "Not yet"}, headers)
    history.count("rejections")


def _change(history, random, proposal, shown):
    method, path = ("POST", f"{proposal.path}/amend") if shown["started_at"] else ("PATCH", proposal.path)
    status, reply = history.ask(method, path, proposal.next_message(), _as("author"))
    assert status == 200 or reply["code"] in ("already_started", "finished"), f"a change got {status}: {reply}"


def _go_round(history, random, proposal, shown):
    """The author approves it, the reviewer approves a revision that it doesn't have, or someone resumes it."""
    revision = shown["revision"]
    ways = [("approve", _as("author", revision), 403), ("approve", _as("reviewer", revision + 1), 412)]
    verb, headers, refusal = random.choice([*ways, ("resume", _as("reviewer"), 409)])
    status, reply = history.ask("POST", f"{proposal.path}/{verb}", None, headers)
    assert status == refusal, f"{verb} got {status}, and not {refusal}: {reply}"


@unfinished
def approved_pushes(history):
    """The others are left to expire."""
    pushes = [history.get(it.id) for it in history.state["proposals"] if it.approved_at]
    return history.unfinished([it for it in pushes if it["approval"]["state"] == "approved"])


@check_history
def what_was_approved_is_sent_and_nothing_else(history):
    for proposal in history.state["proposals"]:
        shown, requests = history.get(proposal.id), history.requests[proposal.id]
        for request in requests:
            approved_at = proposal.approved_at.get(_text(request.message))
            assert approved_at and approved_at <= request.at, f"sent unapproved: {request}, {proposal}"
        assert shown["finished_at"], f"it has neither gone nor expired: {shown}"
        if _text(shown["message"]) in proposal.approved_at:
            untried = set(proposal.addresses) - {it.address for it in requests}
            in_doubt = shown["counts"]["unknown"] + (shown["counts"]["failed"] if history.cut_off[proposal.id] else 0)
            assert len(untried) <= in_doubt, f"approved, and never sent to {untried}: {shown}"
