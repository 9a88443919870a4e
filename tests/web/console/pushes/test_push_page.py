"""A push's page: opens, variants, trials, drafts, history, and why a recipient is missing."""

from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import titles
from tests.web.console.visitor import Visitor

VARIANTS = {"a": {}, "b": {"message": {"notification": {"title": "Last day"}}}}


def shown(visitor, id):
    return visitor.get(f"/console/reservations/{id}")


def status(page):
    return page.one(id="progress").one("h1").text, page.one(id="progress").all("span")[0].text


def open_every(product, title):
    opened = [it["message"] for it in product.fcm.inbox() if it["message"]["notification"]["title"] == title]
    product.ok("POST", "/v1/opens", {"receipts": [message["data"]["pushahead"] for message in opened]})
    return len(opened)


def test_a_trial_is_followed_compared_and_continued_with_one_variant(product, editor):
    trial = {"percent": 50, "wait_seconds": HOUR, "then": "ask"}
    id = product.book(tokens(100), in_seconds=60, name="Sale", variants=VARIANTS, track=True, trial=trial)
    assert "50% get it first. After 1 h, it pauses, and asks" in shown(editor, id).one(id="trial").text
    product.advance(120)
    page, tried = shown(editor, id), len(titles(product))
    assert status(page) == ("Sale", "In trial")
    assert f"was for {tried} recipients. The other {100 - tried} are waiting" in page.one(id="trial").text
    assert page.one(id="verdict").text.startswith("There is no clear winner.")
    opened_before_the_question = page.press("Pause")
    product.verb(id, "resume")

    opens = open_every(product, "Last day")
    product.advance(HOUR)
    assert opened_before_the_question.press("Resume sending").status == 409
    page = editor.get("/console").follow("See trial")
    assert status(page) == ("Sale", "Needs a choice")
    assert page.one(id="opens").text == f"{opens / tried:.1%} opened {opens} opens"
    assert page.one(id="verdict").text.startswith("Variant b is clearly ahead.")
    assert f"0.0% 0 opened of {tried - opens} accepted" in page.one(id="variant-1").text
    assert "Last day" in page.one(id="variant-2").text
    assert shown(Visitor(product.url, "read-key"), id).buttons == ["Look up"]

    page.press("Send the rest variant b")
    product.advance(60)
    assert titles(product)[tried:] == ["Last day"] * (100 - tried)
    page = shown(editor, id)
    assert page.one(id="verdict").text.startswith("Variant b was chosen by hand.")
    assert f"100.0% {opens} opened of {opens} accepted in the trial" in page.one(id="variant-2").text
    assert "The rest get: variant “b”" in page.one(id="history").text
    assert page.follow("List all").one(id="results").text.count("Opened") == opens + 1
    assert editor.csv(f"{page.path}/results.csv").text.count(",b,true") == opens


def test_a_trial_that_chooses_by_itself_says_how_sure_it_was_and_a_cancelled_one_promises_nothing(product, editor):
    trial = {"percent": 50, "wait_seconds": HOUR, "then": "best"}
    best, cancelled = (product.book(tokens(40), variants=VARIANTS, track=True, trial=trial) for _ in range(2))
    product.advance(60)
    page = shown(editor, cancelled).press("Cancel this push")
    assert page.one(id="trial").one("p").text == "It was cancelled before the rest were released."
    product.advance(2 * HOUR)
    page = shown(editor, best)
    assert page.one(id="verdict").text.startswith("There was no clear winner, and the rest got a.")
    assert "with variant a" in page.one(id="trial").text


def test_tapping_a_tracked_message_in_the_inbox_records_its_open(product, editor):
    product.book(tokens(1, start=1))
    for to in ({"tokens": tokens(1)}, {"apns_tokens": ["ok-1"]}):
        id = product.book(to, track=True)
        product.advance(5)
        assert Visitor(product.url, "read-key").get("/console/inbox").buttons == []
        inbox = editor.get("/console/inbox").press("Tap to open")
        assert (inbox.buttons, product.get(id)["counts"]["opened"]) == ([], 1)
    assert [tile.one("strong").text for tile in inbox.all("article")] == ["Spring sale"] * 3
    assert inbox.text.count("Opened") == 2
    assert "100.0% opened" in editor.get("/console?view=past").one(id=f"row-{id}").text


def test_the_inbox_names_each_day(product, editor):
    for _ in range(3):
        product.book()
        product.advance(DAY)
    days = [heading.text for heading in editor.get("/console/inbox").all("h2")]
    assert len(set(days)) == 3


def test_a_draft_is_called_one_until_it_is_booked(product, editor):
    id = product.book(in_seconds=HOUR, name="Soon", paused=True)
    page = shown(editor, id)
    assert status(page) == ("Soon", "Draft")
    assert "Nothing is sent until it is booked" in page.one(id="reason").text
    assert editor.get("/console").one(id=f"row-{id}").text.endswith("Draft")
    page = page.press("Book this draft")
    assert status(page) == ("Soon", "Booked")
    assert status(page.press("Pause")) == ("Soon", "Paused")


