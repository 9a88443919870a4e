"""What the shop's events became, by what its calls were told, what FCM saw, and the results of the sends."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product

from pushahead.cloud.firestore import Query
from pushahead.triggers.records import Waits
from tests.soak.extensions import check_history
from tests.soak.features.events import HEARD, TRIGGERS, WITHOUT_PHONE, label_of
from tests.support.consent.checks import GRACE
from tests.support.product import OUTCOMES
from tests.support.reservations import ALL
from tests.support.triggers import phone_of

REMINDERS = [name for name, it in TRIGGERS.items() if "unless" in it]
ROUNDING = 0.001  # Of a time, in seconds.


@dataclass
class Inbox:
    """One user's part in one trigger."""

    trigger: str
    user: str
    cut_off: int  # Connections to FCM that broke under this trigger's sends.
    events: list = field(default_factory=list)
    pushes: dict = field(default_factory=lambda: defaultdict(list))  # Requests, by the event that they name.
    results: list = field(default_factory=list)

    @cached_property
    def outcomes(self):
        return Counter(it["outcome"] for it in self.results)

    @property
    def unseen(self):
        """How many pushes may have been given up without FCM seeing them, as their results admit."""
        given_up = self.outcomes["failed"] + self.outcomes["unknown"] if self.cut_off else 0
        return min(given_up, len(self.results) - len(self.pushes))

    def by_key(self):
        keys = {it.key for it in self.events}
        return [[it for it in self.events if it.key == key] for key in keys]

    def __str__(self):
        requests = [
            (it.id, [(round(request.at, 3), request.status, _count(request)) for request in requests])
            for it, requests in self.pushes.items()
        ]
        results = [(it["reservation_id"], it["outcome"], it["reason"]) for it in self.results]
        return "\n    ".join(map(str, [f"{self.trigger} to {self.user}", *self.events, *requests, *results]))


def _count(request):
    return int(request.message["data"]["count"])


def _inboxes(history, *triggers):
    """Of the users who have a phone. They are read once, for all the checks."""
    if "inboxes" not in history.state:
        sends = history.items(f"{ALL}?origin=trigger")
        history.state["inboxes"] = {name: _read_inboxes(history, name, sends) for name in TRIGGERS}
    return [it for name in triggers for it in history.state["inboxes"][name]]


def _read_inboxes(history, trigger, sends):
    label, by_address = label_of(trigger), {}
    events = {it.id: it for it in history.state["shop"].told(TRIGGERS[trigger]["on"]) if it.user != WITHOUT_PHONE}
    for event in events.values():
        inbox = by_address.setdefault(phone_of(event.user), Inbox(trigger, event.user, history.cut_off[label]))
        inbox.events.append(event)
    for request in history.requests[label]:
        event = events.get(request.message["data"]["event"])
        assert event and phone_of(event.user) == request.address, f"not this user's event: {event}, {request}"
        by_address[request.address].pushes[event].append(request)
    for send in (it for it in sends if it["trigger"] == trigger):
        for result in history.results(send["id"]):
            by_address[result["address"]].results.append(result)
    return list(by_address.values())


@check_history
def results_are_true_and_only_a_loss_repeats_a_push(history):
    history.count("events", sum(len(history.state["shop"].told(name)) for name in HEARD))
    for inbox in _inboxes(history, *TRIGGERS):
        outcomes, seen = inbox.outcomes, len(inbox.pushes)
        arrivals = [sum(it.status == 200 for it in requests) for requests in inbox.pushes.values()]
        arrived = sum(map(bool, arrivals))
        assert not outcomes["pending"], f"no outcome: {inbox}"
        assert outcomes["accepted"] <= arrived, f"a push was in two sends, or never arrived: {inbox}"
        assert arrived <= outcomes["accepted"] + outcomes["unknown"], f"a false outcome: {inbox}"
        # One that is called off after its worker was lost may have been sent, so it stays unknown.
        in_doubt = sum(it["reason"] == "WORKER_LOST" for it in inbox.results) if inbox.trigger in REMINDERS else 0
        untried = inbox.unseen + outcomes["skipped"] + in_doubt
        assert seen <= len(inbox.results) <= seen + untried, f"never tried: {inbox}"
        reasons = {it["reason"] for it in inbox.results if it["outcome"] == "skipped"}
        allowed = {"CALLED_OFF", "SUPERSEDED"} if inbox.trigger in REMINDERS else set()
        assert reasons <= allowed, f"skipped for no reason: {inbox}"
        losses = inbox.cut_off + sum(history.lost_workers[it["reservation_id"]] for it in inbox.results)
        assert sum(arrivals) - arrived <= losses, f"repeated, with {losses} workers or connections lost: {inbox}"
        history.count("triggered pushes", len(inbox.results))


@check_history
def each_sale_is_one_push(history):
    for inbox in _inboxes(history, "sold"):
        assert len(inbox.results) == len(inbox.events), f"not one push for each event: {inbox}"
        assert len(inbox.pushes) + inbox.unseen == len(inbox.events), f"an event was lost: {inbox}"


@check_history
def once_is_exactly_once(history):
    for inbox in _inboxes(history, *(name for name, it in TRIGGERS.items() if it.get("once"))):
        assert len(inbox.results) == 1, f"not once: {inbox}"


