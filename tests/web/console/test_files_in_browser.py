"""The pages for audiences, people and the calendar, on a phone."""

import pytest
from playwright.sync_api import expect

from tests.support.product import tokens, until
from tests.web.console.browsing import PHONE, press, serious_findings, tab_to

pytestmark = pytest.mark.slow

MARKUP = "<img/src=x/onerror=alert(1)>" * 3
DROP = """([name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  document.querySelector("h1").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def faults(page):
    too_wide = page.evaluate(
        "[document.documentElement, document.querySelector('nav')].some(it => it.scrollWidth > 360)"
    )
    return serious_findings(page) + ["too wide"] * too_wide


def test_a_dropped_file_shows_its_progress_and_is_saved_by_keyboard(product, sign_in):
    page, held = sign_in(product, "write-key", viewport=PHONE), []
    page.goto("/console/new-audience")
    page.get_by_label("Columns to keep").fill("name")
    page.route("**/new-audience", lambda route: held.append(route), times=1)
    page.evaluate(DROP, [f"{MARKUP}.csv", f"token,name\n{tokens(1)[0]},{MARKUP}\n,Nobody\n"])
    expect(page.get_by_role("progressbar", name="Sending the file")).to_be_visible()
    until(lambda: page.wait_for_timeout(10) or held)[0].continue_()
    expect(page.locator("#first-rows")).to_contain_text(MARKUP[:28])
    expect(page.get_by_role("progressbar")).to_be_hidden()
    assert faults(page) == []

    tab_to(page, "Save the audience")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [(it["name"], it["count"]) for it in product.items("/v1/audiences")] == [(f"{MARKUP}.csv", 1)]
    assert faults(page) == []


def test_a_person_is_imported_found_and_opted_out_by_keyboard(product, sign_in):
    product.settings(categories={"offers": {}})
    page, (phone, tablet) = sign_in(product, "write-key", viewport=PHONE), tokens(2)
    page.goto("/console/people/import")
    page.get_by_label("Other columns").select_option("attributes")
    file = f"token,user_id,note\n{phone},{MARKUP},{MARKUP}\n{tablet},{MARKUP},\n".encode()
    page.get_by_label("Choose a file").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": file})
    press(page, "Save the devices")
    assert faults(page) == []
    for _ in range(2):
        product.book({"all": True}, name=MARKUP)
    product.advance(1)

    page.get_by_role("searchbox").fill(tablet)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"User {MARKUP}")
    assert faults(page) == []
    tab_to(page, "Opt out…")
    page.keyboard.press("Enter")
    tab_to(page, "Opt out")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert [it["opted_out"] for it in product.items("/v1/devices")] == [True, True]

    page.goto("/console/calendar")
    expect(page.get_by_text("2 bulk")).to_be_visible()
    assert faults(page) == []


def test_an_unclear_column_is_settled_in_place_and_forgotten_with_its_file(product, sign_in):
    page, (ann, ben) = sign_in(product, "write-key", viewport=PHONE), tokens(2)
    page.goto("/console/new-audience")
    page.evaluate(DROP, ["a.csv", f"token,hide_push,{MARKUP}\n{ann},true,{MARKUP}\n{ben},false,\n"])
    expect(page.get_by_role("alert")).to_contain_text("may be about consent")
    assert faults(page) == []
    page.get_by_label("hide_push").focus()
    page.get_by_label("hide_push").select_option("hide_push:unsubscribed")
    expect(page.locator("#left-out")).to_contain_text("has opted out")
    expect(page.get_by_label("hide_push")).to_be_focused()
    assert faults(page) == []

    page.evaluate(DROP, ["b.csv", f"token,mute_push\n{ann},true\n{ben},false\n"])
    page.get_by_label("mute_push").select_option("mute_push:unsubscribed")
    press(page, "Save the audience")
    assert [(it["name"], it["count"]) for it in product.items("/v1/audiences")] == [("b.csv", 1)]


def test_one_press_saves_an_audience_with_the_columns_that_were_just_typed(product, sign_in):
    page = sign_in(product, "write-key")
    page.goto("/console/new-audience")
    page.evaluate(DROP, ["a.csv", f"token,first_name\n{tokens(1)[0]},Ann\n"])
    expect(page.locator("#first-rows")).to_be_visible()
    page.get_by_label("Columns to keep").press_sequentially("first_name")
    press(page, "Save the audience")
    assert [it["keep"] for it in product.items("/v1/audiences")] == [["first_name"]]
