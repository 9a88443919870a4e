"""Making a trigger with a script, on a small screen."""

import pytest
from playwright.sync_api import expect

from tests.support.product import HOUR
from tests.support.triggers import give_phones, pushed, tell
from tests.web.console.browsing import PHONE, check_looks, open_page, press

pytestmark = pytest.mark.slow


def test_make_a_reminder_from_what_was_seen_then_test_it_and_see_it_counted(sign_in, product):
    give_phones(product, "ann")
    tell(product, "cart_changed", values={"item name": "Tea"})
    tell(product, "order_placed")
    page = sign_in(product, viewport=PHONE)
    open_page(page, "Automatic", "Triggers")
    expect(page.get_by_role("heading", level=1)).to_have_text("Triggers")
    check_looks(page)
    page.get_by_role("link", name="New trigger").click()
    page.wait_for_url("**/new-trigger")
    page.get_by_label("When this event happens").fill("cart_changed")
    expect(page.get_by_label("Wait for")).to_be_hidden()
    page.get_by_role("radio", name="Wait").check()
    page.get_by_label("Wait for").fill("2")
    page.get_by_role("button", name="Add another such event").click()
    expect(page.locator("#unless-1-event")).to_be_focused()
    page.keyboard.type("order_placed")
    page.get_by_label("Title", exact=True).fill("Still want ")
    page.get_by_role("button", name="Insert item name").click()
    expect(page.locator("#filled strong")).to_have_text("Still want [item name]")
    expect(page.locator("#sentence")).to_have_text("When cart_changed happens, wait 2 hours, unless order_placed.")

    page.reload()
    expect(page.get_by_label("Title", exact=True)).to_have_value('Still want {{ event["item name"] }}')
    page.get_by_label("User id").fill("ann")
    page.get_by_label("Sample values").fill("item name=jam")
    expect(page.locator("#filled strong")).to_have_text("Still want jam")
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#tested")).to_contain_text("no answer yet")
    product.advance()
    expect(page.locator("#test")).to_contain_text("The test was accepted for delivery")
    check_looks(page)
    press(page, "Create the trigger")

    tell(product, "cart_changed", values={"item name": "tea"})
    assert pushed(product, 2 * HOUR + 5) == ["Still want jam", "Still want tea"]
    page.reload()
    expect(page.locator("#count-accepted")).to_have_text("1")
    check_looks(page)
    page.get_by_role("link", name="Triggers").first.click()
    expect(page.locator("#row-cart_changed")).to_contain_text("1 of 1 accepted")
    check_looks(page)
