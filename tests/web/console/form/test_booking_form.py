from concurrent.futures import ThreadPoolExecutor

import pytest

from pushahead.local.faults import Fault
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.reservations import titles
from tests.web.console.form.filling import agreed, filled
from tests.web.console.visitor import Visitor

# What a form could mangle: line breaks, edge spaces, nulls, and fields that it has no input for.
AWKWARD = {
    "notification": {"title": " Two\nlines", "body": "\nCR\r\nand LF\n", "novel": "kept"},
    "data": {"a=b": " padded ", "json": '{"x": 1}', "empty": ""},
    "android": {"priority": "HIGH", "notification": {"channelId": "sales"}},
    "apns": {"payload": {"aps": {"badge": 1}, "nothing": None, "list": [1, None]}},
}


def stored(product, id):
    """Less what any edit changes."""
    return {name: value for name, value in product.get(id).items() if name != "revision"}


def test_a_push_booked_in_the_form_arrives_as_typed(product, editor):
    typed = filled(
        product,
        body="Today\r\nonly",
        data="link = https://example.com/?a=1\r\npost=42",
        extras='{"android": {"priority": "high"}}',
        send_at=product.after(HOUR)[:16],
        time_zone="UTC",
        guarantee="at_most_once",
    )
    id = editor.get("/console/book").press("Book", **typed).id
    assert (product.get(id)["created_by"], product.get(id)["delivery"]["guarantee"]) == ("ann", "at_most_once")
    product.advance(HOUR)
    assert product.seen() == {"ok-1": 1, "ok-2": 1}
    message = product.local.inbox()[0]["message"]
    assert message["notification"] == {"title": "Sale", "body": "Today\nonly"}
    assert message["data"] == {"link": "https://example.com/?a=1", "post": "42"}
    assert message["android"]["priority"] == "HIGH"


def test_each_kind_of_audience_can_be_chosen_and_other_fields_are_ignored(product, editor):
    audience = product.ok("POST", "/v1/audiences", "\n".join(tokens(3)).encode())["id"]
    typed = filled(product, users='ann\r\n"b, b"', topic="news", condition="'a' in topics", audience=audience)
    typed |= {"segment_tags": 'news, "a,b"', "segment_ios": "yes", "addresses": "\r\n".join(tokens(4_000))}
    expected = {
        "tokens": 4_000,
        "users": ["ann", "b, b"],
        "topic": "news",
        "condition": "'a' in topics",
        "audience": audience,
        "segment": {"tags": ["news", "a,b"], "platforms": ["ios"]},
        "all": True,
    }
    for source, value in expected.items():
        booked = product.get(agreed(editor.get("/console/book").press("Book", **typed, source=source)).id)
        assert (booked["to"], booked["send_at"][4:]) == ({source: value}, "-07-01T02:00:00Z")


def test_a_form_submitted_twice_books_once(product, editor):
    form = editor.get("/console/book")
    with ThreadPoolExecutor(3) as pool:
        (id,) = set(pool.map(lambda _: form.press("Book", **filled(product)).id, range(3)))
    changed = form.press("Book", **filled(product, title="Another"))
    assert (changed.status, changed.follow("already booked a reservation").id) == (409, id)
    assert len(product.items("/v1/reservations")) == 1
    assert product.get(changed.press("Book").id)["message"]["notification"]["title"] == "Another"


