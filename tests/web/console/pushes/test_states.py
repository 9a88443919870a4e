"""No word, figure or question about a push is kinder than the facts."""

from datetime import timedelta

import pytest

from pushahead.reservations.reservation import Reservation
from tests.formats.documents import edit_body
from tests.support.audiences import register, upload
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.triggers import gathered_and_stopped, give_phones, put_trigger, tell
from tests.web.console.visitor import Visitor


@pytest.fixture
def product(start_product):
    keys = "local:admin:local,ann:write:write-key,desk:editor:editor-key,guest:viewer:viewer-key,help:support:help-key"
    return start_product(config={"api_keys": keys}).without_chores()


def shown(visitor, id):
    return visitor.get(f"/console/reservations/{id}")


def quiet_for(product, hours):
    now = product.now()
    return {"from": f"{now - timedelta(minutes=1):%H:%M}", "to": f"{now + timedelta(hours=hours):%H:%M}"}


def test_each_state_that_the_list_shows_can_be_filtered_by(product, editor):
    product.settings(ramp_seconds=0, max_in_flight=10)
    register(product, *tokens(2))
    ids = {
        "Sent": product.book(tokens(2) + tokens(1, "mismatch")),
        "Partly sent": product.book(tokens(1) + tokens(2, "mismatch")),
        "Sent to nobody": product.book({"users": ["nobody"]}),
        "Failed": product.book(tokens(1, "mismatch")),
        "Paused by a fault": product.book(tokens(100, "badpayload")),
        "Waiting": product.book({"all": True}, time_zone="UTC", delivery={"quiet_hours": quiet_for(product, 3)}),
        "Draft": product.book(in_seconds=DAY, paused=True),
        "Booked": product.book(in_seconds=DAY),
        "Paused": product.book(in_seconds=DAY),
    }
    product.verb(ids["Paused"], "pause")
    product.advance(60)
    assert "Nothing more is due until" in shown(editor, ids["Waiting"]).one(id="pace").text
    assert shown(editor, ids["Sent to nobody"]).one(id="recipients").one("p").text == "It had none."
    page = editor.get("/console")
    options = {it.text: it["value"] for it in page.one("select", name="status").all("option")}
    for label, id in ids.items():
        (row,) = page.press("Filter", status=options[label]).one(id="days").all("li")
        assert (row["id"], row.all("span")[-1].text) == (f"row-{id}", label)
    assert len(page.follow("2 upcoming pushes are paused or drafts, and won't go by themselves").all("time")) == 3
    product.settings(paused=True)
    assert page.press("Filter", status=options["Held"]).one(id="days").one("li")["id"] == f"row-{ids['Waiting']}"


def test_a_triggers_send_whose_pushes_were_all_called_off_is_not_called_sent(product, editor):
    give_phones(product, "ann")
    put_trigger(product, "cart", "cart_changed", after_seconds=60, unless=["paid"])
    tell(product, "cart_changed")
    id = gathered_and_stopped(product)
    tell(product, "paid")
    product.settings(paused=False)
    product.advance(10)
    assert editor.get("/console/triggers/cart").one(id=f"send-{id}").text.endswith("Sent to nobody")


def test_counts_that_can_still_change_say_so(product, editor):
    register(product, *tokens(40))
    id = product.book({"all": True}, delivery={"spread_seconds": HOUR})
    product.advance(HOUR / 4)
    assert "can still change" in shown(editor, id).press("Pause").one(id="unsettled").text
    # As in the first seconds of a large send, when only some of its audience has been read.
    edit_body(product, Reservation, id, lambda body: body["plan"].update(complete=False))
    assert "of the 40 recipients found so far" in shown(editor, id).one(id="counts").text
    counts = shown(editor, id).press("Cancel this push").one(id="counts").text
    assert counts.startswith("Stopping") and "Not everyone that it was for has been counted yet" in counts
    product.advance(60)
    page = shown(editor, id)
    assert page.one(id="counts").text.startswith(f"Stopped after {len(product.seen())} of 40")
    assert not page.all(id="unsettled")
    assert "averaged over" in page.one(id="rate").text and "peak" not in page.one(id="rate").text


def test_a_draft_is_confirmed_with_its_true_time_and_its_head_count(product, editor):
    register(product, *tokens(3), user_id="ann")
    year = product.now().year + 1
    fields = {"send_at": f"{year}-12-01T09:00", "time_zone": "Asia/Tokyo", "paused": True}
    for to in ({"all": True}, {"users": ["ann", *map(str, range(150))]}):
        id = product.book(to, delivery={"local_time": True}, **fields)
        question = shown(editor, id).follow("Book it…")
        assert "To 3 devices" in question.one(id="release").text
        assert f"1 Dec {year}, 09:00 on each device's clock" in question.one(id="release").text
        assert "30 Nov" not in question.press("Book this draft").one(id="progress").text
        assert product.get(id)["status"] == "pending"

    hours = quiet_for(product, 3)
    late = product.book(tokens(2), in_seconds=60, time_zone="UTC", paused=True, delivery={"quiet_hours": hours})
    product.advance(120)
    question = shown(editor, late).question_about(f"/console/reservations/{late}/resume").text
    assert "To Up to 2 recipients" in question and hours["to"] in question and "after quiet hours" in question


