"""The faults of the forms, as someone meets them in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support.product import tokens
from tests.web.console.browsing import press, serious_findings
from tests.web.console.form.filling import past_its_trial, register_readers

pytestmark = pytest.mark.slow


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_enter_sends_a_test_whose_fate_is_told_and_whose_error_stays(sign_in, product):
    page = sign_in(product)
    page.goto("/console/book")
    page.locator("#title").fill("Sale")
    page.locator("#test_address").fill("ok-1 ok-2")
    with page.expect_response(lambda it: b'name="action"\r\n\r\nsummary' in (it.request.post_data_buffer or b"")):
        page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_contain_text("Say who gets it")  # The figures that follow it have come.
    expect(page.locator("#test_address-note")).to_contain_text("Give one address")
    expect(page.locator("#test_address")).to_be_focused()
    for address, words in (
        ("unregistered-1", "failed. The app was removed"),
        ("ok-1", "accepted for delivery"),
    ):
        page.locator("#test_address").fill(address)
        page.keyboard.press("Enter")
        expect(page.locator("#tested")).to_contain_text("no answer yet")
        product.advance()
        expect(page.locator("#tested")).to_contain_text(words)


def test_insert_lands_where_the_text_was_left(sign_in, product):
    register_readers(product)
    page = sign_in(product)
    page.goto("/console/book")
    page.get_by_label("Send to", exact=True).select_option("all")
    page.locator("#send_at").fill(f"{product.now().year + 1}-07-01T11:00")
    page.locator("#title").fill("Hi !")
    page.keyboard.press("ArrowLeft")
    page.locator("#image").fill("https://example.com/a.png")
    page.get_by_text("Personalise", exact=True).click()
    click(page, "Insert first_name")
    expect(page.locator("#title")).to_have_value("Hi {{ first_name }}!")
    click(page, "Check")
    expect(page.locator("#summary")).to_be_focused()
    click(page, "Insert points")
    expect(page.locator("#title")).to_have_value("Hi {{ first_name }}{{ points }}!")
    expect(page.locator("#image")).to_have_value("https://example.com/a.png")


def test_book_a_push_on_an_audience_is_always_for_that_audience(sign_in, product):
    one, other = (
        product.ok("POST", f"/v1/audiences?name={it}", tokens(1)[0].encode())["id"] for it in ("One", "Other")
    )
    page = sign_in(product)
    for _ in range(2):
        page.goto(f"/console/book?audience={one}")
        expect(page.locator("#summary")).to_contain_text("Choose a date")
        expect(page.locator("#audience")).to_have_value(one)
        page.locator("#audience").select_option(other)
        page.reload()
        expect(page.locator("#verdict")).to_contain_text("what you typed earlier")
        expect(page.locator("#audience")).to_have_value(other)
        page.goto("/console/audiences")


def test_amending_previews_the_winner_and_asks_before_a_fix_that_misses_it(sign_in, product):
    id = past_its_trial(product)
    page = sign_in(product)
    page.goto(f"/console/reservations/{id}/amend")
    page.locator("#title").fill("Last day")
    expect(page.locator("#preview")).to_contain_text("Lsat day")
    click(page, "Amend")
    expect(page.locator("#question")).to_contain_text("won't get the new text")
    assert serious_findings(page) == []
    page.locator("#variant-1-title").fill("Last day")
    expect(page.locator("#preview")).to_contain_text("Last day")
    expect(page.locator("#outgoing")).to_contain_text("Last day")
    click(page, "Amend")
    expect(page.locator("#question")).to_contain_text("fr translation's title")
    press(page, "Amend anyway")
    assert product.get(id)["variants"]["b"]["message"]["notification"]["title"] == "Last day"


def test_rows_that_a_pasted_table_loses_are_shown_under_it(sign_in, product):
    page = sign_in(product)
    page.goto("/console/book")
    page.locator("#addresses").fill("token\tUnsubscribed (Y/N)\nok-1\tN\nok-2\tY")
    page.locator("#addresses").blur()
    expect(page.locator("#list-notes")).to_have_text("Left out of the list: 1 row marked as unsubscribed.")
    expect(page.locator("#head-count")).to_have_text("1")


def test_a_follow_up_takes_the_winner_and_a_second_one_is_asked_about(sign_in, product):
    id = past_its_trial(product)
    product.verb(id, "cancel")
    product.advance(5)
    page = sign_in(product)
    page.goto(f"/console/reservations/{id}")
    page.get_by_role("link", name="Book for those it missed").click()
    expect(page.locator("#title")).to_have_value("Lsat day")
    expect(page.locator("#name")).to_have_value("Follow-up: Lsat day")
    product.book({"unsent_of": id}, in_seconds=3_600)
    page.locator("#send_at").fill(f"{product.now().year + 1}-12-01T09:00")
    click(page, "Book")
    expect(page.locator("#question")).to_contain_text("they would get both")


def test_a_broken_link_and_a_text_that_nobody_can_get_are_stopped(sign_in, product):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-1"}, {"token": "ok-2"}]})
    page = sign_in(product)
    page.goto("/console/book")
    page.get_by_label("Send to", exact=True).select_option("all")
    page.locator("#send_at").fill(f"{product.now().year + 1}-12-01T09:00")
    page.locator("#title").fill("Hi {{ first_name }}")
    page.get_by_label("Link", exact=True).fill("example.com/sale")
    click(page, "Book")
    expect(page.locator("#link-note")).to_contain_text("Start this with https://")
    page.get_by_label("Link", exact=True).fill("https://example.com/sale")
    page.get_by_text("Personalise", exact=True).click()
    page.locator("#template").check()
    click(page, "Book")
    expect(page.locator("#question")).to_contain_text("2 recipients would be skipped for lack of “first_name”")
    assert product.items("/v1/reservations") == []
