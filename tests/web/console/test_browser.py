"""What the pages do with a script, a keyboard and a small screen."""

import re
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from pushahead.web.console import navigation
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.web.console.browsing import PHONE, ZONE, check_looks, enlarge_text, press, sticks_out, tab_to
from tests.web.console.tour import LONG_NAME, every_state, trial_that_asks, views_left_out
from tests.web.console.visitor import Visitor

pytestmark = pytest.mark.slow

GROUPS = ["Pushes", "Automatic", "Audience", "Settings", "Inbox"]


def hurry(page):
    """Makes everything that follows changes due, so that no test waits out an interval."""
    page.clock.fast_forward(60_000)


def test_sign_in_book_move_the_clock_and_watch_it_send(sign_in, start_product):
    product, title = start_product(background=True), "<script>alert(1)</script>"
    send_at = (product.now() + timedelta(days=45)).astimezone(ZoneInfo(ZONE)).replace(second=0, microsecond=0)
    page = sign_in(product)
    page.get_by_role("link", name="Book a push").click()
    expect(page.get_by_label("Time zone")).to_have_value(ZONE)
    page.wait_for_load_state()
    page.get_by_label("Title").fill(title)
    expect(page.get_by_label("Preview")).to_contain_text(title)
    expect(page.get_by_label("Topic", exact=True)).to_be_hidden()
    page.get_by_label("Addresses").fill("ok-1\nok-2\nunregistered-3")
    page.get_by_label("Date and time").fill(f"{send_at:%Y-%m-%dT%H:%M}")
    expect(page.locator("#head-count")).to_have_text("3")
    press(page, "Book")
    expect(page.locator("#progress .status")).to_have_text("Booked")
    expect(page.get_by_role("heading", level=1)).to_have_text(title)

    # Held, so that however slow the machine is, the page loads before the send and has to catch up by itself.
    product.settings(paused=True)
    press(page, "Move the clock to its start")
    page.get_by_label("Whole address or user id").fill("half typed")
    product.settings(paused=False)
    expect(page.locator("#progress .status")).to_have_text("Sent")
    expect(page.locator("#count-accepted")).to_have_text("2")
    expect(page.locator("#reasons")).to_contain_text("UNREGISTERED")
    expect(page.get_by_label("Whole address or user id")).to_have_value("half typed")
    assert min(arrival.at for arrival in product.fcm.requests) >= send_at.timestamp()
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator(".notification strong")).to_have_text([title, title])


def test_stop_a_send_midway_on_a_phone(sign_in, start_product):
    product = start_product(background=True)
    id = product.book(tokens(2_400), delivery={"max_per_second": 4})
    page = sign_in(product, viewport=PHONE, color_scheme="dark")
    expect(page.locator("#active")).to_contain_text(re.compile(r"[1-9]\d* of 2,400 accepted"))
    expect(page.get_by_role("button", name="Pause")).to_be_in_viewport()
    press(page, "Pause")
    expect(page.locator("#progress .status")).to_have_text("Paused")
    page.get_by_text("Cancel…").click()
    press(page, "Cancel this push")
    expect(page.locator("#count-pending")).to_have_text("0")
    sent = len(product.seen())
    expect(page.locator("#count-accepted")).to_have_text(f"{sent:,}")
    assert product.counts(id) == {"accepted": sent, "skipped": 2_400 - sent}


def test_editing_without_scripts_keeps_what_a_browser_would_rewrite(sign_in, product):
    message = {"notification": {"title": "Two\nlines", "body": "\nOne\r\ntwo "}, "android": {"priority": "HIGH"}}
    before = product.get(product.book(in_seconds=DAY, message=message))
    page = sign_in(product, java_script_enabled=False)
    page.goto(f"/console/reservations/{before['id']}/edit")
    page.get_by_label("Name in lists").fill("Named")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert product.get(before["id"]) == before
    press(page, "Save changes")
    assert product.get(before["id"]) == before | {"name": "Named", "revision": 2}


