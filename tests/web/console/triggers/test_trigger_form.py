"""Making, previewing, testing and editing a trigger, with scripts turned off."""

import pytest

from tests.support.product import HOUR
from tests.support.triggers import counts_of, give_phones, pushed, put_trigger, tell
from tests.web.console.form.filling import EVERYTHING, SEGMENT

CREATE, SAVE = "Create the trigger", "Save changes"
SOLD = {"event": "item_sold", "title": "{{ event.buyer }} bought it"}


def new_form(visitor):
    return visitor.get("/console/new-trigger")


def stored(product, name):
    return product.ok("GET", f"/v1/triggers/{name}")


def previewed(page):
    return page.one(id="filled").one("strong").text


def test_a_reminder_made_in_the_form_waits_and_is_called_off(product, editor):
    give_phones(product, "ann", "bob")
    typed = {"event": " Cart_Changed", "wait": "after", "unless-0-event": "order_placed", "title": "{{ event.item }}?"}
    page = new_form(editor).press(CREATE, **typed)
    assert page.path == "/console/triggers/cart_changed?done=saved"
    assert page.one(id="sentence").text == "When cart_changed happens, wait 1 hour, unless order_placed."
    tell(product, "cart_changed", "ann", values={"item": "Tea"})
    tell(product, "cart_changed", "bob", values={"item": "Jam"})
    tell(product, "order_placed", "bob")
    assert pushed(product, HOUR + 5) == ["Tea?"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ({"wait": "after", "after_amount": "1.5", "after_unit": "day"}, {"after_seconds": 36 * HOUR}),
        ({"wait": "digest", "after_amount": "x"}, {"digest_seconds": 600, "after_seconds": None}),
        ({"once": "yes", "source": "segment", "segment_tags": "vip"}, {"once": True, "segment": {"tags": ["vip"]}}),
        ({"segment_tags": "left behind", "track": "yes"}, {"segment": None, "track": True}),
    ],
)
def test_the_form_stores_what_was_chosen(product, editor, typed, expected):
    new_form(editor).press(CREATE, **SOLD, **typed)
    assert expected.items() <= stored(product, "item_sold").items()


def test_every_mistake_is_shown_beside_its_field_and_nothing_is_saved(product, editor):
    form = new_form(editor).press("Add another such event")
    typed = {"event": "sold", "trigger_id": "my trigger", "title": "{{ event }}", "unless-1-event": "SOLD"}
    typed |= {"wait": "after", "after_amount": "400", "after_unit": "day", "unless-0-event": "paid"}
    page = form.press(CREATE, **typed, source="segment", segment_seen_within_days="soon")
    assert "366 days" in page.error("after_amount")
    assert "such as cart-reminder" in page.error("trigger_id")
    assert "own event" in page.error("unless-1-event")
    assert "one at a time" in page.error("title")
    assert page.error("segment_seen_within_days") == "Give a whole number"
    assert typed.items() <= page.one(id="push-form").fields.items()
    assert new_form(editor).press(CREATE).error("event") == "Pick an event, or type its name"
    assert product.ok("GET", "/v1/triggers")["items"] == []


def test_a_category_has_to_be_chosen_once_there_are_some(product, editor):
    product.ok("PATCH", "/v1/settings", {"categories": {"news": {}}})
    page = new_form(editor).press(CREATE, **SOLD)
    assert page.error("category") == "Choose a category"
    page.press(CREATE, category="news")
    assert stored(product, "item_sold")["category"] == "news"


def test_the_events_and_values_seen_lately_are_offered_and_each_tag_works(product, editor):
    give_phones(product, "ann")
    values = {"buyer": "Aki", "unit price": 5, "größe": "M", "size": "L", "a.b": "c", 'say "hi"': "yo"}
    tell(product, "item_sold", values=values)
    form = editor.get("/console/triggers").follow("item_sold")
    assert [it["value"] for it in form.one(id="events").all("option")] == ["item_sold"]
    tags = {it.text: it["data-insert"] for it in form.one(id="event-values").all("button")}
    assert (tags["buyer"], tags["unit price"]) == ("{{ event.buyer }}", '{{ event["unit price"] }}')
    form.press(CREATE, title=" ".join(tags[name] for name in [*values, "event_count"]))
    tell(product, "item_sold", values=values)
    assert pushed(product) == ["Aki 5 M L c yo 1"]


def test_names_that_look_mistyped_are_pointed_out(product, editor):
    tell(product, "item_sold", values={"buyer": "Aki", "item": "Tea"})
    typed = {"event": "item_sold", "title": "{{ event.byer }} {{ event.buyer }} {{ item }}", "unless-0-event": "payed"}
    page = new_form(editor).press("Check", **typed)
    for shown in (page.one(id="summary").text, page.press(CREATE).text):
        assert "the value “byer”" in shown and "the value “buyer”" not in shown
        assert "No “payed” event" in shown
        assert "write {{ event.item }}" in shown


