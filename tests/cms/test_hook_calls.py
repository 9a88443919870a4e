"""What a CMS's calls lead to. These use the generic sender; tests/cms/vendors has what is particular to each CMS."""

import json
from datetime import datetime, timedelta

import pytest

from tests.support.cms import call_hook, put_hook, save, signed, wanted
from tests.support.faults import failing
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import ALL, titled, titles
from tests.support.storage import holding

PUSH, URL, DELIVERIES = "news:42", "/v1/app/hooks/news", "/v1/hooks/news/deliveries"


@pytest.fixture
def product(product):
    put_hook(product)
    return product


def send_at(product):
    return datetime.fromisoformat(product.get(PUSH)["send_at"])


def test_a_push_goes_a_minute_after_publishing_with_the_typo_mended(product):
    at = product.after(0)
    assert save(product, 1, at, {"title": "Tae"})["action"] == "booked"
    product.advance(30)
    entry = {"title": "Tea", "url": "https://example.com/tea"}
    assert (save(product, 2, at, entry)["action"], titles(product)) == ("edited", [])
    product.advance(31)
    push = product.get(PUSH)
    assert titles(product) == ["Tea"]
    assert (push["entry"], push["created_by"]) == ({"hook": "news", "id": "42", **entry}, "hook:news")
    assert save(product, 3, at, {"title": "More tea"})["action"] == "too_late"
    deliveries = product.items(DELIVERIES, limit=2)
    assert [(it["action"], it["reservation_id"]) for it in deliveries] == [
        (action, PUSH) for action in ("too_late", "edited", "booked")
    ]


def test_a_scheduled_entry_is_booked_for_its_time_and_its_publishing_is_no_edit(product):
    put_hook(product, booking={"paused": True})
    at = product.without_chores().after(HOUR)
    save(product, 1, at)
    assert (send_at(product), product.get(PUSH)["draft"]) == (datetime.fromisoformat(at), True)
    product.ok("PATCH", f"{ALL}/{PUSH}", {"message": titled("Tea!")})
    product.advance(HOUR + 5)
    assert (save(product, 2, at)["action"], titles(product)) == ("unchanged", [])
    product.verb(PUSH, "resume")
    product.advance(5)
    assert titles(product) == ["Tea!"]


def test_a_clock_that_is_a_little_fast_still_leaves_the_delay(product):
    at = product.after(5)
    save(product, 1, at)
    assert send_at(product) == datetime.fromisoformat(at) + timedelta(seconds=60)


def test_a_draft_an_old_article_and_an_entry_that_fails_the_condition_push_nothing(product):
    put_hook(product, only_if="entry.featured")
    featured, now = {"title": "Tea", "featured": True}, product.after(0)
    replies = [
        save(product, 1, None, featured, published=False, id="draft"),
        save(product, 1, product.after(-30 * DAY), featured, id="old"),
        save(product, 1, now, featured, id="demoted"),
        save(product, 2, now, featured | {"featured": "no"}, id="demoted"),
        save(product, 1, now, featured, id="unpublished"),
        save(product, 2, now, {}, published=False, id="unpublished"),
    ]
    assert [it["action"] for it in replies] == ["cancelled", "too_old", "booked", "cancelled", "booked", "cancelled"]
    assert ("not published" in replies[0]["detail"], "condition" in replies[3]["detail"]) == (True, True)
    product.advance(HOUR)
    assert titles(product) == []


def test_an_entry_with_no_date_counts_from_when_it_was_first_seen_published(product):
    put_hook(product.without_chores(), only_if="entry.featured")
    featured = {"title": "Tea", "featured": True}
    for id in ("42", "again"):
        assert save(product, 1, None, {"title": "Tea"}, id=id)["action"] == "cancelled"
    save(product, 2, None, published=False, id="again")
    product.advance(2 * DAY)
    assert [save(product, 3, None, featured, id=id)["action"] for id in ("42", "again")] == ["too_old", "booked"]
    product.advance(30)
    assert save(product, 4, None, featured, id="again")["action"] == "unchanged"


def test_a_scheduled_entry_that_loses_its_date_goes_now(product):
    save(product, 1, product.after(DAY))
    assert save(product, 2, None)["action"] == "edited"
    product.advance(2 * MINUTE)
    assert titles(product) == ["Tea"]


def test_entries_with_odd_ids_and_hooks_with_the_same_entry_have_pushes_of_their_own(product):
    put_hook(product, name="sport")
    ids = [("news", "a/b"), ("news", "a b"), ("news", "記事"), ("news", "x" * 500), ("news", 1), ("sport", 1)]
    pushes = {save(product, 1, product.after(0), id=id, name=name)["reservation_id"] for name, id in ids}
    assert len(pushes) == len(ids) and all(product.get(id)["entry"] for id in pushes)