def test_every_page_fits_a_phone_and_passes_axe_and_a_read_key_is_offered_no_action(sign_in, product):
    page, reader = sign_in(product, viewport=PHONE), Visitor(product.url, "read-key")
    large, visited = page.context.new_page(), []
    large.set_viewport_size(PHONE | {"width": 320})
    large.goto("/console")
    enlarge_text(large)
    for path in every_state(product, page):
        page.goto(path)
        visited.append(page.url)
        check_looks(page)
        assert "via=" not in page.locator("main").inner_text(), f"{path} prints a record in place of a name"
        page.set_viewport_size(PHONE | {"width": 320})
        assert sticks_out(page) == [], path
        page.set_viewport_size(PHONE)
        large.goto(path)
        assert sticks_out(large) == [], f"{path}, with large text"
        read = reader.get(path)
        assert read.status in (200, 403) and set(read.buttons) <= {"Filter", "Look up", "Search", "Sign in"}, path
    assert large.evaluate("getComputedStyle(document.body).fontSize") == "30px"
    assert views_left_out(product, visited) == set(), "add a page to every_state, and anything else to NOT_PAGES"

    page.goto("/console")
    name = page.locator("#days .row strong").first
    assert name.evaluate("it => it.scrollWidth <= it.clientWidth"), "a name is not cut"


def test_empty_pages_and_an_error_look_right_on_a_phone(sign_in, product):
    page = sign_in(product, viewport=PHONE)
    for entry in (entry for group in navigation.GROUPS for entry in group.entries):
        page.goto(product.console_routes.bind("").build(f"console.{entry.page}"))
        check_looks(page)
    # In a tab of its own, since the browser logs a 404 as an error.
    lost = page.context.new_page()
    lost.goto("/console/nowhere")
    expect(lost.get_by_role("heading", level=1)).to_have_text("Not found")
    check_looks(lost)


@pytest.mark.parametrize("is_large", [False, True], ids=["usual text", "large text"])
def test_every_group_is_in_sight_at_every_width_so_that_stop_all_is_one_press_away(sign_in, product, is_large):
    page = sign_in(product, java_script_enabled=False)
    if is_large:
        enlarge_text(page)
    groups = page.get_by_label("Sections").get_by_role("link")
    expect(groups).to_have_text(GROUPS)
    for width in (1_440, 1_024, 901, 721, 360, 320):
        page.set_viewport_size(PHONE | {"width": width})
        for box in (it.bounding_box() for it in groups.all()):
            assert 0 <= box["x"] <= width - box["width"] + 1 and 0 <= box["y"] <= PHONE["height"] - box["height"] + 1
        assert sticks_out(page) == [], width
    groups.get_by_text("Settings").click()
    press(page, "Stop all")
    assert product.ok("GET", "/v1/settings")["paused"]


