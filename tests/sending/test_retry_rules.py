"""Each row of the retry rules, as FCM and the caller see it."""

import json
from email.utils import formatdate
from itertools import pairwise
from time import time

import pytest

from pushahead.local.http2 import Reply
from tests.support.product import DAY, HOUR, tokens

AT_MOST_ONCE = {"guarantee": "at_most_once"}


@pytest.fixture
def product(product):
    return product.without_chores()


def gaps(product, address=None):
    times = [arrival.at for arrival in product.fcm.requests if address in (None, arrival.address)]
    return [later - earlier for earlier, later in pairwise(times)]


def story(product, id):
    (result,) = product.results(id)
    return result["outcome"], result["reason"], result["attempts"]


def first_time(product, name, retry_after):
    reply = product.fcm.replies[name]._replace(headers={"retry-after": retry_after})
    product.fcm.script = lambda address, attempt: reply if attempt == 1 else "ok"


def test_one_recipients_failure_touches_no_other(product):
    kinds = {"ok": 1, "unregistered": 1, "malformed": 1, "mismatch": 1, "thirdparty": 1, "flaky": 2, "internal": 6}
    id = product.book([tokens(1, kind)[0] for kind in kinds])
    product.advance(900)
    assert {address.split("-")[0]: count for address, count in product.seen().items()} == kinds
    assert product.counts(id) == {"accepted": 2, "failed": 5}
    assert product.get(id)["status"] == "sent"


def test_a_permanent_error_fails_at_once_and_only_proof_marks_an_address_dead(product):
    expected = {
        "unregistered-1": ("UNREGISTERED", True),
        "malformed-1": ("INVALID_ARGUMENT", True),
        "badpayload-1": ("INVALID_ARGUMENT", False),
        "mismatch-1": ("SENDER_ID_MISMATCH", False),
        "thirdparty-1": ("THIRD_PARTY_AUTH_ERROR", False),
    }
    id = product.book(list(expected))
    product.advance(HOUR)
    results = product.results(id)
    assert {it["address"]: (it["reason"], it["dead"]) for it in results} == expected
    assert {(it["outcome"], it["attempts"]) for it in results} == {("failed", 1)}
    assert (product.get(id)["status"], product.seen()) == ("failed", dict.fromkeys(expected, 1))


def test_a_server_error_is_retried_with_doubling_waits_and_ends_failed(product):
    product.local.scheduler.enabled = True
    id = product.book(tokens(1, "internal"))
    product.advance(HOUR)
    waits = gaps(product)
    assert len(waits) == 5
    for wait, planned in zip(waits, (10, 20, 40, 80, 160), strict=True):
        assert max(10, 0.75 * planned) <= wait <= 1.25 * planned + 3
    assert story(product, id) == ("failed", "INTERNAL", 6)
    assert [len(product.events(name)) for name in ("send.retrying", "send.failed")] == [5, 1]


def test_retries_end_an_hour_after_the_first_attempt(product):
    product.fcm.script = lambda address, attempt: Reply(503, {"retry-after": "1000"})
    id = product.book(delivery={"max_retries": 20})
    product.advance(DAY)
    assert story(product, id) == ("failed", "UNAVAILABLE", 4)


@pytest.mark.parametrize(("delivery", "requests"), [({"max_retries": 0}, 1), ({"expires_after_seconds": 24}, 2)])
def test_retries_end_at_max_retries_or_expiry(product, delivery, requests):
    id = product.book(tokens(1, "internal"), delivery=delivery)
    product.advance(HOUR)
    assert story(product, id) == ("failed", "INTERNAL", requests)


@pytest.mark.parametrize(
    ("answer", "retry_after", "shortest", "longest"),
    [
        ("unavailable", "45", 45, 45),
        ("unavailable", "1", 10, 12.5),
        ("throttled", "120", 120, 150),
        ("throttled", "2", 10, 12.5),
        ("quota", "soon", 60, 75),
        ("quota", "a date", 80, 125),
    ],
)
def test_retry_after_is_obeyed_but_never_under_ten_seconds(product, answer, retry_after, shortest, longest):
    first_time(product, answer, formatdate(time() + 100, usegmt=True) if retry_after == "a date" else retry_after)
    id = product.book()
    product.advance(HOUR)
    assert shortest <= gaps(product)[0] <= longest + 3
    assert story(product, id) == ("accepted", None, 2)


@pytest.mark.slow
def test_a_project_wide_429_holds_every_send_and_spends_no_retry(product):
    product.local.scheduler.enabled = True
    held = product.book(tokens(1, "quota"), delivery={"max_retries": 0})
    product.advance()
    others = [product.book(tokens(1)), product.book(tokens(20, start=1))]
    product.advance(50)
    assert len(product.fcm.requests) == 1
    product.advance(60)
    assert [product.get(id)["status"] for id in (held, *others)] == ["sent"] * 3


def test_one_devices_429_holds_nobody_else(product):
    product.book(tokens(1, "throttled"))
    product.advance()
    other = product.book()
    product.advance()
    assert product.get(other)["status"] == "sent"