@check_history
def no_wait_ends_early(history):
    for inbox in _inboxes(history, *(name for name, it in TRIGGERS.items() if "after_seconds" in it)):
        for event, requests in inbox.pushes.items():
            assert requests[0].at >= _due_at(event, inbox) - ROUNDING, f"{event.id} was pushed early: {inbox}"


def _due_at(event, inbox):
    """One that is told late falls due then."""
    return max(event.at + TRIGGERS[inbox.trigger]["after_seconds"], event.asked_at)


def _orders_for(cart, history):
    return [
        it
        for it in history.state["shop"].told("order_placed")
        if it.user == cart.user and it.at >= cart.at and (it.key == cart.key or None in (it.key, cart.key))
    ]


def _last_carts_not_pushed(inbox):
    """Of two that changed at the same moment, either will do."""
    for carts in inbox.by_key():
        last = max(carts, key=lambda it: it.at)
        if not any(it.at == last.at and it in inbox.pushes for it in carts):
            yield last


@check_history
def a_cart_that_was_left_is_reminded_with_its_latest_values(history):
    for inbox in _inboxes(history, *REMINDERS):
        lost = [it.id for it in _last_carts_not_pushed(inbox) if not _orders_for(it, history)]
        assert len(lost) <= inbox.unseen, f"no reminder of {lost}: {inbox}"
        for cart in inbox.pushes:
            newer = [it for it in inbox.events if it.key == cart.key and it.at > cart.at]
            known = [it.id for it in newer if it.acknowledged_at < _due_at(cart, inbox)]
            assert not known, f"{cart.id} was pushed, though {known} had replaced it: {inbox}"


@check_history
def nobody_is_reminded_of_a_cart_that_they_have_paid_for(history):
    for inbox in _inboxes(history, *REMINDERS):
        for cart, requests in inbox.pushes.items():
            # A push that is held back, as for a retry, must notice an order too.
            known_by = max(_due_at(cart, inbox), requests[-1].left_after - GRACE)
            orders = [it for it in _orders_for(cart, history) if it.acknowledged_at < known_by]
            assert not orders, f"{cart.id} was paid for by {orders}: {inbox}"


@check_history
def each_like_is_counted_once(history):
    for inbox in _inboxes(history, "likes"):
        for like, requests in inbox.pushes.items():
            assert len(set(map(_count, requests))) == 1, f"{like.id} is the latest of two digests: {inbox}"
        missing = [
            len(likes) - sum(_count(inbox.pushes[it][0]) for it in likes if it in inbox.pushes)
            for likes in inbox.by_key()
        ]
        assert min(missing) >= 0, f"a like was counted twice: {inbox}"
        assert sum(map(bool, missing)) <= inbox.unseen, f"a like was lost: {inbox}"


@check_history
def digests_are_a_period_apart(history):
    """Faults can bunch them at FCM, but each fell due between its like's first call and its own first request."""
    period = TRIGGERS["likes"]["digest_seconds"]
    for inbox in _inboxes(history, "likes"):
        for likes in inbox.by_key():
            spans = [(it.asked_at, inbox.pushes[it][0].at) for it in likes if it in inbox.pushes]
            for (start, _), (_, end) in product(spans, spans):
                within = sum(start <= first and last <= end for first, last in spans)
                is_spaced = within < 2 or (within - 1) * period <= end - start + ROUNDING
                assert is_spaced, f"{within} digests in {end - start:.1f} s: {inbox}"


def _counts(history, trigger):
    return history.ok("GET", f"/v1/triggers/{trigger}")["counts"]


@check_history
def a_triggers_counts_agree_with_its_sends(history):
    for name, timing in TRIGGERS.items():
        counts, outcomes = _counts(history, name), sum((it.outcomes for it in _inboxes(history, name)), Counter())
        no_device = sum(it.user == WITHOUT_PHONE for it in history.state["shop"].told(timing["on"]))
        expected = {it: outcomes[it] for it in OUTCOMES} | {"total": outcomes.total(), "no_device": no_device}
        expected |= {"called_off": counts["called_off"]} if name in REMINDERS else {}
        assert Counter(counts) == Counter(expected), f"{name} shows {counts}, and not {expected}"


@check_history
def carts_that_were_paid_for_count_as_called_off(history):
    """One that a newer event replaced first is counted nowhere, so there are only bounds."""
    for name in REMINDERS:
        inboxes, called_off = _inboxes(history, name), _counts(history, name)["called_off"]
        most = sum(bool(_orders_for(cart, history)) for it in inboxes for cart in it.events if cart not in it.pushes)
        least = sum(len([*_last_carts_not_pushed(it)]) - (len(it.results) - len(it.pushes)) for it in inboxes)
        assert least <= called_off <= most, f"{name} shows {called_off} called off, and not {least} to {most}"
        history.count("reminders called off", called_off)


@check_history
def no_push_is_left_waiting(history):
    store = history.local.cloud.store
    for collection in ("due_pushes", "put_off_pushes"):
        assert not store.firestore.count(Query(collection)), f"something is left in {collection}"
    overdue = Waits(store).due(history.now()).first(3)
    assert not overdue, f"overdue: {overdue}"