def test_the_keyboard_skips_the_frame_and_keeps_its_place_through_questions_and_updates(sign_in, product):
    id = product.book(in_seconds=DAY, name="Before")
    page = sign_in(product)
    page.clock.install()
    page.goto(f"/console/reservations/{id}")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Skip to the content")
    expect(page.locator(":focus")).to_be_in_viewport()
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("main a").locator("visible=true").first).to_be_focused()

    question, answer = page.get_by_text("Cancel…"), page.get_by_role("button", name="Cancel this push")
    tab_to(page, "Cancel…")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    product.ok("PATCH", f"/v1/reservations/{id}", {"name": "After"})
    hurry(page)
    expect(page).to_have_title("After · Pushahead")
    expect(answer).to_be_focused()
    page.keyboard.press("Escape")
    expect(answer).to_be_hidden()
    expect(question).to_be_focused()
    for key in ("Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(answer).to_be_hidden()


def test_a_schedules_runs_keep_their_dates_beside_the_message(sign_in, product):
    hourly = {"cron": "0 * * * *", "time_zone": "UTC", "to": {"tokens": tokens(1)}, "message": MESSAGE}
    schedule = product.ok("POST", "/v1/schedules", hourly)["id"]
    product.advance(HOUR + 60)
    page = sign_in(product, viewport={"width": 1024, "height": 768})
    page.goto(f"/console/schedules/{schedule}")
    assert page.locator("#runs strong").first.evaluate("it => it.scrollWidth <= it.clientWidth")


def test_a_traffic_plan_shows_what_became_of_it_on_a_phone(sign_in, product):
    page = sign_in(product, viewport=PHONE)
    page.goto("/console/settings")
    page.get_by_text("Use the preset…").click()
    press(page, "Start the plan")
    expect(page.get_by_text("Step 1 of 7")).to_be_in_viewport()
    page.get_by_text("Clear…").click()
    press(page, "Clear the plan")
    expect(page.get_by_text("None is set.")).to_be_in_viewport()


def test_checks_land_on_their_result_and_back_never_asks_to_resubmit(sign_in, start_product):
    product = start_product(background=True)
    product.finished(id := product.book(tokens(101)))
    page = sign_in(product, viewport=PHONE)
    page.goto("/console/settings")
    press(page, "Run checks")
    expect(page.locator("#checks tr").first).to_be_in_viewport()
    page.goto(f"/console/reservations/{id}/results")
    press(page, "More")
    page.get_by_label("Whole address or user id").fill(tokens(1)[0])
    press(page, "Look up")
    page.get_by_role("link", name="Calendar").click()
    for rows in (1, 1, 100):
        page.go_back()
        expect(page.locator("#results tbody tr")).to_have_count(rows)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")


def test_a_trial_is_answered_by_keyboard_and_every_question_fits_at_1024(sign_in, product):
    trial = trial_that_asks(product)
    paused = product.book(in_seconds=DAY, name=LONG_NAME)
    product.verb(paused, "pause")
    page = sign_in(product, viewport={"width": 1024, "height": 768})
    for path in (f"/console/reservations/{paused}", f"/console/reservations/{trial}"):
        page.goto(path)
        for question in page.locator("main .confirm").all():
            question.locator("summary").click()
            box = question.locator(".popover").bounding_box()
            assert 0 <= box["x"] <= 1024 - box["width"]
            page.keyboard.press("Escape")
            expect(question.locator(".popover")).to_be_hidden()
    page.reload()
    tab_to(page, "Continue with b…")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_contain_text("Variant b was chosen by hand.")


def test_open_pages_follow_changes_in_all_their_parts(sign_in, product):
    id = product.book(tokens(3), in_seconds=HOUR, name="Before")
    hourly = {"cron": "0 * * * *", "time_zone": "UTC", "to": {"topic": "news"}, "message": MESSAGE}
    schedule = product.ok("POST", "/v1/schedules", hourly)["id"]
    page = sign_in(product)
    page.clock.install()

    page.goto(f"/console/reservations/{id}")
    page.get_by_label("Whole address or user id").fill("half typed")
    product.ok("PATCH", f"/v1/reservations/{id}", {"name": "After", "message": {"notification": {"title": "New"}}})
    product.settings(paused=True)
    product.advance(HOUR)
    hurry(page)
    expect(page.locator("#stopped")).to_contain_text("All sending is stopped")
    expect(page.locator("#progress .status")).to_have_text("Held")
    expect(page.locator("#message strong")).to_have_text("New")
    expect(page.locator("#history")).to_contain_text("Edited")
    expect(page.get_by_label("Whole address or user id")).to_have_value("half typed")
    expect(page).to_have_title("After · Pushahead")

    page.goto("/console?view=past")
    expect(page.locator(f"#waiting-{schedule}")).to_be_visible()
    product.settings(paused=False)
    product.advance(10)
    hurry(page)
    expect(page.locator("#stopped")).to_be_empty()
    expect(page.locator(f"#row-{id} .status")).to_have_text("Sent")
    expect(page.locator("article")).to_have_count(0)

    page.goto(f"/console/schedules/{schedule}")
    product.ok("POST", f"/v1/schedules/{schedule}/pause")
    hurry(page)
    expect(page.locator("#next-runs")).to_contain_text("None while it is paused")
    expect(page.get_by_text("Resume…")).to_be_visible()
