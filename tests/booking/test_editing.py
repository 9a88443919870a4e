"""PUT, PATCH, cancel, pause and resume."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clock import fast_forward, seconds, skip
from tests.support.faults import just_before
from tests.support.problems import invalid_fields, refused
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import ALL, titled, titles

ONE = f"{ALL}/post:42"


def put(product, title, in_seconds=HOUR, headers=None, **fields):
    return product.call("PUT", ONE, product.body(in_seconds=in_seconds, message=titled(title), **fields), headers)


@pytest.mark.parametrize("moved_to", [MINUTE, 2 * HOUR, 45 * DAY])
def test_an_edit_leaves_only_the_new_push_though_both_tasks_fire(product, moved_to):
    assert put(product, "Slae").status_code == 201
    edited = put(product, "Sale", moved_to)
    assert (edited.status_code, edited.headers["ETag"]) == (200, '"2"')
    assert edited.json()["status"] == ("pending" if moved_to > 29 * DAY else "enqueued")
    product.advance(2 * HOUR)  # The old task fires.
    fast_forward(product, moved_to)
    assert titles(product) == ["Sale"]
    assert 0 <= product.fcm.requests[0].at - seconds(edited.json()["send_at"]) < MINUTE


@pytest.mark.stand_in
def test_an_edit_that_lands_as_the_task_starts_wins(product):
    put(product, "Slae", None)
    with just_before(product, "Commit", lambda: product.ok("PATCH", ONE, {"message": titled("Sale")})):
        product.advance()
    assert titles(product) == ["Sale"]


def test_a_patch_merges_in_either_spelling_and_replaces_to_whole(product):
    message = {
        "notification": {"title": "Sale", "body": "Today"},
        "android": {"collapseKey": "a"},
        "data": {"a_b": "1"},
    }
    before = product.get(product.book(tokens(2), HOUR, message=message, name="Old", delivery={"max_retries": 1}))
    changes = {"notification": {"body": None}, "android": {"collapse_key": "b"}, "data": {"c": 2}}
    patch = {"message": changes, "name": None, "to": {"topic": "news"}, "delivery": {"priority": "high"}}
    after = product.ok("PATCH", f"{ALL}/{before['id']}", patch)
    assert after["message"] == titled("Sale") | {"android": {"collapseKey": "b"}, "data": {"a_b": "1", "c": "2"}}
    assert (after["to"], after["name"], after["send_at"]) == ({"topic": "news"}, None, before["send_at"])
    assert after["delivery"] == before["delivery"] | {"priority": "high"}
    product.advance(HOUR)
    assert product.seen() == {"news": 1}


def test_what_get_shows_can_be_put_back_with_its_list_kept(product):
    shown = put(product, "Slae", to=tokens(3)).json()
    assert product.ok("PUT", ONE, shown | {"message": titled("Sale")})["send_at"] == shown["send_at"]
    for count in (2, True, 3.0):
        assert invalid_fields(product.call("PUT", ONE, shown | {"to": {"tokens": count}})) == ["to.tokens"]
    product.advance(HOUR)
    assert (titles(product), sorted(product.seen())) == (["Sale"] * 3, tokens(3))


def test_a_new_zone_keeps_the_instant_or_with_local_time_the_wall_clock(product):
    day = product.after(5 * DAY)[:10]
    time = {"send_at": f"{day} 11:00", "time_zone": "Asia/Tokyo"}
    plain, local = product.book(**time), product.book({"all": True}, delivery={"local_time": True}, **time)
    assert product.ok("PATCH", f"{ALL}/{plain}", {"time_zone": "UTC"})["send_at"] == f"{day}T02:00:00Z"
    assert invalid_fields(product.call("PATCH", f"{ALL}/{local}", {"time_zone": None})) == ["time_zone"]
    assert product.ok("PATCH", f"{ALL}/{local}", {"time_zone": "UTC"})["send_at"] == f"{day}T11:00:00Z"


def test_if_match_lets_one_of_several_editors_through(product):
    refused(put(product, "A", headers={"If-Match": '"1"'}), 412, "stale_revision")
    put(product, "A")
    with ThreadPoolExecutor(4) as threads:
        replies = threads.map(lambda name: product.call("PATCH", ONE, {"name": name}, {"If-Match": '"1"'}), "abcd")
    assert sorted(reply.status_code for reply in replies) == [200, 412, 412, 412]
    refused(put(product, "B", headers={"If-Match": '"1"'}), 412, "stale_revision")
    for revision, tag in enumerate(("2", 'W/"3"', '"1", "4"', "*"), 3):
        assert put(product, tag, headers={"If-Match": tag}).json()["revision"] == revision


def test_patches_made_at_once_all_apply(product):
    put(product, "Sale")
    with ThreadPoolExecutor(5) as threads:
        list(threads.map(lambda key: product.ok("PATCH", ONE, {"message": {"data": {key: "1"}}}), "abcde"))
    assert product.get("post:42")["message"]["data"] == dict.fromkeys("abcde", "1")


def test_editing_ends_when_sending_starts(product):
    put(product, "Sale", None, to=["ok-1", "flaky-1"])
    for status in ("sending", "sent"):
        product.advance(0 if status == "sending" else MINUTE)
        assert product.get("post:42")["status"] == status
        refused(put(product, "Late"), 409, "already_started")
        refused(product.call("PATCH", ONE, {"name": "Late"}), 409, "already_started")
    assert titles(product) == ["Sale"] * 2


def test_an_edit_cannot_give_a_gaurun_batch_one_recipients_message(product):
    batch = [{"token": [name], "platform": 2, "message": f"For {name}"} for name in ("ann", "bob")]
    id = product.call("POST", "/push", {"notifications": batch}).headers["Pushahead-Reservations"]
    for method, body in (("PATCH", {"name": "Renamed"}), ("PUT", product.get(id))):
        refused(product.call(method, f"{ALL}/{id}", body), 409, "already_started")
    product.advance()
    assert [f"For {item['address']}" in str(item["message"]) for item in product.fcm.inbox()] == [True, True]


def test_one_cancelled_before_it_started_is_booked_again_only_with_if_match(product):
    body = product.body(in_seconds=HOUR, message=titled("Sale"))
    product.ok("PUT", ONE, body)
    product.verb("post:42", "cancel")
    assert product.ok("PUT", ONE, body)["status"] == "cancelled"
    refused(put(product, "Other"), 409, "cancelled")
    refused(product.call("PATCH", ONE, {"name": "Other"}, {"If-Match": '"1"'}), 409, "cancelled")
    refused(put(product, "Other", headers={"If-Match": '"7"'}), 412, "stale_revision")
    again = product.ok("PUT", ONE, body, {"If-Match": '"1"'})
    assert (again["status"], again["revision"], again["finished_at"]) == ("enqueued", 2, None)
    product.advance(2 * DAY)
    assert (titles(product), product.results("post:42")[0]["outcome"]) == (["Sale"], "accepted")


@pytest.mark.parametrize("in_seconds", [None, HOUR, 45 * DAY])
def test_a_cancel_skips_everyone_for_good(product, in_seconds):
    id = product.book(tokens(2), in_seconds)
    it = product.verb(id, "cancel")
    assert (it["status"], bool(it["finished_at"]), it["counts"]["skipped"]) == ("cancelled", True, 2)
    fast_forward(product, (in_seconds or 0) + HOUR)
    assert product.verb(id, "cancel") == it
    for verb in ("pause", "resume"):
        refused(product.call("POST", f"{ALL}/{id}/{verb}"), 409, "finished")
    assert ([result["reason"] for result in product.results(id)], product.seen()) == (["CANCELLED"] * 2, {})


def test_a_cancel_stops_retries_and_cannot_be_undone_by_a_put(product):
    put(product, "Sale", None, to=["ok-1", "flaky-1"])
    product.advance()
    product.verb("post:42", "cancel")
    product.advance(HOUR)
    assert (product.seen(), product.counts("post:42")) == ({"ok-1": 1, "flaky-1": 1}, {"accepted": 1, "failed": 1})
    assert [(it["reason"], it["attempts"]) for it in product.results("post:42")] == [(None, 1), ("UNAVAILABLE", 1)]
    refused(put(product, "Again", headers={"If-Match": "*"}), 409, "already_started")


def test_resume_restores_the_state_that_the_clock_implies(product):
    far, near, due = (product.book([name], ahead) for name, ahead in (("far", 45 * DAY), ("near", DAY), ("due", 60)))
    assert product.verb(near, "resume")["status"] == "enqueued"
    for id in (far, near, due):
        assert product.verb(id, "pause") == product.verb(id, "pause")
    product.advance(HOUR)
    # Its time has passed, which must not keep it from being corrected.
    assert product.ok("PATCH", f"{ALL}/{due}", {"message": titled("Fixed")})["status"] == "paused"
    product.advance(MINUTE)
    assert not product.seen()
    assert [product.verb(id, "resume")["status"] for id in (far, near, due)] == ["pending", "enqueued", "enqueued"]
    product.advance()
    assert (product.seen(), titles(product)) == ({"due": 1}, ["Fixed"])


def test_a_push_resumed_after_its_expiry_is_not_sent(product):
    id = product.book(in_seconds=MINUTE)
    product.verb(id, "pause")
    skip(product, 2 * DAY)
    product.verb(id, "resume")
    product.advance()
    assert (product.get(id)["status"], product.seen()) == ("expired", {})


def test_no_verb_applies_to_a_finished_reservation(product):
    ids = [product.book(["ok-1"]), product.book(["unregistered-1"])]
    product.advance()
    assert [product.get(id)["status"] for id in ids] == ["sent", "failed"]
    for id in ids:
        for verb in ("cancel", "pause", "resume"):
            refused(product.call("POST", f"{ALL}/{id}/{verb}"), 409, "finished")
