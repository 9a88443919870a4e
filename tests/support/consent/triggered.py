"""Pushes to the model's people that events bring about. Each has a trigger of its own, by which its send is found."""

from datetime import UTC, datetime

from tests.support.clock import seconds
from tests.support.consent.model import CAPPED, UNCAPPED, Push
from tests.support.consent.pushes import TEMPLATE
from tests.support.reservations import ALL
from tests.support.triggers import event


class TriggeredPushes(list):
    def __init__(self, people):
        super().__init__()
        self._people, self._random = people, people.random

    def book(self):
        people, random = self._people, self._random
        label, user, now = people.new_name("push"), random.choice(list(people.opt_outs)), people.now()
        category, wait = random.choice([None, CAPPED, CAPPED, UNCAPPED]), random.choice([0, 0, 30, 100])
        self.append(Push(label, "users", now, now + wait, frozenset([user]), category=category, personal=True))
        message = {"data": {"booking": label} | TEMPLATE}
        trigger = {"on": label, "after_seconds": wait, "category": category, "message": message}
        people.ask("PUT", f"/v1/triggers/{label}", trigger)
        told = event(label, user, id=label, at=datetime.fromtimestamp(now, UTC).isoformat())
        people.ask("POST", "/v1/events", {"events": [told]})

    def find_sends(self):
        """Once all have finished. There is none for a user who had no phone, or was erased first."""
        sends = self._people.product.items(f"{ALL}?origin=trigger")
        for push in self:
            own = [it for it in sends if it["trigger"] == push.label]
            assert len(own) <= 1, f"{push} has several sends: {own}"
            push.id = own[0]["id"] if own else ""
            push.finished_at = seconds(own[0]["finished_at"]) if own else self._people.now()

    def results(self, push):
        return self._people.product.results(push.id) if push.id else []
