"""Random histories across zones and quiet hours. No repair runs, so a missing alarm is a lost push."""

from collections import Counter, defaultdict
from random import Random

import pytest

from pushahead.cloud.firestore import Query
from pushahead.local.faults import Fault
from tests.support.clock import start_of_day
from tests.support.faults import writes_to
from tests.support.product import DAY, HOUR
from tests.support.seeds import seeds
from tests.support.triggers import counts_of, event, give_phones, pushed, put_trigger, tell_all, waiting_for

TIMINGS = {
    "plain": {},
    "wait": {"after_seconds": 900},
    "digest": {"digest_seconds": 600},
    "once": {"once": True},
    "once-wait": {"once": True, "after_seconds": 120},
    "once-digest": {"once": True, "digest_seconds": 300},
}
ZONES = {"in-utc": "UTC", "in-tokyo": "Asia/Tokyo", "in-new-york": "America/New_York", "in-kolkata": "Asia/Kolkata"}
COLLECTIONS = ("waits", "due_pushes", "put_off_pushes")


def play(product, random):
    """Returns each event's user, key and number. A user's phone is registered just after their first event."""
    told = []
    for _ in range(16):
        some = [
            (random.choice(list(ZONES)), random.choice("-a"), str(len(told) + n))
            for n in range(random.choice([1, 2, 5]))
        ]
        tell_all(product, *(event("e", user, key=key.strip("-"), values={"key": key, "n": n}) for user, key, n in some))
        if new := {it[0] for it in some} - {it[0] for it in told}:
            product.advance(random.choice([0, 10, 40]))
            for user in new:
                give_phones(product, user, time_zone=ZONES[user])
        told += some
        if random.random() < 0.2:
            product.settings(paused=True)
            product.advance(random.choice([5, 70, 700, HOUR]))
            product.settings(paused=False)
        product.advance(random.choice([0, 0.3, 3, 59, 300, 600, 900, HOUR, 3 * HOUR]))
    return told


@pytest.mark.stand_in
@pytest.mark.parametrize("seed", seeds(range(4), quick=0))
def test_every_event_is_pushed_or_counted_once_through_stops_and_lost_replies(product, seed):
    start_of_day(product)
    random, dice = Random(seed), Random(seed)
    begins = random.randrange(24)
    delivery = {
        "quiet_hours": {"from": f"{begins:02}:00", "to": f"{(begins + 9) % 24:02}:00"},
        "avoid_peaks": seed % 2 == 0,
    }
    for name, timing in TIMINGS.items():
        text = name + " {{ user_id }} {{ event.key }} {{ event.n }} {{ event_count }}"
        put_trigger(product, name, "e", text, time_zone="UTC", delivery=delivery, **timing)
    product.local.faults.decide = lambda *call: (
        Fault.AFTER if any(writes_to(it, *call) for it in COLLECTIONS) and dice.random() < 0.15 else None
    )

    told, sent, likes = play(product, random), defaultdict(list), Counter()
    for name, user, key, number, count in map(str.split, pushed(product, 2 * DAY)):
        sent[name].append((user, key, number))
        likes[user, key] += int(count) * (name == "digest")

    users, latest = sorted({it[0] for it in told}), {it[:2]: it for it in told}
    assert sorted(sent["plain"]) == sorted(told)
    assert likes == Counter(it[:2] for it in told)
    assert len(set(sent["wait"])) == len(sent["wait"]) and set(latest.values()) <= set(sent["wait"])
    assert all(sorted(it[0] for it in sent[name]) == users for name in TIMINGS if name.startswith("once"))
    assert all(counts_of(product, name)["accepted"] == len(sent[name]) for name in TIMINGS)
    assert [product.local.cloud.store.firestore.count(Query(it)) for it in COLLECTIONS[1:]] == [0, 0]
    assert not any(waiting_for(product, user) for user in users) and not product.local.tasks.waiting()
