"""Two people, each at a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.approval import APPROVED, approve, booked, by, standing
from tests.support.audiences import register
from tests.support.product import HOUR, tokens
from tests.support.reservations import titled, titles
from tests.web.console.approval.steps import hourly, page_of
from tests.web.console.browsing import PHONE, check_looks, press, tab_to

pytestmark = pytest.mark.slow
NEWS = {"topic": "news"}


def retitle(page, title):
    page.get_by_role("link", name="Edit", exact=True).click()
    page.locator("#title").fill(title)
    page.locator("#title").blur()
    press(page, "Ask for approval")


def test_one_books_and_edits_while_the_other_rejects_and_then_approves(product, sign_in):
    register(product, *tokens(3))
    author = sign_in(product, "author")
    author.goto("/console/book")
    author.locator("#title").fill("Half price")
    author.get_by_text("Now", exact=True).click(force=True)
    author.get_by_label("Send to", exact=True).select_option("all")
    expect(author.locator("#needs-approval")).to_be_visible()
    press(author, "Ask for approval")
    expect(author.locator("#approval")).to_contain_text("It is waiting for approval")

    reviewer = sign_in(product, "reviewer")
    reviewer.locator("#to-decide").get_by_text("Half price").click()
    expect(reviewer.locator("#contents .notification")).to_contain_text("Half price")
    expect(reviewer.locator("#head-count")).to_contain_text("3 devices")
    expect(reviewer.locator("#when")).to_have_text("At once")
    button = reviewer.get_by_role("button", name="Approve")
    place = button.bounding_box()

    retitle(author, "Free")
    expect(reviewer.locator("#edited-meanwhile")).to_contain_text("It has been edited")
    assert button.bounding_box() == place and "Free" not in reviewer.locator("main").inner_text()
    press(reviewer, "Approve")
    expect(reviewer.get_by_role("alert")).to_contain_text("it was not approved")
    expect(reviewer.locator("#changed")).to_contain_text("Was “Half price” Now “Free”")
    reviewer.get_by_label("Or say what should change").fill("It isn't free")
    press(reviewer, "Reject")
    expect(author.locator("#approval")).to_contain_text("It isn't free")

    retitle(author, "A third off")
    reviewer.get_by_role("link", name="Review it").click()  # Its page has refreshed itself, and offers no Approve.
    product.advance()
    assert titles(product) == []
    press(reviewer, "Approve")
    expect(author.locator("#approval")).to_contain_text("Approved by reviewer")
    product.advance()
    assert titles(product) == ["A third off"] * 3


def test_a_review_gives_way_once_someone_else_has_decided(product, sign_in):
    path, page = booked(product, NEWS, in_seconds=HOUR), sign_in(product, "reviewer")
    page.goto(page_of(path))
    assert approve(product, path, "third").ok
    expect(page.locator("#approval")).to_contain_text("Approved by third")
    expect(page.locator("#decision")).to_have_count(0)


def test_with_the_keyboard_alone_on_a_phone(product, sign_in):
    message = {"notification": {"title": "Sale", "body": "long " * 60}, "data": {"k" * 60: "https://example.com/" * 5}}
    push, schedule = booked(product, NEWS, in_seconds=2 * HOUR, message=message), hourly(product, NEWS)
    own = booked(product, NEWS, key="local", in_seconds=HOUR)
    page = sign_in(product, viewport=PHONE)
    check_looks(page)
    for path in (own, "/v1/settings", push):
        page.goto(page_of(path))
        check_looks(page)
    by(product, "author", "PATCH", push, {"message": titled("Edited")})
    page.reload()
    check_looks(page)
    tab_to(page, "Approve")
    page.keyboard.press("Tab")
    page.keyboard.type("Too long")
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#approval")).to_contain_text("Too long")
    check_looks(page)
    page.goto(page_of(schedule))
    check_looks(page)
    tab_to(page, "Approve")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert standing(product, schedule) == APPROVED


def test_a_draft_is_saved_with_only_a_title(product, sign_in):
    page = sign_in(product, "author")
    page.goto("/console/book")
    page.locator("#title").fill("An idea")
    press(page, "Save as draft")
    expect(page.locator("#reason")).to_contain_text("It has no audience yet")
    page.get_by_role("link", name="Edit", exact=True).click()
    expect(page.locator("#summary")).to_contain_text("When someone books the draft")
