"""Booking a push, and booking it only once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clock import seconds
from tests.support.problems import invalid_fields, refused, warning_codes
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE, tokens
from tests.support.reservations import ALL, titled
from tests.support.storage import stored

KEY = {"Idempotency-Key": "post-42"}


def test_a_booking_answers_with_the_reservation_its_location_and_its_revision(product):
    body = product.body(["a", " b ", "a"], HOUR, name="Spring")
    reply = product.call("POST", ALL, body)
    it = reply.json()
    assert (reply.status_code, reply.headers["ETag"], reply.headers["Location"]) == (201, '"1"', f"{ALL}/{it['id']}")
    assert it == product.get(it["id"])
    assert (it["status"], it["to"], it["message"], it["name"]) == ("enqueued", {"tokens": 2}, MESSAGE, "Spring")
    assert (it["created_by"], it["finished_at"], it["warnings"], it["counts"]["complete"]) == ("local", None, [], True)
    assert it["send_at"] == it["starts_at"] == body["send_at"].replace("+00:00", "Z")
    defaults = {"guarantee": "at_least_once", "max_retries": 5, "expires_after_seconds": DAY, "cap_ttl": False}
    assert defaults.items() <= it["delivery"].items()


def test_each_kind_of_target_reaches_fcm_under_its_own_name(product):
    condition = "'a' in topics && !('b' in topics)"
    ids = [
        product.book(to)
        for to in ({"tokens": ["t"]}, {"fids": ["f"]}, {"topic": "/topics/news"}, {"condition": condition})
    ]
    product.advance()
    targets = {"token": "t", "fid": "f", "topic": "news", "condition": condition}
    sent = [
        {name: item["message"][name] for name in targets if name in item["message"]} for item in product.fcm.inbox()
    ]
    assert sorted(sent, key=str) == sorted(({name: value} for name, value in targets.items()), key=str)
    assert [(product.get(id)["status"], product.counts(id)) for id in ids] == [("sent", {"accepted": 1})] * 4


def test_only_short_lists_and_topics_take_the_express_queue(product):
    for hours, to in enumerate((tokens(10), {"topic": "news"}, tokens(11)), 1):
        product.book(to, hours * HOUR)
    assert [task.queue for task in product.local.tasks.waiting()] == ["express", "express", "bulk"]


def test_values_in_data_reach_fcm_as_their_json_text(product):
    product.book(message={"data": {"id": 21465, "vip": True, "tags": ["a", {"b": None}], "gone": None}})
    product.advance()
    [item] = product.fcm.inbox()
    assert item["message"] == {
        "token": tokens(1)[0],
        "data": {"id": "21465", "vip": "true", "tags": '["a",{"b":null}]'},
    }


def test_cap_ttl_ends_each_platforms_ttl_at_expiry(product):
    it = product.get(product.book(delivery={"cap_ttl": True, "expires_after_seconds": HOUR}))
    product.advance()
    message = product.fcm.inbox()[0]["message"]
    assert HOUR - MINUTE < int(message["android"]["ttl"][:-1]) <= HOUR
    assert HOUR - MINUTE < int(message["webpush"]["headers"]["TTL"]) <= HOUR
    assert int(message["apns"]["headers"]["apns-expiration"]) == int(seconds(it["starts_at"]) + HOUR)


def test_a_booking_that_has_expired_already_says_so(product):
    it = product.get(product.book(in_seconds=-2 * MINUTE, delivery={"expires_after_seconds": MINUTE}))
    assert warning_codes(it) == ["already_expired"]


def test_a_list_that_cannot_be_sent_before_it_expires_is_refused(product):
    body = product.body(tokens(100), delivery={"max_per_second": 1, "expires_after_seconds": MINUTE})
    assert invalid_fields(product.call("POST", ALL, body)) == ["delivery.expires_after_seconds"]


def test_read_only_fields_are_ignored(product):
    it = product.get(product.book(in_seconds=HOUR, id="mine", status="sent", revision=9, counts={"total": 7}))
    assert (it["id"] != "mine", it["status"], it["revision"], it["counts"]["total"]) == (True, "enqueued", 1, 1)


@pytest.mark.parametrize(("method", "path", "headers"), [("POST", ALL, KEY), ("PUT", f"{ALL}/post-42", {})])
def test_the_same_request_from_many_threads_and_again_after_sending_sends_once(product, method, path, headers):
    body = product.body(in_seconds=MINUTE)
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(lambda _: product.call(method, path, body, headers), range(8)))
    assert sorted(reply.status_code for reply in replies) == [200] * 7 + [201]
    product.advance(HOUR)  # Its send_at would be refused by now.
    again = product.call(method, path, dict(reversed(body.items())), headers)
    assert (again.status_code, again.json()["status"], again.json()["revision"]) == (200, "sent", 1)
    product.advance(HOUR)
    assert {reply.json()["id"] for reply in replies} == {it["id"] for it in product.items(ALL)} == {again.json()["id"]}
    assert (len(product.fcm.requests), len(stored(product)["chunks"])) == (1, 1)


def test_a_key_cannot_be_used_for_another_body(product):
    product.ok("POST", ALL, product.body(), KEY)
    before = stored(product)
    refused(product.call("POST", ALL, product.body(message=titled("Other")), KEY), 409, "idempotency_key_reused")
    assert stored(product) == before


def test_a_refused_request_does_not_use_up_its_key(product):
    assert invalid_fields(product.call("POST", ALL, product.body(send_at="soon"), KEY)) == ["send_at"]
    assert product.call("POST", ALL, product.body(), KEY).status_code == 201


def test_a_replay_undoes_neither_an_edit_nor_a_cancel(product):
    body = product.body(in_seconds=HOUR)
    id = product.ok("POST", ALL, body, KEY)["id"]
    product.ok("PATCH", f"{ALL}/{id}", {"name": "Edited"})
    cancelled = product.verb(id, "cancel")
    assert product.ok("POST", ALL, body, KEY) == cancelled


def test_without_a_key_each_request_books(product):
    assert product.book() != product.book()
