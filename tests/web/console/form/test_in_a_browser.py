"""The form's script and layout."""

import pytest
from playwright.sync_api import expect

from tests.web.console.browsing import PHONE, press, serious_findings
from tests.web.console.form.filling import EVERYTHING, SEGMENT, filled, register_readers, shown

pytestmark = pytest.mark.slow


def push_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_build_a_segment_translate_vary_and_personalise(sign_in, product):
    register_readers(product)
    product.settings(categories={"news": {}})
    page = sign_in(product)
    page.goto("/console/book")
    expect(page.locator("#push-form details[open]")).to_have_count(0)
    page.locator("#title").fill("Hi ")
    page.get_by_label("Link", exact=True).fill("https://example.com/sale")
    page.get_by_label("Count opens").check()
    page.get_by_label("Category").select_option("news")
    page.get_by_label("Send to", exact=True).select_option("segment")
    page.get_by_label("With all these tags").fill("news")
    expect(page.locator("#matching")).to_have_text("12 devices")

    page.get_by_role("button", name="Add a condition").press("Enter")
    expect(page.get_by_label("Attribute", exact=True)).to_be_focused()
    page.keyboard.type("points\t")
    page.locator("#where-0-op").select_option("is at least")
    page.locator("#where-0-value").fill("60")
    expect(page.locator("#matching")).to_have_text("6 devices")

    page.locator("#title").press("End")
    page.get_by_text("Personalise", exact=True).click()
    expect(page.locator("#attributes tr", has_text="first_name").locator(".number")).to_have_text("1")
    push_button(page, "Insert first_name")
    expect(page.locator("#title")).to_have_value("Hi {{ first_name }}")
    expect(page.locator("#samples")).to_contain_text("Hi <i>Ann")
    expect(page.locator("#summary")).to_contain_text("1 recipient would be skipped")

    page.get_by_text("Translations", exact=True).click()
    push_button(page, "Add a translation")
    page.locator("#locale-0-tag").fill("fr")
    page.locator("#locale-0-title").fill("Salut")
    page.locator("#locale-0-title").blur()
    expect(page.get_by_label("Preview of translation 1")).to_contain_text("Salut")
    expect(page.locator("#locale-0-readers")).to_have_text("2 recipients")
    page.get_by_text("Variants", exact=True).click()
    push_button(page, "Add a variant")
    page.locator("#variant-1-body").fill("Last day")
    expect(page.get_by_label("Preview of variant 2", exact=True)).to_contain_text("Hi {{ first_name }} Last day")

    page.get_by_label("Now", exact=True).check()
    expect(page.get_by_label("each device's own clock")).to_be_hidden()
    press(page, "Book")
    product.advance(10)
    (push,) = product.items("/v1/reservations")
    assert (push["category"], push["track"], push["counts"]["skipped"]) == ("news", True, 1)
    assert push["variants"] == {"a": {}, "b": {"message": {"notification": {"body": "Last day"}}}}
    titles = sorted(it["title"] for it in shown(product))
    assert titles == ["Hi <i>Ann10", "Hi <i>Ann11", "Hi <i>Ann7", "Salut", "Salut"]
    assert {item["message"]["data"]["link"] for item in product.local.inbox()} == {"https://example.com/sale"}


def test_what_was_typed_outlives_leaving_the_clock_and_the_session(sign_in, product):
    page = sign_in(product)
    with page.expect_navigation():
        page.get_by_role("link", name="Book a push").click()
    page.locator("#title").fill("Kept")
    page.get_by_text("Translations", exact=True).click()
    push_button(page, "Add a translation")
    page.locator("#locale-0-tag").fill("fr")
    page.locator("#locale-0-title").fill("Gardé")
    page.get_by_label("Its address").fill("ok-1")
    push_button(page, "Send a test")
    expect(page.locator("#tested")).to_contain_text("no answer yet")
    product.advance()
    expect(page.locator("#test")).to_contain_text("accepted for delivery")
    page.go_back()
    expect(page.get_by_role("link", name="Book a push")).to_be_visible()
    page.go_forward()
    expect(page.locator("#locale-0-title")).to_have_value("Gardé")
    press(page, "+1 hour")
    expect(page.locator("#verdict")).to_contain_text("what you typed earlier")
    page.goto("/console/sign-in?next=/console/book")
    page.get_by_label("API key").fill("write-key")
    press(page, "Sign in")
    expect(page.locator("#title")).to_have_value("Kept")

    push_button(page, "Book")
    expect(page.locator("#mistakes li")).to_have_count(2)
    expect(page.locator("#verdict")).to_be_focused()
    page.locator("#addresses").fill("ok-2")
    expect(page.locator("#mistakes li")).to_have_count(1)
    expect(page.locator("#addresses")).not_to_have_attribute("aria-invalid", "true")
    page.locator("#send_at").fill(filled(product)["send_at"])
    press(page, "Book")
    page.goto("/console/book")
    expect(page.locator("#title")).to_have_value("")
    assert page.evaluate("sessionStorage.length") == 0

    page.locator("#title").fill("Unwanted")
    page.reload()
    press(page, "Discard what I typed")
    expect(page.locator("#title")).to_have_value("")


def test_the_fullest_forms_fit_a_phone_and_pass_axe(sign_in, product):
    register_readers(product)
    product.settings(categories={"news": {}})
    id = product.book({"segment": SEGMENT}, send_at=filled(product)["send_at"], **EVERYTHING)
    page = sign_in(product, viewport=PHONE)
    for path, button in ((f"reservations/{id}/edit", "Save changes"), ("new-schedule", "Create schedule")):
        page.goto(f"/console/{path}")
        page.locator("#max_retries").evaluate("input => input.value = 'lots'")
        push_button(page, button)
        expect(page.locator("#mistakes")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert serious_findings(page) == []
    page.locator("#at").fill("18:00")
    expect(page.locator("#runs")).to_contain_text("At 18:00 every day")
