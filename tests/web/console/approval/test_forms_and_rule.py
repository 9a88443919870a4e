"""What forms and hooks say about approval before anything is saved, and the rule's card in Settings."""

import pytest

from tests.cli.conftest import Terminal
from tests.support.approval import NEEDS_NONE, WAITING, approve, booked, by, standing
from tests.support.audiences import register
from tests.support.cms import put_hook, save
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, tokens
from tests.support.triggers import put_trigger
from tests.web.console.approval.steps import hourly, page_of, path_of
from tests.web.console.form.filling import filled

NEWS, THREE = {"topic": "news"}, "\n".join(tokens(3))


def test_the_button_says_that_it_only_asks_and_never_books_instead(product, author):
    form = author.get("/console/book")
    assert "more than 2 devices" in form.one(id="approval-limit").text
    checked = form.press("Check", **filled(product, addresses=THREE))
    assert "Book" not in checked.buttons
    shrunk = checked.press("Ask for approval", addresses="ok-1")
    assert "needs no approval" in shrunk.one(id="question").text and product.items("/v1/reservations") == []
    saved = checked.press("Ask for approval")
    assert standing(product, path_of(saved)) == WAITING and "Booked." not in saved.text
    assert standing(product, path_of(shrunk.press("Book anyway", key="another"))) == NEEDS_NONE


@pytest.mark.slow
def test_an_edit_says_what_it_costs(product, author, reviewer):
    push, schedule = booked(product, NEWS, in_seconds=DAY), hourly(product, NEWS)
    assert "no longer be the one to approve" in reviewer.get(f"{page_of(push)}/edit").one(id="verdict").text
    assert approve(product, push).ok and approve(product, schedule).ok
    amending = author.get(f"{page_of(push)}/amend")
    assert "Amending stops this push" in amending.text and "Ask for approval" in amending.buttons
    for path in (push, schedule):
        form = author.get(f"{page_of(path)}/edit")
        assert "Saving any change voids that" in form.one(id="verdict").text
        checked = form.press("Check", title="Edited")
        assert ("makes no runs meanwhile" in checked.one(id="needs-approval").text) == (path == schedule)
        checked.press("Ask for approval")
        assert standing(product, path) == WAITING


def test_a_test_send_gets_round_no_limit(product, author):
    register(product, *tokens(3), user_id="ann")
    put_trigger(product, "welcome", "signed_up")
    test = {"user_id": "ann", "send": True}
    refused(product.call("POST", "/v1/triggers/welcome/test", test, key="author"), 409, "needs_approval")
    product.settings(approval={"over": 0, "except": ["cms"]})
    tested = author.get("/console/book").press("Send a test", title="Sale", test_address="ok-mine")
    assert "The test needs approval" in tested.one(id="tested").text
    product.advance()
    assert product.seen() == {}
    assert by(product, "cms", "POST", "/v1/triggers/welcome/test", test)["reservation_id"]


def test_a_preview_says_whether_this_caller_would_need_approval(product):
    product.settings(approval={"except": ["cms"]})
    cases = [("author", tokens(2)), ("author", tokens(3)), ("author", NEWS), ("cms", NEWS)]
    answers = [by(product, key, "POST", "/v1/preview", product.body(to))["needs_approval"] for key, to in cases]
    assert answers == [False, True, True, False]
    dry_run = Terminal(product.url)("book", "--at", "now", "--topic", "news", "--title", "Sale", "--dry-run")
    assert "it would wait for a second person" in dry_run.stdout


@pytest.mark.slow
def test_a_hook_says_that_its_pushes_wait_until_it_is_an_exception(product, admin):
    put_hook(product, booking={"to": NEWS})
    save(product, 1, product.after(HOUR))
    page = admin.get("/console/hooks/news")
    assert "Each of its pushes waits" in page.one(id="needs-approval").text
    assert "It is waiting for approval" in page.one(id="deliveries").text
    assert page.follow("Edit").press("Check").all(id="needs-approval")
    admin.get("/console/settings").press("Save the rule", **{"except:hook:news": "yes"})
    assert not admin.get("/console/hooks/news").all(id="needs-approval")


def test_the_card_writes_only_what_was_changed(product, admin, author):
    def rule():
        return product.ok("GET", "/v1/settings")["approval"]

    opened = admin.get("/console/settings")
    product.settings(approval={"over": 5, "except": ["third"]})
    opened.press("Save the rule", **{"except:cms": "yes"})
    assert rule() == {"over": 5, "except": ["third", "cms"]}
    assert "whole number" in opened.press("Save the rule", approval_over="many").error("approval_over")
    page = opened.press("Save the rule", approval_over="1,000")
    card = author.get("/console/settings").one(id="approval")
    assert "more than 1,000 devices. Exceptions: third, cms" in card.text and not card.all("form")
    off = page.press("Save the rule", approval_on="no")
    assert opened.press("Save the rule", approval_over="7").status == 409 and rule() is None
    assert off.press("Save the rule", approval_over="7").error("approval_on")
    off.press("Save the rule", approval_on="yes", approval_over="0")
    assert rule() == {"over": 0, "except": []}
