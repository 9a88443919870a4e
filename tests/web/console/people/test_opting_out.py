"""Support opts people out and back in."""

import pytest
from playwright.sync_api import expect

from tests.support.audiences import CSV, register, registered
from tests.support.product import DAY, HOUR, MESSAGE
from tests.support.reservations import send
from tests.support.storage import holding
from tests.web.console.browsing import PHONE, press, serious_findings
from tests.web.console.form.filling import filled
from tests.web.console.visitor import Visitor

APNS = "ab12" * 16
ALL = {"all": True}


def reached(product, to, **fields):
    results = product.items(f"/v1/reservations/{send(product, to, **fields)}/results")
    return {it["address"] for it in results if it["outcome"] != "skipped"}


def actions(product):
    return sorted(it["action"] for it in product.items("/v1/history") if it["by"] == "ann")


def left_out_of_topics(product):
    product.advance(1)
    return product.local.fcm.subscribers("pushahead-opted-out")


def test_a_users_no_covers_later_phones_and_each_no_is_lifted_by_itself(product, editor):
    register(product, "ok-1", {"token": "ok-2", "opted_out": True}, user_id="kim")
    before = editor.find("ok-1")
    before.press("Opt out")
    page = before.press("Opt out")
    assert page.one(id="standing").text.startswith("This user has opted out.")
    assert page.one(id="choices").one("li").text.startswith("User opted out by ann · ")
    register(product, "ok-3", user_id="kim")
    assert reached(product, ["ok-1", "ok-2", "ok-3"]) == set()

    page = page.press("Opt back in")
    assert reached(product, ALL) == {"ok-1", "ok-3"}
    page = page.press("Opt this device back in")
    assert reached(product, ["ok-1", "ok-2", "ok-3"]) == {"ok-1", "ok-2", "ok-3"}
    assert left_out_of_topics(product) == set()
    assert page.one(id="choices").all("li")[0].text.startswith("Device opted back in by ann")
    assert actions(product) == ["device_opted_in", "user_opted_in", "user_opted_out"]
    assert not any(it in str(product.items("/v1/history")) for it in ("kim", "ok-"))


def test_an_unknown_user_is_opted_out_and_it_outlasts_their_erasure(product, editor):
    assert Visitor(product.url, "read-key").find("kim").buttons == ["Search"]
    assert "Opt this address out" not in editor.find("kim@example.com").buttons
    page = editor.find("kim").press("Opt this user out")
    assert product.ok("GET", "/v1/users/kim")["opted_out"] is True
    assert page.follow("open it as an address").one("h1").text == "An address with no device"

    page.press("Erase for good")
    page = editor.find("kim")
    assert "only their no is kept" in page.one(id="standing").text and not page.all(id="choices")
    assert not holding(product, "kim")
    register(product, "ok-1", user_id="kim")
    assert reached(product, ALL) == set()
    page.press("Opt back in")
    assert reached(product, ALL) == {"ok-1"}


def test_a_bare_address_never_joins_the_registry(product, editor):
    page = editor.find("ok-1").press("Opt this address out")
    assert "Address opted out by ann" in editor.find("ok-1").one(id="choices").text
    assert (reached(product, ["ok-1", "ok-2"]), left_out_of_topics(product)) == ({"ok-2"}, {"ok-1"})

    page.press("Opt back in")
    assert (reached(product, ["ok-1"]), left_out_of_topics(product)) == ({"ok-1"}, set())
    assert (registered(product), reached(product, ALL)) == ({}, set())
    assert actions(product) == ["address_opted_in", "address_opted_out"]


@pytest.mark.parametrize("imported", [False, True])
def test_a_bare_addresss_no_holds_when_it_is_registered(product, editor, imported):
    stale = editor.find("ok-1").press("Opt this address out")
    register(product, {"token": "ok-1", "user_id": "kim", "imported": imported})
    assert stale.press("Opt back in").status == 404
    page = editor.find("kim")
    assert "Device opted out" in page.text and "Address opted out by ann" in page.text
    assert reached(product, ALL) == set()
    page.press("Opt this device back in")
    assert reached(product, ["ok-1"]) == {"ok-1"}


def test_an_apns_token_is_opted_out_in_any_spelling(product, editor):
    editor.find(f"<{APNS[:32].upper()} {APNS[32:]}>").press("Opt this address out")
    assert "Opted out" in editor.find(APNS).one(id="state").text
    assert left_out_of_topics(product) == set()
    register(product, {"apns_token": APNS})
    assert [it["opted_out"] for it in product.items("/v1/devices")] == [True]


def test_an_address_that_a_device_has_taken_and_left_acts_on_the_device(product, editor):
    stale = editor.find("ok-old")
    for token in ("ok-old", "ok-new"):
        register(product, {"token": token, "device_id": "phone"})
    assert stale.press("Opt this address out").one("h1").text == "A device with no user"
    assert reached(product, ["ok-old", "ok-new"]) == set()


def test_an_erased_address_stays_erased(product, editor):
    register(product, "ok-1")
    product.ok("DELETE", "/v1/devices?address=ok-1")
    page = editor.find("ok-1").press("Opt out")
    assert left_out_of_topics(product) == {"ok-1"}
    page = page.press("Opt back in")
    assert not registered(product) and "Erased or replaced" in page.one(id="state").text
    page.press("Opt out")
    product.advance(2 * DAY)
    assert not holding(product, "ok-1")
    assert reached(product, ["ok-1"]) == set()
    register(product, "ok-1")
    assert reached(product, ALL) == set()


