"""A push to a topic leaves out those who have opted out."""

from functools import partial

import pytest

from pushahead.local.faults import Fault
from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.faults import failing, once, writes_to
from tests.support.firebase import Installation
from tests.support.problems import error_of
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import outcomes, reached, send

NEWS = {"topic": "news"}
FIVE = {"condition": " || ".join(f"'t{n}' in topics" for n in range(5))}


def left_out(product, after=5):
    product.advance(after)
    return product.fcm.subscribers("pushahead-opted-out")


def subscribe(product, *addresses, topic="news"):
    for address in addresses:
        product.fcm.topics.change(topic, address, subscribe=True)


def last_reach(product):
    return product.local.inbox()[-1]["reaches"]


def test_it_goes_as_a_condition_only_while_someone_has_opted_out(product):
    subscribe(product, "ok-1", "ok-2")
    assert reached(product, NEWS) == ["news"]
    register(product, "ok-1", opted_out=True)
    assert outcomes(product, send(product, NEWS)) == {"news": ("accepted", None)}
    assert last_reach(product) == ["ok-2"]
    send(product, {"condition": "'news' in topics || 'sport' in topics"})
    assert last_reach(product) == ["ok-2"]
    register(product, "ok-1", opted_out=False)
    assert (left_out(product), reached(product, NEWS)) == (set(), ["news"])


def test_the_subscription_follows_users_tokens_apps_and_erasures(product):
    register(product, "ok-1", {"apns_token": "ab" * 32}, user_id="ann")
    product.ok("PATCH", "/v1/users/ann", {"opted_out": True})
    register(product, "ok-2", "ok-3", user_id="ann", device_id="d")
    Installation(product, "ok-app", "bo").put(opted_out=True)
    assert left_out(product) == {"ok-1", "ok-3", "ok-app"}
    register(product, "ok-1", user_id="cy")
    product.ok("DELETE", "/v1/users/ann")
    product.ok("DELETE", "/v1/users/bo")
    assert left_out(product) == {"ok-3", "ok-app"}
    assert "pushahead-opted-out" in reached(product, NEWS)[0]
    register(product, "ok-3", opted_out=False)
    assert left_out(product) == {"ok-app"}


@pytest.mark.stand_in
def test_a_lost_task_is_made_up_for_by_repair(product, impatient):
    with failing(product, "CreateTask", fault=Fault.BEFORE):
        register(product, "ok-1", opted_out=True)
    assert left_out(product, 6 * MINUTE) == {"ok-1"}


@pytest.mark.stand_in
def test_fcm_is_told_at_once_even_if_the_commits_reply_is_lost(product, impatient):
    once(product, partial(writes_to, "devices"), lambda: Fault.AFTER)
    assert product.call("POST", "/v1/devices", {"devices": [{"token": "ok-1", "opted_out": True}]}).status_code == 503
    assert left_out(product) == {"ok-1"}


def test_a_push_waits_for_fcm_to_hear_of_an_earlier_opt_out(product):
    subscribe(product, "ok-1", "ok-2")
    product.fcm.subscription_script = lambda address, attempt: "unavailable" if attempt < 3 else None
    register(product, "ok-1", opted_out=True)
    id = product.book(NEWS)
    product.advance(3 * MINUTE)
    assert (product.counts(id), last_reach(product)) == ({"accepted": 1}, ["ok-2"])


def test_while_fcm_refuses_every_change_a_push_waits_and_an_alert_says_why(product):
    product.fcm.subscription_script = lambda address, attempt: "forbidden"
    register(product, "ok-1", opted_out=True)
    id = product.book(NEWS)
    product.advance(5)
    skip(product, HOUR)
    product.advance(MINUTE)
    assert product.counts(id) == {"pending": 1} and product.events("topics.change_failed")
    product.fcm.subscription_script = None
    assert (left_out(product, 10 * MINUTE), product.counts(id)) == ({"ok-1"}, {"accepted": 1})


def test_one_address_that_fcm_always_fails_for_holds_pushes_for_only_an_hour(product):
    register(product, "internal-1", opted_out=True)
    product.advance(HOUR + 10 * MINUTE)
    assert product.counts(send(product, NEWS)) == {"accepted": 1}


def test_an_old_token_is_left_out_too(product):
    subscribe(product, "ok-1", "ok-2")
    register(product, "ok-1", device_id="d", opted_out=True)
    register(product, {"apns_token": "ab" * 32}, device_id="d")
    send(product, NEWS)
    assert last_reach(product) == ["ok-2"]
    register(product, "ok-2", "ok-3", device_id="e")
    register(product, "ok-2", opted_out=True)
    assert left_out(product) == {"ok-1", "ok-2", "ok-3"}


def test_a_change_of_mind_while_fcm_is_being_told_wins(product):
    def opt_in_meanwhile(address, attempt):
        product.fcm.subscription_script = None
        register(product, "ok-1", opted_out=False)
        product.ok("DELETE", "/_local/tasks")

    product.fcm.subscription_script = opt_in_meanwhile
    register(product, "ok-1", opted_out=True)
    assert left_out(product) == set()


def test_a_condition_with_no_room_left_is_refused_or_not_sent(product):
    booked = product.ok("POST", "/v1/reservations", product.body(FIVE, DAY))
    assert [warning["code"] for warning in booked["warnings"]] == ["too_many_topics"]
    register(product, "ok-1", opted_out=True)
    assert error_of(product.call("POST", "/v1/reservations", product.body(FIVE))) == (422, "to.condition")
    product.advance(DAY + MINUTE)
    assert list(outcomes(product, booked["id"]).values()) == [("skipped", "TOO_MANY_TOPICS")]
    assert product.events("send.failed") and not product.seen()