@pytest.mark.stand_in
def test_a_wrong_signature_or_a_huge_body_stores_nothing(product):
    body = json.dumps({"id": 1, "version": 1, "published": True}).encode()
    writes = product.local.usage.totals()["writes"]
    for headers in ({}, signed(body + b" "), {"Authorization": "Bearer local"}):
        refused(product.call("POST", URL, body, headers, key=None), 401, "unauthenticated")
    refused(call_hook(product, b" " * 5_000_001), 413, "too_large")
    assert product.local.usage.totals()["writes"] == writes
    assert save(product, 1, None, {"title": "Tea", "html": "x" * 4_900_000})["action"] == "booked"


def test_a_signed_call_that_cannot_be_used_answers_200_and_tells_the_team(start_with_receivers, slack, webhook):
    product = start_with_receivers()
    put_hook(product)
    replies = [call_hook(product, body).json() for body in (b"<xml>", b"[]", b"[" * 10_000, {"id": 1})]
    replies.append(save(product, 1, product.after(0), {"headline": "<!channel>"}))
    assert {(it["action"], it["reservation_id"]) for it in replies} == {("failed", None)}
    assert "entry.title" in replies[-1]["detail"]
    product.advance(MINUTE)
    assert [it["type"] for it in webhook.heard()] == ["hook.failed"] * 5
    assert len(slack.calls) == 1 and len(product.events("hook.failed")) == 5
    assert [it["action"] for it in product.items(DELIVERIES)] == ["failed"] * 5


def test_a_time_at_either_end_of_the_calendar_is_no_crash(product):
    for number, at in enumerate(("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z")):
        assert save(product, at, at, {}, id=number)["action"] in ("too_old", "failed")
        assert save(product, at, at, id=number)["action"] in ("too_old", "failed", "outdated")


def test_the_same_call_books_the_push_once_the_hook_is_mended(product):
    at, entry = product.after(0), {"headline": "Tea"}
    assert save(product, 5, at, entry)["action"] == "failed"
    assert save(product, 4, at, {"title": "Slae"})["action"] == "outdated"
    put_hook(product, titled("{{ entry.headline }}"))
    assert save(product, 5, at, entry)["action"] == "booked"


def test_an_edit_that_cannot_be_used_leaves_the_push_unless_the_entry_has_moved(product):
    at = product.after(HOUR)
    for id, new_time in (("kept", at), ("moved", product.after(DAY))):
        save(product, 1, at, {"title": id}, id=id)
        assert save(product, 2, new_time, {"title": "x" * 5_000}, id=id)["action"] == "failed"
    assert save(product, 1, product.after(-30 * DAY), {}, id="old")["action"] == "too_old"
    product.advance(2 * HOUR)
    assert titles(product) == ["kept"]


@pytest.mark.stand_in
def test_a_call_that_could_not_be_stored_is_told_to_try_again(product, impatient):
    with failing(product, "Commit"):
        refused(call_hook(product, {"id": 1, "version": 1, "published": False}), 503, "unavailable")


@pytest.mark.stand_in
def test_deliveries_are_kept_for_a_week(product):
    save(product, 1, None, {"title": "An unpublished title"}, published=False)
    product.advance(7 * DAY - MINUTE)
    assert len(product.items(DELIVERIES)) == 1
    product.advance(2 * MINUTE)
    assert product.items(DELIVERIES) == []
    product.advance(DAY)
    assert not holding(product, "An unpublished title")


def test_unpublishing_cancels_a_push_that_an_editor_booked_after_the_hook_failed(product):
    at = product.after(HOUR)
    assert save(product, 1, at, {"title": "x" * 5_000})["action"] == "failed"
    product.ok("PUT", f"{ALL}/news:42", wanted("Retracted", at))
    save(product, 2, at, published=False)
    product.advance(2 * HOUR)
    assert titles(product) == []


@pytest.mark.parametrize("order", [(2, 3), (3, 2)])
def test_a_late_call_does_not_move_a_push_when_the_highest_version_failed(product, order):
    later = product.after(7 * DAY)
    save(product, 1, later)
    saves = {2: (product.after(HOUR), {"title": "Tea"}), 3: (later, {"title": "x" * 5_000})}
    for version in order:
        save(product, version, *saves[version])
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_a_late_call_that_cannot_be_used_is_outdated(product):
    at = product.after(HOUR)
    save(product, 2, at)
    assert save(product, 1, at, {})["action"] == "outdated"
