"""Random histories of users, tasks, clocks and failures. BOOKING_SEEDS=100-400 runs more of them."""

import os
import threading
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count
from random import Random

import pytest

from pushahead.cloud import outages
from pushahead.local.faults import Fault
from tests.support.clock import seconds, skip
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.promises import Promise, Version, assert_current, assert_timely, assert_true_outcomes
from tests.support.reservations import ALL
from tests.support.seeds import seeds
from tests.support.tasks import body_of

FIRST_SEED, LAST_SEED = map(int, os.environ.get("BOOKING_SEEDS", "1-6").split("-"))
STEPS = 70
PATIENCE = outages.RETRY_SECONDS
# Longer than a lease, a first retry, and the grace that repair gives a handler.
SETTLING = 2 * MINUTE


class History:
    def __init__(self, product, seed, monkeypatch):
        self.product, self.local, self.random, self.monkeypatch = product, product.local, Random(seed), monkeypatch
        self.promises, self.numbers, self.delivered = {}, count(), []
        self.checked = 0  # Messages in the inbox.
        self.disturbed = False
        self.focus = None  # The reservation that this step is about, which a rival then goes for too.
        self.unsettled = []  # How to find out what became of each request that got a 503.
        product.settings(ramp_seconds=0, retention_days=3_660)

    def run(self):
        users = [self.book] * 3 + [self.edit] * 3 + [self.cancel, self.pause, self.resume, self.resume]
        machines = [self.deliver_due] * 5 + [self.deliver_early, self.deliver_again, self.sweep, self.repair]
        for _ in range(STEPS):
            halts = {name: promise.halt for name, promise in self.promises.items()}
            dice = self.random.random()
            if dice < 0.42:
                self.troubled(self.random.choice(users), rivals=machines)
            elif dice < 0.8:
                self.troubled(self.random.choice(machines), rivals=users + machines)
            else:
                self.random.choice([self.reach_a_start] * 4 + [self.jump, self.lose, self.lose, self.recover])()
            self.check_messages(halts)
            self.check_state()
        self.finish()

    # What can go wrong during a step.

    def troubled(self, step, rivals):
        kind = self.random.choice(["none", "absorbed", "surfaces", "outage", "race", "race"])
        nth, fault = self.random.choice([1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8]), self.random.choice(list(Fault))
        rival, calls, racing = self.random.choice(rivals), count(1), threading.Lock()
        errors = []
        print(step.__name__, kind, nth, fault.name, rival.__name__ if kind == "race" else "")

        def decide(rpc, request):
            call = next(calls)
            if kind == "race" and call == nth:
                with racing:
                    try:
                        rival()
                    except BaseException as error:  # It runs on the stand-in's thread, which would swallow it.
                        errors.append(error)
            elif kind not in ("none", "race") and (call == nth or (kind == "outage" and call > nth)):
                return fault if call == nth else Fault.BEFORE
            return None

        self.disturbed, self.focus = kind != "none", None
        self.monkeypatch.setattr(outages, "RETRY_SECONDS", 0 if kind in ("surfaces", "outage") else PATIENCE)
        with deciding(self.product, decide):
            step()
        with racing:
            self.monkeypatch.setattr(outages, "RETRY_SECONDS", PATIENCE)
            self.disturbed = False
        if errors:
            raise errors[0]
        while self.unsettled:
            self.unsettled.pop()()

    def ask(self, method, path, body, headers, *, allowed, landed, took_effect):
        """After a 503 a caller either repeats the request or gives up, and it may have landed either way."""
        reply = self.product.call(method, path, body, headers)
        print("   ", method, path, reply.status_code)
        if reply.ok:
            took_effect(reply.json())
        elif reply.status_code == 503 and self.disturbed:
            self.unsettled.append(
                lambda: (
                    self.ask(method, path, body, headers, allowed=allowed, landed=landed, took_effect=took_effect)
                    if self.random.random() < 0.5
                    else [took_effect(it) for it in self.product.items(ALL) if landed(it)]
                )
            )
        else:
            assert reply.json()["code"] in allowed, reply.text

    # What users do.

    def new_version(self):
        random, label = self.random, f"v{next(self.numbers)}"
        kinds = random.choices(["ok", "flaky", "unregistered"], [6, 2, 1], k=random.choice([1, 1, 2, 3, 3, 12]))
        ahead = random.choice([0, 0, 0, 30, 10 * MINUTE, DAY, 29 * DAY - 1, 29 * DAY + 1, 45 * DAY, 76 * DAY])
        return Version(
            label=label,
            addresses=tuple(f"{kind}-{label}-{n}" for n, kind in enumerate(kinds)),
            send_at=int(self.local.clock.seconds() + ahead),
            lifetime=random.choice([HOUR, DAY, 366 * DAY, 366 * DAY]),
            guarantee=random.choice(["at_least_once", "at_most_once"]),
        )

    def pick(self):
        live = [name for name, promise in self.promises.items() if not promise.final]
        names = live if live and self.random.random() < 0.85 else list(self.promises)
        if not names:
            return None
        name = self.random.choice([name for name in names if self.promises[name].id == self.focus] or names)
        self.focus = self.promises[name].id
        return name

    def book(self):
        version = self.new_version()
        name = f"cms:{version.label}"
        by_put = self.random.random() < 0.5
        method, path, headers = ("PUT", f"{ALL}/{name}", {}) if by_put else ("POST", ALL, {"Idempotency-Key": name})
        self.ask(
            method,
            path,
            version.body(name),
            headers,
            allowed=(),
            landed=lambda it: it["name"] == version.label,
            took_effect=lambda it: self.promises.update({name: Promise(it["id"], version)}),
        )

    def edit(self):
        if not (name := self.pick()):
            return
        promise, version = self.promises[name], self.new_version()
        method, headers, body = "PUT", {"If-Match": "*"}, version.body(name)
        if promise.halt != "cancelled" and self.random.random() < 0.6:
            method, headers = "PATCH", {}
            for field, attribute in (("send_at", "send_at"), ("to", "addresses")):
                if self.random.random() < 0.5:
                    del body[field]
                    version = replace(version, **{attribute: getattr(promise.version, attribute)})

        def took_effect(_):
            promise.version = version
            if promise.halt == "cancelled":
                promise.halt = promise.final = None

        def landed(it):
            return it["name"] == version.label

        def settle():
            # A repeat that is refused because sending has begun says nothing about the first try.
            if promise.version != version and landed(self.product.get(promise.id)):
                took_effect(None)

        self.unsettled.append(settle)
        path = f"{ALL}/{promise.id}"
        self.ask(method, path, body, headers, allowed=("already_started",), landed=landed, took_effect=took_effect)

    def verb(self, verb, halt):
        if not (name := self.pick()):
            return
        promise = self.promises[name]

        def landed(it):
            shown = it["status"] if it["status"] in ("paused", "cancelled") else None
            return it["id"] == promise.id and shown == halt

        def took_effect(_):
            promise.halt = halt

        path = f"{ALL}/{promise.id}/{verb}"
        self.ask("POST", path, None, {}, allowed=("finished",), landed=landed, took_effect=took_effect)

    def cancel(self):
        self.verb("cancel", "cancelled")

    def pause(self):
        self.verb("pause", "paused")

    def resume(self):
        self.verb("resume", None)

    # What the cloud does.

    def deliver(self, tasks):
        if not tasks:
            return
        task = self.random.choice([task for task in tasks if body_of(task)["id"] == self.focus] or tasks)
        self.focus = body_of(task)["id"]
        self.delivered.append(task)
        status = self.local.dispatcher.deliver(task)
        print("   ", body_of(task), status)
        assert status == 204 or (status == 500 and self.disturbed)
        for promise in self.promises.values():
            promise.crashed |= status != 204 and promise.id == body_of(task)["id"]

    def deliver_due(self):
        self.deliver([task for task in self.local.tasks.waiting() if task.schedule_time <= self.product.now()])

    def deliver_early(self):
        self.deliver(self.local.tasks.waiting())

    def deliver_again(self):
        self.deliver(self.delivered)

    def sweep(self):
        assert self.local.scheduler.run_sweep() == 200 or self.disturbed

    def repair(self):
        assert self.local.scheduler.run_repair() == 200 or self.disturbed

    def lose(self):
        for task in self.local.tasks.waiting():
            if self.random.random() < 0.5:
                print("lose", body_of(task))
                self.local.tasks.lose(task.name)

    def jump(self):
        skip(self.product, self.random.choice([11, 61, 5 * MINUTE, 2 * HOUR, 2 * DAY, 17 * DAY, 32 * DAY]))
        print("jump to", self.product.now())

    def starts_ahead(self):
        now = self.local.clock.seconds()
        return sorted(it.version.send_at for it in self.promises.values() if it.version.send_at > now)

    def reach_a_start(self):
        for start in self.starts_ahead()[:1]:
            self.local.clock.jump_to(start + self.random.choice([-20, 0, 0, 40]))
        print("jump to", self.product.now())

    def recover(self):
        """A few minutes without trouble finish everything that is due, whatever happened before."""
        began = self.local.clock.seconds()
        print("recover")
        for _ in range(3):
            self.local.advance(SETTLING)
        shown = {it["id"]: it for it in self.product.items(ALL)}
        assert shown.keys() == {promise.id for promise in self.promises.values()}
        for promise in self.promises.values():
            version, it = promise.version, shown[promise.id]
            assert it["name"] == version.label
            due = version.send_at + (version.lifetime if promise.halt == "paused" else 0)
            if promise.final:
                assert it == promise.final
            elif it["finished_at"]:
                promise.final = self.product.get(promise.id)
                self.check_ending(promise)
            else:
                assert promise.halt != "cancelled" and due > began, it
                assert (it["status"] == "paused") == (promise.halt == "paused"), it

    def finish(self):
        for promise in self.promises.values():
            if promise.halt == "paused" and self.product.call("POST", f"{ALL}/{promise.id}/resume").ok:
                promise.halt = None
        halts = {name: promise.halt for name, promise in self.promises.items()}
        self.recover()
        while starts := [it.version.send_at for it in self.promises.values() if not it.final]:
            self.local.clock.jump_to(min(starts))
            self.recover()
        self.check_messages(halts)
        assert not self.product.events("request.crashed")

    # The invariants.

    def check_messages(self, halts_before):
        inbox = self.product.fcm.inbox()
        for item in inbox[self.checked :]:
            name = item["message"]["data"]["booking"]
            promise = self.promises[name]
            assert_timely(promise.version, seconds(item["at"]), item)
            assert not (halts_before.get(name) and promise.halt), f"sent while {promise.halt}: {item}"
        self.checked = len(inbox)
        times_sent = Counter(item["address"] for item in inbox)
        for item in inbox:
            promise = self.promises[item["message"]["data"]["booking"]]
            version = promise.version
            assert_current(version, item["message"]["data"]["version"], item["address"])
            assert times_sent[item["address"]] == 1 or (promise.crashed and version.guarantee == "at_least_once")

    def check_state(self):
        horizon = self.local.clock.seconds() + 29 * DAY
        assert all(task.schedule_time.timestamp() <= horizon for task in self.local.tasks.waiting())
        if name := self.pick():
            promise = self.promises[name]
            version, it = promise.version, self.product.get(promise.id)
            assert (it["name"], it["counts"]["total"]) == (version.label, len(version.addresses))
            assert not it["started_at"] or seconds(it["started_at"]) >= version.send_at, it
            assert (it["status"] == "cancelled") == (promise.halt == "cancelled"), it
            assert it["finished_at"] or (it["status"] == "paused") == (promise.halt == "paused"), it

    def check_ending(self, promise):
        version, results = promise.version, self.product.results(promise.id)
        assert tuple(result["address"] for result in results) == version.addresses
        assert Counter(result["outcome"] for result in results) == self.product.counts(promise.id)
        self.check_outcomes(promise, results)

    def check_outcomes(self, promise, results):
        statuses = defaultdict(list)
        for arrival in self.product.fcm.requests:
            statuses[arrival.address].append(arrival.status)
        assert_true_outcomes(promise, results, statuses)


@pytest.mark.stand_in
@pytest.mark.parametrize("seed", seeds(range(FIRST_SEED, LAST_SEED + 1), quick=2))
def test_no_history_loses_repeats_or_misdirects_a_push(start_product, monkeypatch, seed):
    history = History(start_product(seed=seed), seed, monkeypatch)
    history.run()
    assert history.promises