def test_the_preview_uses_stand_ins_until_it_is_given_a_user_and_values(product, editor):
    give_phones(product, "ann", attributes={"name": "Ann"})
    tell(product, "liked", values={"by": "Aki", "code": "x", "stars": 1})
    title = "{{ name }}: {{ event.by }} {{ event.stars | plus: 1 }} {{ event.code }} x{{ event_count }}"
    page = new_form(editor).press("Check", event="liked", title=title)
    assert previewed(page) == "[name]: [by] 4 [code] x1"
    page = page.press("Check", test_user="ann", test_values="by = <b>Bo\r\nstars=9\r\ncode=007", test_count="12")
    assert previewed(page) == "Ann: <b>Bo 10 007 x12"
    assert "The text needs “event.by”" in page.press("Check", test_values="by=").one(id="rendered").text
    assert "has no device" in page.press("Check", test_user="nobody").one(id="rendered").text
    assert (product.ok("GET", "/v1/triggers")["items"], pushed(product)) == ([], [])


def test_a_test_reaches_the_user_without_saving_the_trigger(product, editor):
    give_phones(product, "ann")
    form = new_form(editor).press("Check", **SOLD, wait="after")
    assert "Give the id" in form.press("Send a test").error("test_user")
    assert form.press("Send a test", test_user="bob").error("test_user") == "This user has no device"
    page = form.press("Send a test", test_user="ann", test_values="buyer=Aki")
    assert pushed(product) == ["Aki bought it"]
    assert page.follow("See its result").one(id="trigger").all("a") == []
    assert product.ok("GET", "/v1/triggers")["items"] == []
    assert "A test · 1 of 1 accepted" in page.press(CREATE, test_values="no pair").one(id="sends").text
    assert counts_of(product, "item_sold") == {}


@pytest.mark.parametrize("wait", [{"after_seconds": 3_601}, {"digest_seconds": 5_400, "paused": True}])
def test_an_edit_changes_only_what_was_touched(product, editor, wait):
    product.ok("PATCH", "/v1/settings", {"categories": {"news": {}}})
    content = {name: value for name, value in EVERYTHING.items() if name != "trial"}
    content["delivery"] = EVERYTHING["delivery"] | {"max_per_second": None}
    rule = {"on": "a, b", "unless": ["c, d", "e"], "once": True, "segment": SEGMENT}
    before = product.ok("PUT", "/v1/triggers/all", content | wait | rule)
    assert editor.get("/console/triggers/all/edit").press(SAVE).path == "/console/triggers/all?done=saved"
    assert stored(product, "all") == before
    editor.get("/console/triggers/all/edit").press(SAVE, title="New", max_retries="3", segment_tags="sport")
    before["message"]["notification"]["title"], before["delivery"]["max_retries"] = "New", 3
    before["segment"]["tags"] = ["sport"]
    after = stored(product, "all")
    assert after == before | {"revision": 2, "warnings": after["warnings"]}


def test_a_stale_form_overwrites_nothing_and_keeps_what_was_typed(product, editor):
    put_trigger(product, "sold", "item_sold")
    form = editor.get("/console/triggers/sold/edit")
    product.ok("DELETE", "/v1/triggers/sold")
    remade = put_trigger(product, "sold", "item_sold", "Theirs")
    page = form.press(SAVE, title="Mine")
    assert (page.status, page.one(id="title")["value"]) == (412, "Mine")
    assert page.press(SAVE).status == 412
    assert stored(product, "sold") == remade


def test_a_second_click_is_harmless_but_a_new_form_replaces_no_trigger(product, editor):
    form = new_form(editor)
    assert {form.press(CREATE, **SOLD).path for _ in range(2)} == {"/console/triggers/item_sold?done=saved"}
    assert "already a trigger" in form.press(CREATE, event="item_sold", title="Other").error("trigger_id")
    edit = editor.get("/console/triggers/item_sold/edit")
    assert [edit.press(SAVE, body="More").status for _ in range(2)] == [200, 200]
    assert stored(product, "item_sold")["revision"] == 2


def test_a_badge_gets_a_number_as_its_stand_in(product, editor):
    badges = {
        "apns": {"payload": {"aps": {"badge": "{{ unread }}"}}},
        "android": {"notification": {"notificationCount": "{{ event.n }}"}},
    }
    put_trigger(product, "likes", "liked", message={"notification": {"title": "Hi"}} | badges)
    assert previewed(editor.get("/console/triggers/likes/edit")) == "Hi"