def test_an_error_is_shown_beside_its_field_and_what_was_typed_stays(product, editor):
    form = editor.get("/console/book")
    for field, typed, words in (
        ("send_at", {"send_at": "2020-01-01T09:00"}, "in the past"),
        ("send_at", {"send_at": ""}, "Choose a date"),
        ("time_zone", {"time_zone": "Atlantis"}, "large city"),
        ("title", {"title": ""}, "nothing to deliver"),
        ("data", {"data": "from=me"}, "“from”"),
        ("data", {"data": "https://example.com/?a=1"}, "key=value"),
        ("extras", {"extras": "{'android': 1}"}, "JSON object"),
        ("extras", {"extras": '{"andriod": {}}'}, "did you mean android"),
        ("title", {"extras": '{"notification": {"title": "Other"}}'}, "keep one"),
        ("addresses", {"addresses": " "}, "who gets it"),
        ("source", {"source": "segment"}, "who gets it"),
        ("max_retries", {"max_retries": "lots"}, "whole number"),
        ("quiet_to", {"quiet_from": "22:00"}, "both a start and an end"),
    ):
        typed = filled(product, name='"Kept" <b>') | typed
        page = form.press("Book", **typed)
        assert page.status == 422
        assert words in page.error(field)
        assert typed.items() <= page.one(id="push-form").fields.items()
    assert product.items("/v1/reservations") == []


def test_checking_shows_the_head_count_and_warnings_and_stores_nothing(product, editor):
    form = editor.get("/console/book")
    page = form.press("Check", **filled(product, addresses="ok-1\nok-2\nok-1", image="http://example.com/a.png"))
    assert page.one(id="head-count").text == "2"
    assert "not an https:// URL" in page.one(id="summary").text
    assert form.one(id="push-form").all("button")[0]["value"] == "check", "Enter presses the first button"
    assert product.items("/v1/reservations") == []


def test_sending_to_many_now_asks_first_and_again_if_anything_changes(product, editor):
    asked = editor.get("/console/book").press("Book", **filled(product, when="now", addresses="\n".join(tokens(11))))
    assert "This goes to 11 recipients now" in asked.text
    asked = asked.press("Book").press("Send now", source="topic", topic="news")
    assert "This goes to every subscriber now" in asked.text
    assert product.items("/v1/reservations") == []
    assert product.get(asked.press("Send now").id)["to"] == {"topic": "news"}


def test_a_test_send_reaches_one_address_once_and_keeps_the_form(product, editor):
    form, typed = editor.get("/console/book"), filled(product, send_at="", test_address=" ok-mine ")
    assert "one address" in form.press("Send a test", **typed | {"test_address": "ok-1 ok-2"}).error("test_address")
    form.press("Send a test", **typed)
    page = form.press("Send a test", **typed)
    product.advance()
    assert product.seen() == {"ok-mine": 1}
    assert "Test: Sale" in page.follow("See its result").text
    assert product.get(page.press("Book", send_at=filled(product)["send_at"]).id)["to"] == {"tokens": 2}


@pytest.mark.parametrize(
    "to", [{"tokens": tokens(3)}, {"users": ["a", "b,c"]}, {"segment": {"tags": ["a,b", 'c"'], "platforms": ["web"]}}]
)
def test_an_edit_changes_only_what_was_edited(product, editor, to):
    product.settings(time_zone="Asia/Tokyo")
    id = product.book(
        to,
        send_at=f"{product.now().year + 1}-07-01T11:00:07.5+09:00",
        message=AWKWARD,
        strict=False,
        locales={"ja": {"title": "セール"}},
        delivery={"quiet_hours": {"from": "22:00", "to": "08:00"}, "avoid_peaks": False, "max_per_second": 7},
    )
    before, path = stored(product, id), f"/console/reservations/{id}/edit"
    assert editor.get(path).press("Check").all(id="head-count")
    assert product.get(editor.get(path).press("Save changes").id)["revision"] == 1
    editor.get(path).press("Save changes", name="Named", image="https://example.com/a.png", max_per_second="")
    before["message"]["notification"]["image"] = "https://example.com/a.png"
    before["delivery"]["max_per_second"] = None
    assert stored(product, id) == before | {"name": "Named"}