def test_no_choice_revives_a_dead_address_or_counts_as_a_sighting(product, editor):
    register(product, "unregistered-1")
    send(product, ALL)
    product.advance(2 * DAY)
    (before,) = product.items("/v1/devices")
    editor.find("unregistered-1").press("Opt out").press("Opt back in")
    assert before["dead"] and product.items("/v1/devices") == [before]
    assert actions(product) == ["device_opted_in", "device_opted_out"]


def test_what_a_signed_out_user_left_on_a_phone_is_shown_and_lifted(product, editor):
    product.settings(categories={"news": {}})
    register(product, "ok-1", user_id="kim")
    product.ok("PATCH", "/v1/users/kim", {"opted_out": True, "categories": {"news": False}})
    register(product, {"token": "ok-1", "user_id": None})
    page = editor.find("ok-1")
    assert "Last user opted out" in page.text and "news Off" in page.one(id="consent").text
    page.press("Opt back in").press("Turn on news")
    assert reached(product, ALL, category="news") == {"ok-1"}
    assert product.ok("GET", "/v1/users/kim")["opted_out"] is True


def test_a_category_is_turned_back_on_for_a_user_and_their_devices(product, editor):
    product.settings(categories={"news": {}})
    register(product, "ok-1", {"token": "ok-2", "categories": {"NEWS": False}}, user_id="kim")
    page = editor.find("kim").press("Turn off news")
    assert reached(product, ALL, category="news") == set()
    page.press("Turn on news")
    assert reached(product, ALL, category="news") == {"ok-1", "ok-2"}
    latest = editor.get("/console/history").one(id="history").all("li")[0].text
    assert latest.startswith("Category turned on by ann") and latest.endswith("Category: “news”")


def test_a_test_send_says_why_it_was_not_sent(product, editor):
    register(product, "ok-1", user_id="kim")
    editor.find("kim").press("Opt out")
    editor.find("ok-2").press("Opt this address out")
    for address, why in (("ok-1", "Its user has opted out"), ("ok-2", "It has opted out")):
        page = editor.get("/console/book").press("Send a test", **filled(product, send_at="", test_address=address))
        assert f"The test was not sent to that address. {why}" in page.one(id="test").text
    product.advance(1)
    assert not product.seen()


def test_the_skips_and_warnings_that_consent_brings_are_in_words(product, editor):
    five = " && ".join(f"'t{number}' in topics" for number in range(5))
    condition = product.book({"condition": five}, HOUR, message=MESSAGE)
    assert "If anyone opts out before it is due" in editor.get(f"/console/reservations/{condition}").text
    editor.find("ok-no").press("Opt this address out")
    product.advance(HOUR)
    assert "names five topics" in editor.get(f"/console/reservations/{condition}").one(id="reasons").text

    for token in ("ok-old", "ok-new"):
        register(product, {"token": token, "device_id": "phone"})
    page = editor.get(f"/console/reservations/{send(product, ['ok-old', 'ok-new'])}")
    assert "a later address of the same device" in page.one(id="reasons").text
    assert "Book for those it missed" not in page.text


@pytest.mark.slow
def test_opting_out_and_back_in_on_a_phone(product, sign_in):
    product.settings(categories={"news": {}})
    register(
        product, {"token": "ok-1", "categories": {"news": False}}, {"token": "ok-2", "opted_out": True}, user_id="kim"
    )
    page = sign_in(product, viewport=PHONE)
    for text, ask, answer in (("kim", "Opt out…", "Opt out"), (APNS, "Opt out address…", "Opt this address out")):
        page.goto("/console/people")
        page.get_by_role("searchbox").fill(text)
        press(page, "Search")
        page.get_by_text(ask, exact=True).click()
        press(page, answer)
        expect(page.locator("#choices")).to_contain_text("opted out by local")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        assert serious_findings(page) == []

        expect(page.get_by_role("button", name="Opt back in", exact=True)).to_be_hidden()
        page.locator(".heading").get_by_text("Opt back in…").click()
        press(page, "Opt back in")
        expect(page.locator("#choices")).to_contain_text("opted back in by local")
    assert reached(product, ALL) == {"ok-1"}


def test_the_page_says_when_and_by_whom_however_the_no_came(product, editor):
    def when():
        return f"{product.now():%a} {product.now().day} {product.now():%b, %H:%M}"

    # At the start of a minute, and far from a new year, which would add the year to each date.
    product.without_chores().advance_to(f"{product.now().year + 1}-06-01T12:00Z")
    register(product, "ok-1", user_id="kim", opted_out=True)
    product.ok("POST", "/v1/users", b"user_id,opted_out\nkim,true\n", CSV)
    first = when()
    product.advance(HOUR)
    for repeat in (
        {"devices": [{"token": "ok-1", "opted_out": True}]},
        {"users": [{"user_id": "kim", "opted_out": True}]},
    ):
        assert product.call("POST", f"/v1/{next(iter(repeat))}", repeat, key="write-key").ok
    page = editor.find("kim")
    assert page.one(id="standing").text.endswith(f"Imported {first} by local.")
    assert f"Saved {first} by local" in page.one("dl").text
    assert page.press("Opt back in").press("Opt out").one(id="standing").text.endswith(f"Saved {when()} by ann.")
