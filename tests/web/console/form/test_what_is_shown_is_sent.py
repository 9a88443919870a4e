"""The form says what will really happen, and sends what it showed."""

import pytest

from tests.support.product import DAY, HOUR, tokens
from tests.web.console.form.filling import agreed, filled, past_its_trial, question, register_readers, shown


def test_an_amendment_shows_the_winners_text_and_asks_if_the_old_one_stays(product, editor):
    id = past_its_trial(product)
    form = editor.get(f"/console/reservations/{id}/amend")
    assert "Lsat day" in form.one(id="preview").text
    assert [it.text for it in form.one(id="outgoing").all("li")] == [
        "Variant b Lsat day Today only",
        "Variant b in fr Dernier jour Today only",
    ]
    asked = form.press("Amend", title="Last day")
    assert "in variant b, the title" in question(asked) and "Last day" not in asked.one(id="preview").text
    assert "nothing that is still being sent" in question(form.press("Amend", **{"variant-0-title": "Lost"}))
    assert product.get(id)["revision"] == 1
    agreed(form.press("Amend", **{"variant-1-title": "Last day"}))
    product.verb(id, "resume")
    product.advance(HOUR)
    assert "Last day" in {it["title"] for it in shown(product)}


def test_a_platforms_own_text_is_shown_and_an_edit_that_misses_it_is_questioned(product, editor):
    message = {"notification": {"title": "Sale"}, "android": {"notification": {"title": "Slae"}}}
    id = product.book(in_seconds=DAY, message=message)
    asked = editor.get(f"/console/reservations/{id}/edit").press("Save changes", title="Big sale")
    assert "won't get the new text" in question(asked)
    assert "The message on Android Slae" in asked.one(id="outgoing").text


@pytest.mark.slow
def test_a_follow_up_has_its_own_name_and_the_winners_text(product, editor):
    id = past_its_trial(product)
    product.verb(id, "cancel")
    product.advance(5)
    page = agreed(editor.get(f"/console/book?unsent_of={id}").press("Book", send_at=filled(product)["send_at"]))
    push = product.get(page.id)
    assert (push["name"], push.get("trial"), push.get("variants")) == ("Follow-up: Lsat day", None, None)
    assert (push["message"]["notification"]["title"], push["locales"]) == (
        "Lsat day",
        {"fr": {"title": "Dernier jour"}},
    )
    product.verb(page.id, "cancel")
    product.advance(5)
    third = editor.get(f"/console/book?unsent_of={page.id}").press("Book", send_at=filled(product)["send_at"])
    assert product.get(third.id)["name"] == "Follow-up 2: Lsat day"
    again = editor.get(f"/console/book?unsent_of={id}").press("Book", send_at=filled(product)["send_at"])
    assert "would get both" in question(again) and again.follow("See it").id == third.id


def test_it_asks_when_a_cap_or_an_attribute_keeps_a_push_from_everyone(product, editor):
    register_readers(product)
    product.settings(categories={"offers": {"cap": {"max": 1, "per_seconds": DAY}}})
    product.book({"all": True}, category="offers")
    product.advance(60)
    form, typed = editor.get("/console/book"), filled(product, source="all", when="now", category="offers")
    capped = form.press("Book", **typed)
    assert "Nobody would get this push" in question(capped) and "12 recipients would be skipped" in question(capped)
    assert capped.one(id="reach").text == "0"
    typed |= {"category": "-", "template": "yes"}
    assert "for lack of “coupon”" in question(form.press("Book", **typed | {"title": "{{ coupon }}"}))
    assert "This goes to 9 recipients now" in question(form.press("Book", **typed | {"title": "{{ first_name }}"}))


@pytest.mark.slow
def test_an_estimate_comes_with_the_size_of_its_sample(product, editor):
    rows = [f"{token},{'Ann' if n % 8 else ''}" for n, token in enumerate(tokens(2_000))]
    id = product.ok("POST", "/v1/audiences?keep=first_name", "\n".join(["token,first_name", *rows]).encode())["id"]
    typed = filled(product, source="audience", audience=id, title="Hi {{ first_name }}", template="yes")
    summary = editor.get(f"/console/book?audience={id}").press("Check", **typed).one(id="summary").text
    assert "About 2" in summary and "of a sample of 1,000)" in summary


def test_a_pasted_list_is_heeded_and_what_it_loses_is_said(product, editor):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "ok-9", "user_id": "ok-1"}]})
    for source, field, header in (("tokens", "addresses", "token"), ("users", "users", "user_id")):
        table = f"{header}\tUnsubscribed (Y/N)\r\nok-1\tN\r\nok-2\tY\r\nok-3\tperhaps"
        asked = editor.get("/console/book").press("Book", **filled(product, source=source, **{field: table}))
        assert "1 row marked as unsubscribed; 1 row whose consent is neither" in question(asked)
        assert product.get(agreed(asked).id)["to"] in ({"tokens": 1}, {"users": ["ok-1"]})
    form = editor.get("/console/book")
    nobody = form.press("Book", **filled(product, addresses="token,Unsubscribed (Y/N)\nok-2,Y"))
    assert "Nobody is left" in nobody.error("addresses")
    unknown = form.press("Book", **filled(product, source="users", users="ok-1, u7, u8"))
    assert "2 user ids, so they get nothing: “u7” and “u8”" in question(unknown)
    one, two, three = tokens(3)
    for text in (f"{one}, {two},{three}", f"{one},{two},\r\n{three}"):
        assert form.press("Check", **filled(product, addresses=text)).one(id="head-count").text == "3"
    assert "no address column" in form.press("Check", **filled(product, addresses=f"{one},1\n{two},0")).error(
        "addresses"
    )
    odd = form.press("Check", **filled(product, addresses="ok-1\nann@example.com\nbo@example.com")).one(id="summary")
    assert "Entry 2 of the list looks like an email address. We found 1 more like it." in odd.text


