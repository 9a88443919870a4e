"""Something else happens just as a trial lets the rest go."""

from functools import partial

import pytest

from pushahead.local.faults import Fault
from tests.support.faults import once, writes_to
from tests.support.product import HOUR, MINUTE, tokens
from tests.support.reservations import ALL, VARIANTS, titles_by_address
from tests.support.trials import trial, tried

pytestmark = pytest.mark.stand_in
EVERYONE = tokens(40)


def during_release(product, act):
    """Runs `act` just before the commit that releases the rest's shards."""
    happened = once(product, partial(writes_to, "shards"), act)
    product.advance(HOUR + 10 * MINUTE)
    assert happened()


@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
def test_a_release_that_fails_or_goes_unanswered_sends_the_rest_once(product, fault):
    id = tried(product, EVERYONE, trial=trial())
    during_release(product, lambda: fault)
    assert (product.get(id)["status"], product.seen()) == ("sent", dict.fromkeys(EVERYONE, 1))


def test_a_cancel_that_races_the_release_wins(product):
    id = tried(product, EVERYONE, trial=trial())
    first = product.seen()
    during_release(product, lambda: product.verb(id, "cancel") and None)
    assert product.get(id)["finished_at"]
    assert (product.seen(), product.counts(id)["skipped"]) == (first, len(EVERYONE) - len(first))


def test_a_pause_that_races_the_release_holds_the_rest_and_a_late_choice_is_refused(product):
    id = tried(product, EVERYONE, trial=trial("ask"), variants=VARIANTS)
    first, resume = titles_by_address(product), f"{ALL}/{id}/resume"
    product.advance(HOUR)
    once(product, partial(writes_to, "shards"), lambda: product.verb(id, "pause") and None)
    product.ok("POST", resume, {"variant": "b"})
    product.advance(10 * MINUTE)
    assert (product.get(id)["paused_by"], titles_by_address(product)) == ("person", first)
    assert product.call("POST", resume, {"variant": "a"}).status_code == 409
    product.verb(id, "resume")
    product.advance(MINUTE)
    assert titles_by_address(product) == dict.fromkeys(EVERYONE, "b") | first


def test_an_amendment_that_races_the_release_reaches_all_of_the_rest(product):
    id = tried(product, EVERYONE, trial=trial("best", 50), variants=VARIANTS, track=True)
    first, mended = titles_by_address(product), {"variants": {"a": {"message": {"notification": {"title": "mended"}}}}}
    during_release(product, lambda: product.ok("POST", f"{ALL}/{id}/amend", mended) and None)
    assert titles_by_address(product) == dict.fromkeys(EVERYONE, "mended") | first
    assert product.seen() == dict.fromkeys(EVERYONE, 1)
