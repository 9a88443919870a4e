"""The list of triggers, a trigger's page, and what other pages make of triggers and their sends."""

from datetime import timedelta

import pytest

from tests.support.product import DAY, HOUR
from tests.support.triggers import gathered_and_stopped, give_phones, pushed, put_trigger, tell
from tests.web.console.visitor import Visitor


def only_send(product):
    (send,) = product.ok("GET", "/v1/reservations?origin=trigger")["items"]
    return send["id"]


def held_reminder(product):
    give_phones(product, "ann")
    put_trigger(product, "cart", "cart_changed", after_seconds=60, unless=["paid"])
    tell(product, "cart_changed")
    return gathered_and_stopped(product)


def test_each_trigger_is_listed_as_a_sentence(product, editor):
    assert "No event has been seen lately" in editor.get("/console/triggers").text
    give_phones(product, "ann")
    put_trigger(product, "a", "sold")
    put_trigger(product, "b", "cart", after_seconds=5_400, unless=["paid", "emptied"], paused=True)
    put_trigger(product, "c", "liked", digest_seconds=HOUR)
    put_trigger(product, "d", "<b>joined", after_seconds=3 * DAY, once=True)
    tell(product, "sold")
    pushed(product)
    rows = editor.get("/console").follow("Automatic").follow("Triggers").one(id="triggers").all("li")
    assert [it.one("strong").text for it in rows] == [
        "When sold happens, send at once",
        "When cart happens, wait 90 minutes, unless paid or emptied",
        "When liked happens, send at once, then at most one digest every hour",
        "When <b>joined happens, wait 3 days, only once for each user",
    ]
    assert rows[0].text.endswith("1 of 1 accepted Active")
    assert rows[1].text.endswith("None sent yet Paused")


def test_a_triggers_page_counts_by_day_and_says_why_pushes_were_skipped(product, editor):
    product.advance_to(f"{product.now().date() + timedelta(days=1)}T01:00Z")  # So that no step crosses midnight.
    give_phones(product, "ann")
    put_trigger(product, "sold", "sold", "{{ event.item }}")
    tell(product, "sold", values={"item": "Tea"})
    product.advance(DAY)
    tell(product, "sold")
    tell(product, "sold", "nobody")
    product.advance(90)
    page = editor.get("/console/triggers/sold")
    assert [page.one(id=f"count-{it}").text for it in ("accepted", "skipped", "no_device")] == ["1", "1", "1"]
    table = [
        [cell.text for cell in row.all() if cell.tag in ("th", "td")][1:] for row in page.one(id="by-day").all("tr")
    ]
    assert table == [["Accepted", "Skipped", "No device"], ["0", "1", "1"], ["1", "0", "0"]]
    assert "1 skipped: They lack a value that the text needs" in page.one(id="sends").all("li")[0].text
    product.ok("DELETE", "/v1/triggers/sold")
    put_trigger(product, "sold", "sold")
    assert editor.get("/console/triggers/sold").one(id="sends").all("li") == []


def test_pausing_resuming_and_deleting(product, editor):
    give_phones(product, "ann")
    put_trigger(product, "sold", "sold")
    paused = editor.get("/console/triggers/sold").press("Pause the trigger")
    tell(product, "sold")
    assert pushed(product) == []
    product.ok("PATCH", "/v1/triggers/sold", {"message": {"notification": {"title": "Edited"}}})
    assert [paused.press(it).status for it in ("Resume the trigger", "Delete this trigger")] == [412, 412]
    page = editor.get("/console/triggers/sold").press("Resume the trigger")
    tell(product, "sold")
    assert (pushed(product), page.one(id="count-dropped").text) == (["Edited"], "1")
    assert ["The trigger is deleted." in page.press("Delete this trigger").text for _ in range(2)] == [True, True]
    assert product.call("GET", "/v1/triggers/sold").status_code == 404


def test_a_reader_sees_nothing_to_press(product):
    reader = Visitor(product.url, "read-key")
    tell(product, "sold")
    empty = reader.get("/console/triggers")
    put_trigger(product, "sold", "sold")
    for page in (empty, reader.get("/console/triggers"), reader.get("/console/triggers/sold")):
        assert (page.status, page.buttons) == (200, [])
        assert "new-trigger" not in page.reply.text and "/edit" not in page.reply.text


