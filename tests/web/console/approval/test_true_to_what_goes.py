"""Whatever changes meanwhile, a button does what it said, and a page shows what phones get."""

import pytest
from playwright.sync_api import expect

from tests.support.approval import approve, booked, by
from tests.support.audiences import register
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import titled, titles
from tests.support.storage import holding
from tests.web.console.approval.steps import hourly, page_of
from tests.web.console.form.filling import filled
from tests.web.console.visitor import Visitor

VARIANTS = {"a": {"message": titled("Loser")}, "b": {"message": titled("Winner")}}


def half_sent(product):
    path = booked(product, tokens(6), message=titled("Half price"), delivery={"spread_seconds": 6 * HOUR})
    assert approve(product, path).ok
    product.advance(3.5 * HOUR)
    assert titles(product) == ["Half price"] * 4
    return path


def asking_after_its_trial(product):
    register(product, *tokens(20))
    trial = {"percent": 20, "wait_seconds": 60, "then": "ask"}
    path = booked(product, {"all": True}, variants=VARIANTS, trial=trial)
    assert approve(product, path).ok
    product.advance(200)
    return path


def test_ask_for_approval_never_sends(product, author):
    register(product, *tokens(3, start=10))
    sending, draft = half_sent(product), booked(product, {"all": True}, paused=True)
    pages = [
        author.get(page_of(draft)).follow("Book it…"),
        author.get(page_of(hourly(product, {"topic": "a"}, paused=True))),
    ]
    amending = author.get(f"{page_of(sending)}/amend")
    product.settings(approval=None)
    assert [page.press("Ask for approval").status for page in pages] == [409, 409]
    assert "nobody will be asked" in amending.press("Ask for approval", title="Unreviewed").one(id="question").text
    product.advance(3 * HOUR)
    assert titles(product) == ["Half price"] * 6


def test_an_edit_says_when_it_may_release_what_was_waiting(product, reviewer):
    path = page_of(booked(product, tokens(3)))
    assert "no longer be the one to approve" in reviewer.get(f"{path}/edit").text
    product.settings(approval=None)
    assert "Saving a change may release it" in reviewer.get(f"{path}/edit").text


@pytest.mark.parametrize("is_rejected", [False, True])
def test_an_amendment_that_nobody_got_is_marked_so_and_is_not_followed_up_unasked(product, author, is_rejected):
    path = half_sent(product)
    by(product, "author", "POST", f"{path}/amend", {"message": titled("Free")})
    if is_rejected:
        by(product, "reviewer", "POST", f"{path}/reject")
    product.advance(2 * DAY)
    page = author.get(page_of(path))
    assert "nobody has been sent" in page.one(id="unsent-text").text and "approved it." not in page.text
    question = page.follow("Book for those it missed").press("Book", when="now").one(id="question").text
    assert ("reviewer rejected" if is_rejected else "never approved") in question


def test_a_review_shows_only_the_texts_that_still_go(product, reviewer):
    path = asking_after_its_trial(product)
    product.settings(paused=True)
    by(product, "author", "POST", f"{path}/resume", {"variant": "b"})
    by(product, "author", "POST", f"{path}/amend", {"variants": {"b": {"message": titled("All free")}}})
    said = reviewer.get(page_of(path)).one(id="review").text
    assert "All free" in said and "Loser" not in said and "20%" not in said
    listed = booked(product, tokens(3), locales={"fr": {"title": "Soldes"}})
    assert "Soldes" not in reviewer.get(page_of(listed)).one(id="contents").text


def test_a_rejected_trial_offers_no_continue(product, author):
    path = asking_after_its_trial(product)
    by(product, "author", "POST", f"{path}/amend", {"message": {"notification": {"body": "New"}}})
    by(product, "reviewer", "POST", f"{path}/reject")
    assert not [it for it in author.get(page_of(path)).buttons if it.startswith("Send the rest")]


def test_only_whoever_approved_is_told_that_they_did(product, reviewer):
    path = booked(product, {"topic": "news"}, in_seconds=HOUR)
    page = reviewer.get(page_of(path))
    assert approve(product, path, "third").ok
    assert "you changed nothing" in page.press("Approve").text


def test_a_draft_is_shown_with_the_texts_that_phones_get(product, author):
    message = titled("Mended") | {"android": {"notification": {"title": "Old typo"}}}
    confirming = author.get(page_of(booked(product, {"all": True}, paused=True, message=message))).follow("Book it…")
    assert {"Mended", "Old typo"} <= {it.text for it in confirming.all("strong")}
    booked(product, tokens(1), paused=True, message=titled("Never sent"), variants=VARIANTS)
    assert "Never sent" not in author.get("/console").text


def test_a_drafts_confirmation_and_its_review_say_that_everyone_would_be_skipped(product, author, reviewer):
    register(product, *tokens(5))
    typed = filled(product, source="all", title="Hi {{ first_name }}", template="yes", when="now")
    page = author.get("/console/book").press("Save as draft", **typed)
    confirming = page.follow("Book it…")
    confirming.press("Ask for approval")
    for shown in (confirming, reviewer.get(page.path.partition("?")[0])):
        assert "Nobody would get this push" in shown.text and "5 recipients would be skipped" in shown.text


def test_a_draft_by_local_time_is_asked_for_its_time(product, author):
    typed = filled(product, source="all", send_at="", local_time="yes", action="draft")
    page = author.post("/console/book", author.get("/console/book").one(id="push-form").fields | typed)
    assert (page.error("send_at"), product.items("/v1/reservations")) == ("Choose a date and time", [])


def test_a_test_with_someones_values_shows_them_to_nobody_but_their_phone(product, author):
    register(product, "ok-1", user_id="kim", attributes={"first_name": "Annabel", "debt": 912})
    text = {"title": "Hi {{ first_name }} {{ nick }}", "body": "You owe {{ debt | plus: 1 }}", "template": "yes"}
    admin = Visitor(product.url, "local")
    admin.get("/console/book").press("Send a test", **filled(product, source="all", test_address="ok-1", **text))
    product.advance(5)
    assert product.local.inbox()[0]["message"]["notification"] == {"title": "Hi Annabel [nick]", "body": "You owe 913"}
    (test,) = by(product, "author", "GET", "/v1/reservations")["items"]
    assert test["warnings"] == []
    assert "Annabel" not in str(test) + author.get("/console/reservations/" + test["id"]).text
    register(product, "ok-1", user_id=None, attributes={"first_name": None, "debt": None})
    product.ok("DELETE", "/v1/users/kim")
    product.local.scheduler.enabled = True
    product.advance(2 * DAY)
    assert not holding(product, "Annabel")


def test_a_test_reads_dates_in_the_zone_that_the_push_will(product):
    register(product, "ok-1", attributes={"due": "2027-03-01T20:00:00Z"})
    text = {"title": "{% if due >= '2027-03-02' %}late{% else %}early{% endif %}", "template": "yes"}
    typed = filled(product, source="all", test_address="ok-1", time_zone="Asia/Tokyo", **text)
    Visitor(product.url, "local").get("/console/book").press("Send a test", **typed)
    product.advance(5)
    assert titles(product) == ["late"]


@pytest.mark.slow
def test_an_open_question_closes_when_its_meaning_changes(product, sign_in):
    path, page = booked(product, tokens(3), paused=True), sign_in(product, "author")
    page.goto(page_of(path))
    page.get_by_text("Ask for approval…").click()
    by(product, "reviewer", "PATCH", path, {"to": {"tokens": tokens(2)}})
    expect(page.get_by_text("Book it…")).to_be_visible()
    expect(page.get_by_role("button", name="Book this draft")).to_be_hidden()