def test_blank_texts_and_broken_links_do_not_go_out(product, editor):
    form = editor.get("/console/book")
    assert "nothing to deliver" in form.press("Book", **filled(product, title=" ")).error("title")
    for field, text in (("link", "example.com/sale"), ("link", "https:/example.com"), ("image", "example.com/a.png")):
        assert "Start this with https://" in form.press("Book", **filled(product, **{field: text})).error(field)
    typed = filled(product, title=" ", body="Today", link="shop://sale.today", image="https://example.com/a.png ")
    assert product.get(form.press("Book", **typed).id)["message"] == {
        "notification": {"body": "Today", "image": "https://example.com/a.png"},
        "data": {"link": "shop://sale.today"},
    }


def test_what_a_program_booked_that_way_can_still_be_edited(product, editor):
    message = {"notification": {"title": " ", "image": "example.com/a.png "}, "data": {"link": "example.com/sale"}}
    id = product.book(in_seconds=DAY, message=message)
    editor.get(f"/console/reservations/{id}/edit").press("Save changes", body="New")
    assert product.get(id)["message"] == message | {"notification": message["notification"] | {"body": "New"}}


@pytest.mark.parametrize(
    ("address", "words"),
    [
        pytest.param("ok-1", "The test was accepted for delivery.", marks=pytest.mark.slow),
        ("unregistered-1", "The test failed. The app was removed"),
        pytest.param("unavailable-1", "FCM was unavailable, so it will be tried again", marks=pytest.mark.slow),
    ],
)
def test_a_test_says_what_became_of_it(product, editor, address, words):
    tested = editor.get("/console/book").press("Send a test", title="Sale", test_address=address).one(id="tested")
    product.advance()
    if "data-unsettled" in tested.attributes:
        tested = editor.get(tested["data-unsettled"])
    assert words in tested.text


@pytest.mark.slow
def test_a_held_or_paused_test_says_so(product, editor):
    product.settings(paused=True)
    page = editor.get("/console/book").press("Send a test", title="Sale", test_address="ok-1")
    assert "the test is held" in page.one(id="tested").text
    product.verb(id := page.follow("See its result").id, "pause")
    assert "The test is paused" in editor.get(page.one(id="tested")["data-unsettled"]).text
    product.settings(paused=False)
    product.verb(id, "cancel")
    product.advance(120)
    assert "The test was not sent" in editor.get(page.one(id="tested")["data-unsettled"]).text


@pytest.mark.slow
def test_a_triggers_test_says_what_became_of_it_on_each_device(product, editor):
    devices = [{"token": token, "user_id": "u1"} for token in ("ok-1", "unregistered-1")]
    product.ok("POST", "/v1/devices", {"devices": devices})
    product.settings(paused=True)
    page = editor.get("/console/new-trigger").press("Send a test", event="cart", title="Hi", test_user="u1")
    assert "the test is held" in page.one(id="tested").text
    product.settings(paused=False)
    product.advance(120)
    said = editor.get(page.one(id="tested")["data-unsettled"]).text
    assert "For 1 device the test was accepted" in said and "For 1 device the test failed. The app was removed" in said


def test_a_draft_schedule_is_called_a_draft(product, editor):
    page = editor.get("/console/new-schedule").press("Save as draft", title="Digest", addresses="ok-1", at="09:00")
    notes = editor.get(f"/console/schedules/{page.id}/edit").one(id="verdict").text
    assert "This is a draft" in notes and "paused" not in notes


@pytest.mark.slow
def test_what_will_wait_for_approval_is_not_said_to_go_now(product, editor):
    product.settings(approval={"over": 2})
    form, typed = editor.get("/console/book"), filled(product, when="now", addresses="\n".join(tokens(11)))
    assert "until someone else approves it" in form.press("Check", **typed).one(id="needs-approval").text
    assert not form.press("Check", **filled(product)).all(id="needs-approval")
    id = form.press("Book", **typed | {"when": "later"}).id
    assert "Resume" not in editor.get(f"/console/reservations/{id}/edit").one(id="verdict").text
    product.ok("POST", f"/v1/reservations/{id}/approve", headers={"If-Match": '"1"'})
    assert "until someone else approves the new text" in editor.get(f"/console/reservations/{id}/amend").text
    assert editor.get(f"/console/reservations/{id}/edit").press("Save changes", when="now").id == id
    assert product.get(id)["paused_by"] == "approval"


def test_a_schedule_is_copied_with_its_list_and_its_times(product, editor):
    body = product.body(tokens(3), cron="30 9 * * MON", time_zone="Asia/Tokyo", name="Weekly")
    del body["send_at"]
    original = product.ok("POST", "/v1/schedules", body)
    page = editor.get(f"/console/new-schedule?copy={original['id']}").press("Create schedule", name="Copy")
    copy = product.ok("GET", f"/v1/schedules/{page.id}")
    assert (copy["name"], page.id != original["id"]) == ("Copy", True)
    assert all(copy[name] == original[name] for name in ("to", "message", "cron", "time_zone", "next_runs"))