def test_the_history_words_a_triggers_changes_and_links_it_while_it_exists(product, editor):
    put_trigger(product, "cart", "cart")
    changes = {"on": "basket", "after_seconds": HOUR, "unless": ["paid"], "segment": {"tags": ["vip"]}}
    product.ok("PATCH", "/v1/triggers/cart", changes)
    page = editor.get("/console/history").follow("Trigger cart")
    assert [it.text for it in page.one(id="history").all("li")[0].all("p")[1:]] == [
        "Wait: from none to 1 h",
        "Event: from “cart” to “basket”",
        "Segment: from none to Devices tagged vip",
        "Unless: from none to “paid”",
    ]
    product.ok("DELETE", "/v1/triggers/cart")
    put_trigger(product, "other", "cart")
    history = editor.get("/console/history?trigger=cart").one(id="history")
    assert ([it.text for it in history.all("strong")], history.all("a")) == (["Deleted", "Edited", "Created"], [])


def test_triggered_sends_are_listed_only_when_asked_for(product, editor):
    id = held_reminder(product)
    assert id not in editor.get("/console?view=past").reply.text
    assert id not in editor.get("/console?view=past&origin=all").reply.text
    assert "Trigger cart" in editor.get("/console").press("Filter", origin="trigger").one(id=f"row-{id}").text


def test_a_triggered_send_leads_to_its_trigger_and_cannot_be_changed_or_copied(product, editor):
    id = held_reminder(product)
    page = editor.get(f"/console/reservations/{id}")
    assert page.follow("cart").path == "/console/triggers/cart"
    assert page.all(id="amend") == page.all(id="edit") == []
    page.press("Cancel this push")
    product.advance(5)
    page = editor.get(page.path)
    assert page.all(id="copy") == page.all(id="rest") == []
    for path in (f"reservations/{id}/edit", f"reservations/{id}/amend", f"book?copy={id}", f"book?unsent_of={id}"):
        assert "Edit the trigger instead" in editor.get(f"/console/{path}").text
    give_phones(product, "bob")
    assert "not among those that this send was for" in page.press("Look up", text="bob").one(id="left-out").text


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda product: tell(product, "paid"), "An event that calls the push off"),
        (lambda product: tell(product, "cart_changed"), "a newer event restarted the wait"),
        (lambda product: product.ok("POST", "/v1/triggers/cart/pause"), "its trigger was paused or deleted"),
    ],
)
def test_a_held_push_that_is_skipped_says_why_everywhere(product, editor, meanwhile, words):
    id = held_reminder(product)
    meanwhile(product)
    product.settings(paused=False)
    product.advance(10)
    for path in (f"reservations/{id}", f"reservations/{id}/results", "triggers/cart"):
        assert words in editor.get(f"/console/{path}").text
    assert words in editor.find("ann").one(id="pushes").text


def test_a_persons_page_and_export_have_what_is_waiting_even_with_no_device(product, editor):
    put_trigger(product, "cart", "cart_changed", after_seconds=HOUR)
    tell(product, "cart_changed", key="cart-9")
    page = editor.find("ann")
    assert "About cart-9" in page.one(id="waiting").text
    assert page.follow("cart").path == "/console/triggers/cart"
    export = editor.http.get(product.url + next(it["href"] for it in page.all("a") if it.text == "Export")).json()
    assert [(it["trigger"], it["key"]) for it in export["waiting"]] == [("cart", "cart-9")]
    product.ok("POST", "/v1/triggers/cart/pause")
    assert "dropped unless the trigger is resumed" in editor.get(page.path).one(id="waiting").text
    product.ok("POST", "/v1/triggers/cart/resume")
    give_phones(product, "ann")
    product.advance(HOUR + 5)
    page = editor.get(page.path)
    assert page.all(id="waiting") == []
    assert page.follow("Trigger cart").path == "/console/triggers/cart"


def test_erasing_someone_who_only_has_a_push_waiting_drops_it(product, editor):
    put_trigger(product, "cart", "cart_changed", after_seconds=HOUR)
    tell(product, "cart_changed")
    editor.find("ann").press("Erase for good")
    assert "Nobody matches" in editor.find("ann").text


def test_saving_a_trigger_that_was_deleted_meanwhile_offers_what_was_typed_as_a_new_one(product, editor):
    put_trigger(product, "sold", "item_sold")
    form = editor.get("/console/triggers/sold/edit")
    product.ok("DELETE", "/v1/triggers/sold")

    again = form.press("Save changes", title="My long text")

    assert "deleted this trigger meanwhile" in again.text and product.items("/v1/triggers") == []
    again.press(next(it.text for it in again.all("button") if "Create" in it.text))
    assert product.ok("GET", "/v1/triggers/sold")["message"]["notification"]["title"] == "My long text"