def test_a_push_names_its_upload_the_push_that_it_follows_and_its_schedule(product, editor):
    first = product.book({"audience": upload(product, tokens(1, "mismatch"), "?name=Members")}, name="Sale")
    every_minute = {"cron": "* * * * *", "time_zone": "UTC", "to": {"topic": "news"}, "message": MESSAGE}
    schedule = product.ok("POST", "/v1/schedules", every_minute | {"name": "Digest"})["id"]
    product.advance(61)
    assert shown(editor, first).one(id="to").text == "Uploaded audience Members"
    assert shown(editor, product.book({"unsent_of": first})).one(id="to").one("a").text.startswith("Sale (")
    run = product.items(f"/v1/reservations?schedule_id={schedule}")[0]["id"]
    assert shown(editor, run).one(id="run-of").one("a").text == "Digest"
    assert shown(editor, run).one(id="counts").text.startswith("Accepted by FCM which doesn't say how many")
    product.ok("DELETE", f"/v1/schedules/{schedule}")
    assert shown(editor, run).one(id="run-of").all("a") == []


def test_search_reads_variants_and_translations_whatever_the_accents(product, editor):
    variants = {
        "a": {},
        "b": {"message": {"notification": {"title": "Café crème"}}, "locales": {"de": {"body": "Grüße"}}},
    }
    id = product.book(in_seconds=DAY, variants=variants, locales={"ja": {"title": "がっこう"}})
    for words, is_found in (("cafe", True), ("CRÈME", True), ("grusse", True), ("がっこう", True), ("かっこう", False)):
        assert bool(editor.get("/console", params={"name": words}).all(id=f"row-{id}")) == is_found, words


@pytest.mark.parametrize("key", ["viewer-key", pytest.param("editor-key", marks=pytest.mark.slow), "help-key"])
def test_a_role_is_shown_nobody_and_nothing_that_it_may_not_see_or_use(product, key):
    register(product, "ok-private-token", user_id="private-user")
    to = {"users": ["private-user"]}
    sent, draft = product.book(to), product.book(to, in_seconds=DAY, paused=True)
    daily = {"cron": "0 9 * * *", "time_zone": "UTC", "to": to, "message": MESSAGE, "paused": True}
    schedule = product.ok("POST", "/v1/schedules", daily)["id"]
    product.ok("PATCH", f"/v1/reservations/{draft}", {"to": {"users": ["private-user", "private-too"]}})
    product.advance(5)
    visitor, links = Visitor(product.url, key), set()
    assert shown(visitor, sent).one(id="count-accepted").text == "1"
    for path in (
        "?view=past",
        f"/reservations/{sent}",
        f"/reservations/{draft}",
        "/schedules",
        f"/schedules/{schedule}",
    ):
        page = visitor.get(f"/console{path}")
        assert "private-" not in page.reply.text, path
        assert ("Look up" in page.buttons) == (key == "help-key" and sent in path), path
        assert key == "editor-key" or set(page.buttons) <= {"Look up", "Filter", "Search"}, path
        links |= {it["href"] for it in page.one("main").all("a")}
    assert dict.fromkeys(links, 200) == {link: visitor.http.get(product.url + link).status_code for link in links}


def test_a_push_that_never_went_is_not_said_to_have_started_or_to_be_waiting(product, editor):
    expired = product.book(in_seconds=5, paused=True, delivery={"expires_after_seconds": 60})
    quiet = product.book(time_zone="UTC", delivery={"quiet_hours": quiet_for(product, 3)})
    assert "so it waits until" in shown(editor, quiet).text
    assert "so it waits until" not in shown(editor, quiet).press("Cancel this push").text
    product.advance(120)
    assert "Expired Was planned for" in shown(editor, expired).one(id="progress").text


def test_a_push_that_lacks_approval_says_so_and_offers_no_resume(product, editor):
    product.settings(approval={"over": 1})
    id = product.book(tokens(2), in_seconds=DAY, paused=True)
    assert "it first waits for a second person to approve it" in shown(editor, id).text
    assert shown(editor, id).press("Ask for approval").buttons == ["Cancel this push", "Approve", "Reject"]
    assert editor.get("/console?status=approval").one(id=f"row-{id}").text.endswith("Waiting for approval")
    assert product.call("POST", f"/v1/reservations/{id}/reject", {"comment": "No"}, key="editor-key").ok
    assert editor.get("/console?status=rejected").one(id=f"row-{id}").text.endswith("Rejected")
