"""Settings, while another admin is at work too."""

import pytest
from playwright.sync_api import expect

from tests.support.product import DAY
from tests.support.schedules import schedule
from tests.support.triggers import put_trigger
from tests.web.console.browsing import PHONE, check_looks, press

pytestmark = pytest.mark.slow


def opened(sign_in, product, **options):
    page = sign_in(product, **options)
    page.clock.install()
    page.goto("/console/settings")
    return page


def test_after_the_checks_it_keeps_what_was_typed_and_still_follows_a_stop(sign_in, start_product):
    product = start_product(background=True)
    page = opened(sign_in, product, viewport=PHONE)
    page.get_by_label("Workers").fill("3")
    press(page, "Run checks")
    product.settings(paused=True)
    product.book(name="The spring sale for members of the loyalty club, with free delivery too")
    put_trigger(product, "cart", "cart")
    page.clock.fast_forward(60_000)
    expect(page.locator("#sending .status").first).to_have_text("Stopped")
    expect(page.locator("#held")).to_contain_text("The spring sale")
    expect(page.locator("#checks")).to_be_visible()
    expect(page.get_by_label("Workers")).to_have_value("3")
    expect(page.locator("#limits").get_by_text("Not saved yet.")).to_be_visible()
    check_looks(page)
    press(page, "Save")
    assert product.ok("GET", "/v1/settings")["max_workers"] == 3


def test_a_field_that_was_put_back_undoes_nobodys_change(sign_in, product):
    page = opened(sign_in, product)
    for text in ("1", "9000"):
        page.get_by_label("Budget").fill(text)
    for _ in range(2):
        page.get_by_label("Send nothing within 2 minutes").click()
    product.settings(max_per_second=500, avoid_peaks=True, categories={"news": {}})
    page.clock.fast_forward(60_000)
    expect(page.locator("#limits")).to_contain_text("Someone has changed the limits")
    expect(page.locator("#category-news")).to_be_visible()
    page.get_by_label("Workers").fill("3")
    press(page, "Save")
    assert {"max_per_second": 500, "avoid_peaks": True, "max_workers": 3}.items() <= product.settings().items()


def test_no_button_discards_what_was_typed_in_another_form(sign_in, product):
    page = opened(sign_in, product)
    page.get_by_label("Workers").fill("3")
    page.get_by_text("Add a category").click()
    page.get_by_label("Name").fill("news")
    press(page, "Stop all")
    expect(page.get_by_text("Not saved yet.").locator("visible=true")).to_have_count(2)
    press(page, "Save the category")
    assert product.settings()["max_workers"] == 8
    press(page, "Save")
    assert (product.settings()["max_workers"], list(product.settings()["categories"])) == (3, ["news"])
    expect(page.get_by_text("Not saved yet.").locator("visible=true")).to_have_count(0)


def test_the_history_fits_long_names_on_a_phone(sign_in, product):
    name = "Long" * 30
    product.verb(product.book(in_seconds=DAY, name=name), "pause")
    product.ok("DELETE", schedule(product, name=name))
    page = sign_in(product, viewport=PHONE)
    page.goto("/console/history")
    check_looks(page)
    page.get_by_role("link", name="Push “Long").click()
    expect(page.locator("#history")).to_contain_text("Paused by local")


def test_a_stop_lists_the_pushes_that_it_holds(sign_in, product):
    page = sign_in(product)
    product.settings(paused=True)
    product.book(name="Held back")
    product.advance(5)
    page.goto("/console/settings")
    expect(page.get_by_role("link", name="Held back")).to_be_visible()
