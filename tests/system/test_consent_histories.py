"""Random histories of people, pushes and failures, held to the model of consent. CONSENT_SEEDS=1-300 runs more."""

import os
from collections import Counter
from random import Random

import pytest

from pushahead.reservations import chunks
from tests.support.clock import seconds, skip
from tests.support.consent.checks import Delivery, Trouble, check_erasures, check_pushes, check_subscriptions
from tests.support.consent.people import People
from tests.support.consent.pushes import CATEGORIES, Pushes
from tests.support.product import DAY
from tests.support.seeds import seeds
from tests.support.tasks import body_of
from tests.system.test_state_machine import SETTLING, History

FIRST_SEED, LAST_SEED = map(int, os.environ.get("CONSENT_SEEDS", "1-5").split("-"))
STEPS = 110, 40  # Before and after two quiet days.
MOST_SETTLINGS = 30


class ConsentHistory(History):
    """An outage in the middle of a task leaves what a kill would: a lease, and pushes that were sent but not saved."""

    def __init__(self, product, seed, monkeypatch):
        super().__init__(product, seed, monkeypatch)
        monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", self.random.choice([3, 5, chunks.CHUNK_RECIPIENTS]))
        product.settings(categories=CATEGORIES, max_per_second=100_000)
        self.people = People(product, "town", self.random, after_failure=self.before_a_repeat)
        self.pushes, self.trouble = Pushes(self.people, alone=True), Trouble([], Counter())
        fcm = Random(f"fcm {seed}")
        product.fcm.script = lambda *_: fcm.choices(["ok", "unavailable", "mismatch"], [80, 16, 4])[0]
        product.fcm.subscription_script = lambda *_: fcm.choices(["ok", "unavailable"], [85, 15])[0]

    def run(self):
        users = [self.people.change] * 10 + [self.pushes.book] * 5 + [self.pushes.interrupt]
        machines = [self.deliver_due] * 10 + [self.deliver_early, self.deliver_again, self.repair, self.sweep]
        for steps in STEPS:
            for _ in range(steps):
                dice = self.random.random()
                if dice < 0.42:
                    self.troubled(self.random.choice(users), rivals=machines)
                elif dice < 0.85:
                    self.troubled(self.random.choice(machines), rivals=users + machines)
                else:
                    self.random.choice([self.wait] * 5 + [self.lose])()
            self.settle()
            check_subscriptions(self.people)
            check_erasures(self.people)
        assert not self.product.events("request.crashed")
        self.trouble.refused_pushes.extend((it.address, it.at) for it in self.product.fcm.requests if it.status != 200)
        return check_pushes(self.people, self.pushes, self.deliveries(), self.trouble)

    def before_a_repeat(self):
        """The outage ends, and tasks may meet whatever the failed request left half done."""
        self.local.faults.decide = lambda rpc, request: None
        if self.random.random() < 0.5:
            self.deliver_due()

    def deliver(self, tasks):
        for task in self.random.sample(tasks, min(len(tasks), 1)):
            self.delivered.append(task)
            status = self.local.dispatcher.deliver(task)
            self.people.story.append((self.people.now(), f"task {body_of(task)}: {status}"))
            assert status == 204 or (status == 500 and self.disturbed)
            self.trouble.losses[body_of(task)["id"]] += status != 204

    def wait(self):
        skip(self.product, self.random.choice([12, 12, 35, 70, 70, 130]))

    def settle(self):
        for _ in range(MOST_SETTLINGS):
            if not self.pushes.unfinished():
                break
            self.local.advance(SETTLING)
        assert not self.pushes.unfinished()
        self.local.advance(SETTLING)  # A jump runs only one repair, at its end.
        self.local.advance(2 * DAY - SETTLING)

    def deliveries(self):
        return [
            Delivery(address, item["message"]["data"], seconds(item["at"]), seconds(item["at"]))
            for item in self.product.fcm.inbox()
            for address in item.get("reaches", [item["address"]])
        ]


@pytest.mark.stand_in
@pytest.mark.parametrize("seed", seeds(range(FIRST_SEED, LAST_SEED + 1), quick=1))
def test_no_history_ignores_a_no_loses_or_repeats_a_push_or_keeps_the_erased(start_product, monkeypatch, seed):
    tested = ConsentHistory(start_product(seed=seed), seed, monkeypatch).run()
    assert tested["owed"]
