"""A shop whose events come twice, late, out of order and at once. triggers.py checks what becomes of them."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from random import Random

from pushahead.cloud.outages import Unavailable
from pushahead.triggers.records import AllDuePushes, AllPutOffPushes, Waits
from pushahead.web.api.app import api_app
from tests.soak.extensions import draw, each_round, setup, unfinished, upcoming
from tests.soak.instances import SimulatedInstance
from tests.support.product import DAY
from tests.support.reservations import ALL
from tests.support.triggers import give_phones, phone_of

TRIGGERS = {
    "sold": {"on": "item_sold"},
    "cart": {"on": "cart_changed", "after_seconds": 40, "unless": ["order_placed"]},
    "old-cart": {"on": "cart_changed", "after_seconds": 31 * DAY, "unless": ["order_placed"]},  # Beyond any task.
    "likes": {"on": "item_liked", "digest_seconds": 30},
    "welcome": {"on": "signed_up", "once": True},
    "tips": {"on": "signed_up", "after_seconds": 20, "once": True},
}
HEARD = {name for it in TRIGGERS.values() for name in (it["on"], *it.get("unless", ()))}
HOT, COLD = [f"shopper-hot-{n}" for n in range(3)], [f"shopper-{n}" for n in range(150)]
WITHOUT_PHONE = "shopper-without-phone"
VISITS = 20  # In each round.
CALL_SIZES = {1: 5, 4: 2, 30: 2}
KILLED = 0.25  # The share of calls that first go to an instance which is about to die.
SOON = timedelta(minutes=2)  # A wait that ends within this is seen through before the clock makes a long jump.


@dataclass(eq=False)
class Event:
    id: str
    name: str
    user: str
    key: str | None
    at: float | None  # In whole milliseconds, so that two can be equal.
    asked_at: float = math.inf  # It was stored between the first call's start and the first 202.
    acknowledged_at: float = math.inf

    def body(self, *, with_id):
        at = self.at and datetime.fromtimestamp(self.at, UTC).isoformat()
        fields = {"name": self.name, "user_id": self.user, "key": self.key, "at": at, "values": {"id": self.id}}
        return fields | ({"id": self.id} if with_id else {})


class Shop:
    def __init__(self, history):
        self._history, self._random, self._numbers = history, Random(f"shop {history.seed}"), count()
        self._events, self._on_their_way = [], []

    def told(self, name):
        return [it for it in self._events if it.name == name and it.acknowledged_at < math.inf]

    def round_of_calls(self):
        random = self._random
        visits = {self._sell: 3, self._shop: 4, self._like: 3, self._sign_up: 2, self._browse: 0.5}
        for _ in range(min(VISITS, self._history.largest_send)):
            draw(visits, random)(random.choice(random.choice([HOT, COLD, COLD])))
        random.shuffle(self._on_their_way)
        calls = []
        for _ in range(len(self._on_their_way) * 3 // 4):
            if not calls or len(calls[-1][0]) == calls[-1][1]:
                calls.append(([], draw(CALL_SIZES, random)))
            calls[-1][0].append(self._on_their_way.pop())
        calls = [partial(self._tell, events) for events, _ in calls] + self._call_without_ids()
        return [partial(_after, random.uniform(0, 1), call) for call in calls]

    def _call_without_ids(self):
        """Twice at once. Only its Idempotency-Key tells that it is a repeat."""
        events = [self._new(name, self._random.choice(HOT), None, None) for name in ("item_sold", "item_liked")]
        return [partial(self._tell, events, key=events[0].id)] * 2

    def _sell(self, user):
        self._happen("item_sold", self._random.choices([user, WITHOUT_PHONE], [9, 1])[0], None, self._lately())

    def _shop(self, user):
        random, keys = self._random, ["books", "shoes", None]
        key = random.choice(keys)
        carts = [self._happen("cart_changed", user, key, self._lately()) for _ in range(random.randint(1, 3))]
        if random.random() < (0.2 if user in HOT else 0.6):
            at = round(random.choice(carts).at + random.choice([-0.001, 0, 0.001, 5, 5]), 3)
            self._happen("order_placed", user, random.choice([key, key, *keys]), at)

    def _like(self, user):
        key = self._random.choice(["photo", None])
        for _ in range(self._random.randint(1, 6 if user in HOT else 3)):
            self._happen("item_liked", user, key, self._lately())

    def _sign_up(self, user):
        for _ in range(self._random.randint(1, 3)):
            self._happen("signed_up", user, self._random.choice(["web", None]), self._lately())

    def _browse(self, user):
        self._happen("page_viewed", user, None, None)

    def _lately(self):
        """Some are from a clock that is ahead."""
        ago = self._random.choice([1, 1, 10, 60, -20]) * self._random.random()
        return round(self._history.clock.seconds() - ago, 3)

    def _new(self, name, user, key, at):
        self._events.append(Event(f"event-{next(self._numbers)}", name, user, key, at))
        return self._events[-1]

    def _happen(self, *fields):
        event = self._new(*fields)
        self._on_their_way += [event] * self._random.choice([1, 1, 2, 3])
        return event

    def _tell(self, events, key=None):
        history, began = self._history, self._history.clock.seconds()
        heard = [it for it in events if it.name in HEARD]
        new = {it for it in heard if it.acknowledged_at == math.inf}
        for event in events:
            event.asked_at = min(event.asked_at, began)
        body = {"events": [it.body(with_id=not key) for it in events]}
        if self._random.random() < KILLED:
            self._tell_one_that_dies(body, key)
        reply = history.ok("POST", "/v1/events", body, key and {"Idempotency-Key": key})
        for event in events:
            event.acknowledged_at = min(event.acknowledged_at, history.clock.seconds())
        assert reply["accepted"] <= len(new), f"a repeat was accepted: {reply} for {events}"
        counted = reply["accepted"] + reply["repeated"], reply["unheard"]
        assert counted == (len(heard), len(events) - len(heard)), f"{reply} for {events}"

    def _tell_one_that_dies(self, body, key):
        history, headers = self._history, {"Authorization": "Bearer local"} | ({"Idempotency-Key": key} if key else {})
        instance = SimulatedInstance(history.local, {}, self._random.random(), api_app)
        if instance.post_and_die("/v1/events", body, headers, self._random.expovariate(1 / 0.08)):
            history.hit("kill: the API, during a call of events")


def _after(seconds, call):
    time.sleep(seconds)
    call()


def label_of(trigger):
    """What its requests to FCM are filed under."""
    return f"trigger-{trigger}"


@setup
def open_a_shop(history):
    history.keep_alive(phone_of("shopper-"))
    give_phones(history, *HOT, *COLD)
    for name, timing in TRIGGERS.items():
        data = {"booking": label_of(name), "event": "{{ event.id }}", "count": "{{ event_count }}"}
        history.ok("PUT", f"/v1/triggers/{name}", timing | {"message": {"data": data}})
    history.state["shop"] = Shop(history)


@each_round
def tell_events(history):
    return history.state["shop"].round_of_calls()


@upcoming
def ends_of_waits(history):
    """The middle one too, so that some fall due while others must not."""
    for timing in TRIGGERS.values():
        wait = timing.get("after_seconds") or timing.get("digest_seconds", 0)
        ends = sorted(max(it.at or 0, it.acknowledged_at) + wait for it in history.state["shop"].told(timing["on"]))
        yield from ends[len(ends) // 2 :][:1] + ends[-1:]


@unfinished
def triggered_pushes(history):
    """Of every feature's triggers. They are looked for in the order in which a push moves on, so none is missed."""
    store, soon = history.local.cloud.store, history.now() + SOON
    try:
        waiting = [*Waits(store).due(soon).first(1), *AllDuePushes(store).due(soon).first(1)]
        waiting += AllPutOffPushes(store).due(soon).first(1)
    except Unavailable as error:
        return [error]
    return waiting + history.unfinished(history.items(f"{ALL}?origin=trigger"))
