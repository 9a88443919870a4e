"""Shuffles, repeats and races the saves of several posts."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.support.cms import sync, wanted
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import titles_by_address
from tests.support.seeds import seeds

POSTS = 6


def saves_of(post, product, random):
    """In the order of their versions. Two may share one, if the later is null."""
    times = [product.after(it) for it in (HOUR, 2 * HOUR, -2 * DAY)]
    saves = []
    for version in range(1, random.randint(2, 6)):
        at, title = random.choices(times, (3, 2, 1))[0], random.choice(["Slae", "Sale", "Big sale"])
        booking = wanted(title, at, to={"tokens": tokens(1, start=post)}, paused=random.random() < 0.2)
        saves += random.choices(
            [[(version, booking)], [(version, None)], [(version, booking), (version, None)]], (6, 2, 1)
        )[0]
    return saves


def calls_for(saves, random):
    calls = [(post, *save) for post, its in enumerate(saves) for save in its for _ in range(random.randint(1, 2))]
    random.shuffle(calls)
    return sorted(calls, key=lambda call: call[0])  # A post's calls are next to each other, so that they race.


@pytest.mark.parametrize("seed", seeds(range(1, 13), quick=3))
def test_each_push_ends_as_the_highest_version_says_and_goes_at_most_once(product, seed):
    random, start = Random(seed), product.without_chores().after(0)
    saves = [saves_of(post, product, random) for post in range(POSTS)]

    def deliver(calls):
        with ThreadPoolExecutor(1 if seed % 3 == 0 else 4) as callers:
            list(callers.map(lambda call: sync(product, call[1], call[2], f"post-{call[0]}"), calls))

    deliver(calls_for(saves, random))
    last = [its[-1][1] for its in saves]
    due = [it for it in last if it and it["send_at"] > start and not it["paused"]]
    for hours in (1, 2):
        product.advance(HOUR + 10)
        expected = [it for it in due if it["send_at"] < product.after(0)]
        assert titles_by_address(product) == {
            it["to"]["tokens"][0]: it["message"]["notification"]["title"] for it in expected
        }, hours
    deliver(calls_for(saves, random))
    product.advance(HOUR)
    assert product.seen() == {it["to"]["tokens"][0]: 1 for it in due}