def test_the_history_says_who_changed_what_in_plain_words(product, editor):
    fields = {"variants": VARIANTS, "locales": {"ja": {"title": "春"}}, "delivery": {"spread_seconds": HOUR}}
    id = product.book(tokens(20), in_seconds=DAY, **fields)
    edit = {"send_at": "now", "to": {"tokens": tokens(30)}, "delivery": {"spread_seconds": 2 * HOUR}}
    product.ok("PATCH", f"/v1/reservations/{id}", edit)
    product.advance(60)
    text = {"variants": {"b": {"message": {"notification": {"title": "<b>"}}}}, "locales": {"ja": {"title": "夏"}}}
    product.ok("POST", f"/v1/reservations/{id}/amend", text)
    page = shown(editor, id).press("Pause")
    assert "In variant b: the title changes, but the ja translation's title doesn't" in page.text
    assert page.follow("Amend the text").one(id="title")["value"] == "Spring sale"
    entries = [[line.text for line in entry.all("p")] for entry in page.one(id="history").all("li")]
    assert [entry[0].partition(" ·")[0] for entry in entries] == [
        "Paused by ann",
        "Amended by local",
        "Edited by local",
    ]
    assert entries[1][1:] == ["Title (ja): from “春” to “夏”", "Title (variant b): from “Last day” to “<b>”"]
    assert entries[2][1] == "Spread: from 1 h to 2 h"
    assert entries[2][3] == "To: from 20 FCM tokens to 30 FCM tokens"

    for verb in ("resume", "pause", "resume"):
        product.verb(id, verb)
    assert len(shown(editor, id).follow("See all").all("li")) == 6
    product.settings(
        categories={"news": {"cap": {"max": 3, "per_seconds": DAY}}}, traffic_plan={"preset": "recommended"}
    )
    latest = editor.get("/console/settings").follow("History").all("li")[0].text
    assert "Category “news”: from none to “On unless turned off · At most 3 in 1 d”" in latest
    assert "Traffic plan: from none to 90, then 450" in latest


def test_a_stopped_push_says_how_far_it_got_and_why(product, editor):
    unstarted = product.book(tokens(200), in_seconds=DAY)
    midway = product.book(tokens(40), delivery={"spread_seconds": HOUR})
    retrying = product.book(tokens(1, "unavailable"), delivery={"max_retries": 20})
    product.advance(HOUR / 4)
    assert "It was booked to be spread over 1 h" in shown(editor, midway).one(id="pace").text
    for id in (unstarted, midway, retrying):
        product.verb(id, "cancel")
    product.advance(60)
    sent = product.counts(midway)["accepted"]
    assert shown(editor, midway).one(id="counts").text.startswith(f"Stopped after {sent} of 40 recipients")
    assert shown(editor, unstarted).one(id="counts").text.startswith("Stopped before anyone was sent it")
    assert "the push was cancelled before a retry" in shown(editor, retrying).one(id="reasons").text


def test_a_providers_code_is_never_shown_bare(product, editor):
    id = product.book(tokens(1, "mismatch"))
    product.advance(5)
    page = shown(editor, id)
    for part in (page.one(id="reason"), page.one(id="reasons"), page.follow("List all").one(id="results")):
        assert "token belongs to another Firebase project" in part.text


def test_a_push_links_to_its_follow_up_and_offers_none_that_would_reach_nobody(product, editor):
    missed, dead = product.book(tokens(2) + tokens(1, "mismatch")), product.book(tokens(1, "unregistered"))
    product.advance(5)
    assert not shown(editor, dead).all(id="rest")
    product.verb(product.book({"unsent_of": missed}, in_seconds=DAY), "cancel")
    assert shown(editor, missed).all(id="rest")
    follow_up = product.book({"unsent_of": missed}, in_seconds=HOUR, name="Again")
    for seconds in (0, 2 * HOUR):
        product.advance(seconds)
        page = shown(editor, missed)
        assert "Again" in page.one(id=f"follow-up-{follow_up}").text
        assert not page.all(id="rest")


def test_one_box_finds_an_address_or_a_user_or_says_why_they_were_left_out(product, editor):
    got, out, gone, other = *tokens(2), *tokens(1, "unregistered"), *tokens(1, start=2)
    devices = [{"token": token, "user_id": token[:11], "tags": ["news"]} for token in (got, out, gone)]
    devices[1]["opted_out"] = True
    product.ok("POST", "/v1/devices", {"devices": [*devices, {"token": other, "user_id": "other"}]})
    for _ in range(2):  # The first finds that an address is dead.
        id = product.book({"segment": {"tags": ["news"]}})
        product.advance(60)
    failed = editor.get(f"/console/reservations/{id}/results?outcome=failed")
    for text in (got, got[:11]):
        found = failed.press("Look up", text=text)
        assert "Accepted" in found.one(id="results").text
        assert text not in found.path
    reasons = {out[:11]: "opted out", gone: "is dead", "other": "not in the segment"}
    for text, reason in reasons.items():
        assert reason in failed.press("Look up", text=text).one(id="left-out").text
    assert "No registered device" in failed.press("Look up", text="nobody").one(id="no-rows").text
    assert found.follow("Find them under People").one("h1").text == f"User {got[:11]}"


def test_a_time_is_shown_as_it_was_booked_beside_the_viewers(product, editor):
    day = f"{product.now().year + 1}-12-01"
    editor.get("/console").press("Set", zone="London")
    tokyo = product.book(send_at=f"{day}T09:00", time_zone="Asia/Tokyo")
    local = product.book({"all": True}, send_at=f"{day}T18:00", time_zone="Asia/Tokyo", delivery={"local_time": True})
    for id, words in ((tokyo, "09:00 in Asia/Tokyo"), (local, "18:00 on each device's clock")):
        assert shown(editor, id).one(id="as-booked").text.endswith(words)
        assert words in editor.get("/console").one(id=f"row-{id}").text
    assert "1 Dec" in (details := shown(editor, tokyo).one(id="details").text) and "00:00" in details