def test_an_edit_can_remove_fields_and_change_the_time_and_the_audience(product, editor):
    year = product.now().year + 1
    id = product.book(send_at=f"{year}-07-01T11:00+09:00", message=MESSAGE | {"android": {"priority": "HIGH"}})
    path = f"/console/reservations/{id}/edit"
    editor.get(path).press("Save changes", body="", extras="", data="new=1", send_at=f"{year}-07-02T12:00")
    edited = product.get(id)
    assert edited["message"] == {"notification": {"title": "Spring sale"}, "data": {"new": "1"}}
    assert (edited["send_at"], edited["to"]) == (f"{year}-07-02T03:00:00Z", {"tokens": 1})
    editor.get(path).press("Save changes", time_zone="UTC", source="topic", topic="news")
    assert (product.get(id)["send_at"], product.get(id)["to"]) == (f"{year}-07-02T12:00:00Z", {"topic": "news"})


def test_two_editors_cannot_overwrite_each_other(product, admin, editor):
    id = product.book(in_seconds=DAY)
    first, second = (visitor.get(f"/console/reservations/{id}/edit") for visitor in (admin, editor))
    assert first.press("Save changes", title="First").id == first.press("Save changes", title="First").id
    refused = second.press("Save changes", body="Second")
    assert (refused.status, refused.one(id="body").text) == (412, "Second")
    assert refused.press("Save changes").status == 412
    assert product.get(id)["message"]["notification"] == {"title": "First", "body": "Today only"}


def test_an_edit_that_comes_too_late_says_so_and_keeps_the_text(product, editor):
    form = editor.get(f"/console/reservations/{product.book(in_seconds=HOUR)}/edit")
    product.advance(HOUR)
    page = form.press("Save changes", title="Late")
    assert (page.status, page.one(id="title")["value"]) == (409, "Late")
    assert "It has already gone" in page.text


def test_a_form_from_an_earlier_session_comes_back_filled_in(product, editor):
    form = editor.get("/console/book")
    form.visitor = Visitor(product.url, "write-key")
    again = form.press("Book", **filled(product))
    assert (again.status, product.items("/v1/reservations")) == (403, [])
    assert product.get(again.press("Book").id)["to"] == {"tokens": 2}


@pytest.mark.stand_in
def test_after_an_outage_the_same_form_books(product, editor):
    form = editor.get("/console/book")
    with deciding(product, lambda rpc, request: Fault.BEFORE):
        page = form.press("Book", **filled(product))
    assert page.status == 503 and "Reloading this page sends the form again" in page.text
    assert product.get(form.press("Book", **filled(product)).id)["to"] == {"tokens": 2}


def test_a_cancelled_push_can_be_mended_and_booked_for_those_it_missed(product, editor):
    id = product.book(["ok-1", "ok-2"], in_seconds=DAY)
    page = editor.get(f"/console/reservations/{id}").press("Cancel this push")
    page = page.follow("Book for those it missed").press("Book", when="now", data="post=43")
    page.press("Send now")
    product.advance(5)
    assert product.seen() == {"ok-1": 1, "ok-2": 1}
    assert {item["message"]["data"]["post"] for item in product.local.inbox()} == {"43"}


def test_a_schedule_is_made_edited_paused_and_deleted(product, editor):
    form = editor.get("/console/schedules").follow("New schedule")
    typed = {"title": "Digest", "addresses": "ok-1", "pattern": "cron", "cron": "0 9 * * *", "time_zone": "Asia/Tokyo"}
    assert "five fields" in form.press("Check", **typed | {"cron": "daily"}).error("cron")
    page = form.press("Create schedule", **typed)
    assert "At 09:00 every day" in page.text
    edit = page.follow("Edit").press("Check", title="News")
    assert edit.one(id="head-count").text == "1"
    edit.press("Save changes")
    product.advance(DAY)
    assert titles(product) == ["News"]
    page = page.press("Pause")
    assert "1 of 1 accepted" in page.text
    assert product.ok("GET", f"/v1/schedules/{page.id}")["status"] == "paused"
    assert "Active" in page.press("Resume the schedule").follow("Schedules").text
    assert "No schedules" in page.press("Delete this schedule").text
