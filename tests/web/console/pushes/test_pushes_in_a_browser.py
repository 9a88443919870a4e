"""The pages of pushes as someone uses them, on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.audiences import register, upload
from tests.support.product import HOUR, tokens
from tests.web.console.browsing import PHONE, check_looks, press

pytestmark = pytest.mark.slow


def test_support_finds_a_push_that_mostly_failed_and_the_customer_that_it_failed_for(product, sign_in):
    failing = tokens(2, "mismatch")
    register(product, failing[0], user_id="customer")
    product.book({"audience": upload(product, [*tokens(1), *failing], "?name=Members")}, name="Café")
    product.advance(60)
    page = sign_in(product, viewport=PHONE)
    page.get_by_label("Search by name or text").fill("cafe")
    page.get_by_label("Status").select_option(label="Partly sent")
    press(page, "Filter")
    check_looks(page)
    page.get_by_role("link", name="Café").click()
    expect(page.locator("#to")).to_contain_text("Members")
    for text, answer in (("stranger", "We can't tell"), ("customer", "belongs to another Firebase project")):
        page.get_by_label("Whole address or user id").fill(text)
        press(page, "Look up")
        expect(page.locator("main")).to_contain_text(answer)
        check_looks(page)


def test_a_draft_is_confirmed_and_paused_and_cancelled_with_true_figures(product, sign_in):
    register(product, *tokens(40))
    id = product.book({"all": True}, paused=True, delivery={"spread_seconds": HOUR})
    page = sign_in(product, viewport=PHONE)
    page.get_by_role("link", name="Book it…").click()
    expect(page.locator("#release")).to_contain_text("40 devices")
    expect(page.locator("#release")).to_contain_text("At once")
    check_looks(page)
    press(page, "Book this draft")
    product.advance(HOUR / 4)
    press(page, "Pause")
    page.get_by_text("Resume…").click()
    expect(page.locator(".popover:visible")).to_contain_text(f"Up to {product.counts(id)['pending']} recipients")
    check_looks(page)
    page.keyboard.press("Escape")
    page.get_by_text("Cancel…").click()
    press(page, "Cancel this push")
    expect(page.locator("#counts")).to_contain_text("can still change")
    product.advance(60)
    expect(page.locator("#counts")).to_contain_text(f"Stopped after {len(product.seen())} of 40")


def test_the_calendar_shows_a_clash_of_topics_behind_many_small_pushes(product, sign_in):
    month = f"{product.now().year + 1}-03"
    for minute in range(21):
        product.book(send_at=f"{month}-05T01:{minute:02}:00Z")
    for hour in (10, 11, 12):
        product.book({"topic": "news"}, send_at=f"{month}-05T{hour}:00:00Z", name="Bulletin")
    page = sign_in(product, viewport=PHONE)
    page.goto(f"/console/calendar?month={month}")
    expect(page.get_by_text("Bulletin").locator("visible=true")).to_have_count(3)
    expect(page.locator("#crowded")).to_contain_text("5 Mar")
