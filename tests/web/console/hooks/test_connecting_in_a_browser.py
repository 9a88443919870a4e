"""Connecting a CMS with a script, on a small screen."""

import pytest
from playwright.sync_api import expect

from pushahead.cms.vendors import VENDORS
from tests.support.cms import call_hook
from tests.web.console.browsing import PHONE, check_looks, open_page, press

pytestmark = pytest.mark.slow


def copied(page, what):
    button = page.get_by_role("button", name=f"Copy the {what}")
    button.click()
    expect(button).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def test_connect_a_cms_and_watch_its_first_post_arrive(sign_in, product):
    page = sign_in(product, viewport=PHONE, permissions=["clipboard-read", "clipboard-write"])
    open_page(page, "Automatic", "Hooks")
    expect(page.get_by_role("heading", level=1)).to_have_text("Hooks")
    check_looks(page)
    page.get_by_role("link", name="Any other CMS").click()
    page.wait_for_url("**/new-hook*")
    page.get_by_label("Name", exact=True).fill("news")
    page.get_by_label("Topic", exact=True).fill("news")
    page.get_by_label("Title", exact=True).fill("Now: {{ title }}")
    expect(page.locator("#filled strong")).to_have_text("Now: The harbour bridge reopens on Monday")
    page.get_by_text("The entry's fields", exact=True).click()
    check_looks(page)

    page.reload()
    expect(page.get_by_label("Title", exact=True)).to_have_value("Now: {{ title }}")
    secret = copied(page, "secret")
    page.get_by_label("Delay (seconds)").fill("120")
    assert "whsec_" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.get_by_role("button", name="Create the hook").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("news")
    assert page.url == f"{product.url}/console/hooks/news"
    assert (copied(page, "URL"), copied(page, "secret")) == (f"{product.url}/v1/app/hooks/news", secret)

    assert call_hook(product, VENDORS["generic"].sample(product.now()), secret=secret).ok
    expect(page.locator("#deliveries li")).to_contain_text("Booked")
    expect(page.locator("#secret")).to_have_text(secret)
    check_looks(page)
    page.get_by_role("link", name="See the push").click()
    expect(page.locator("#entry")).to_have_text("The harbour bridge reopens on Monday")
    check_looks(page)
    page.go_back()
    page.get_by_role("link", name="replace the secret").wait_for()
    assert secret not in page.content()

    page.get_by_role("link", name="replace the secret").click()
    page.wait_for_url("**/secret")
    check_looks(page)
    press(page, "Replace the secret")
    expect(page.locator("[data-shown-once]")).to_contain_text("whsec_")
    page.reload()
    expect(page.locator("[data-shown-once]")).to_have_count(0)
    page.get_by_role("link", name="Hooks").first.click()
    expect(page.locator("#row-news")).to_contain_text("Booked")
    check_looks(page)