def test_429s_for_most_devices_count_as_project_wide(product):
    product.fcm.script = lambda address, attempt: "throttled"
    id = product.book(tokens(1_000))
    product.advance(30)
    assert len(product.fcm.requests) < 600
    assert product.events("budget.quota_hold")
    product.fcm.script = None
    product.settings(ramp_seconds=0)
    product.advance(120)
    assert product.counts(id) == {"accepted": 1_000}


def test_the_hour_of_retries_still_counts_during_holds(product):
    product.fcm.script = lambda address, attempt: product.fcm.replies["quota"]._replace(headers={"retry-after": "600"})
    id = product.book()
    product.advance(2 * HOUR)
    assert story(product, id)[:2] == ("failed", "QUOTA_EXCEEDED")
    assert sum(gaps(product)) <= HOUR


@pytest.mark.parametrize(("answer", "requests"), [("forbidden", 1), ("notfound", 1), ("unauthenticated", 2)])
def test_a_set_up_error_pauses_with_the_reason_and_loses_nobody(product, answer, requests):
    product.local.scheduler.enabled = True
    product.fcm.script = lambda address, attempt: answer
    id = product.book()
    product.advance(3 * HOUR)
    paused = product.get(id)
    assert (paused["status"], paused["paused_by"], len(product.fcm.requests)) == ("paused", "setup", requests)
    assert "set-up for FCM" in paused["status_reason"]
    assert product.counts(id) == {"pending": 1}
    assert len(product.events("reservation.self_paused")) == 1

    product.fcm.script = None
    product.verb(id, "resume")
    product.advance()
    assert story(product, id) == ("accepted", None, 2)


def test_a_set_up_error_that_nobody_mends_ends_expired(product):
    id = product.book(tokens(1, "forbidden"))
    product.advance(DAY + 60)
    assert (product.get(id)["status"], product.counts(id)) == ("expired", {"skipped": 1})


@pytest.mark.parametrize(
    ("delivery", "expected"), [({}, ("accepted", None, 2)), (AT_MOST_ONCE, ("unknown", "TIMEOUT", 1))]
)
def test_a_request_that_hangs_is_sent_once_and_then_as_the_guarantee_says(start_product, delivery, expected):
    product = start_product(request_timeout=1.5)
    id = product.book(tokens(1, "hang"), delivery=delivery)
    product.advance()
    assert len(product.fcm.requests) == 1
    product.advance(HOUR)
    assert story(product, id) == expected
    assert (product.get(id)["status"], len(product.fcm.requests)) == ("sent", expected[2])


def test_no_answer_and_no_later_200_ends_unknown(start_product):
    product = start_product(request_timeout=1.5)
    product.fcm.script = lambda address, attempt: "hang" if attempt == 1 else "internal"
    id = product.book()
    product.advance(HOUR)
    assert story(product, id) == ("unknown", "INTERNAL", 6)


def test_at_most_once_never_retries_what_may_have_arrived(product):
    id = product.book(tokens(1, "flaky") + tokens(1, "throttled"), delivery=AT_MOST_ONCE)
    product.advance(HOUR)
    assert [(result["outcome"], result["attempts"]) for result in product.results(id)] == [
        ("unknown", 1),
        ("accepted", 2),
    ]


def test_at_most_once_retries_what_provably_never_left(product):
    product.fcm.stop()
    id = product.book(delivery=AT_MOST_ONCE)
    product.advance()
    assert story(product, id) == ("pending", "CONNECTION_FAILED", 1)
    product.fcm.start()
    product.advance(60)
    assert story(product, id) == ("accepted", None, 2)


def test_goaway_loses_nothing_and_spends_no_retry(product):
    product.settings(ramp_seconds=0)
    product.fcm.goaway_every = 60
    id = product.book(tokens(300), delivery=AT_MOST_ONCE | {"max_retries": 0})
    product.advance(60)
    assert product.counts(id) == {"accepted": 300}
    assert set(product.seen().values()) == {1}


def test_a_repeat_replaces_the_first_notification(product):
    product.book(tokens(1, "flaky"))
    product.book(tokens(1))
    product.advance(60)
    tags = [item["message"]["android"]["notification"]["tag"] for item in product.fcm.inbox()]
    assert len(set(tags)) == 2


def test_cap_ttl_ends_the_message_at_expiry(product):
    product.book(tokens(1, "flaky"), delivery={"cap_ttl": True, "expires_after_seconds": 600})
    product.advance(60)
    assert 560 <= int(product.fcm.inbox()[0]["message"]["android"]["ttl"].removesuffix("s")) <= 590


def test_failures_are_logged_summed_and_without_addresses(product):
    product.settings(ramp_seconds=0)
    product.book(tokens(30, "mismatch") + tokens(10, "unregistered") + tokens(10))
    product.advance(10)
    failures = product.events("send.failed")
    assert [sum(line[field] for line in failures) for field in ("count", "dead", "others")] == [40, 10, 30]
    assert len(failures) < 5
    assert product.events("send.high_failure_rate")[0]["failed"] == 30
    assert "APA91b" not in json.dumps(product.log_lines)
