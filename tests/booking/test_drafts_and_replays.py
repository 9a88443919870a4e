"""Drafts, booking again, and what a repeated PUT undoes."""

from tests.support.problems import refused, warning_codes
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule_body
from tests.web.console.visitor import KEYS, Visitor

ONE = f"{ALL}/post-42"


def test_a_draft_sends_nothing_until_it_is_resumed(product):
    assert product.ok("PUT", ONE, product.body(paused=True))["status"] == "paused"
    product.advance(MINUTE)
    edited = product.ok("PATCH", ONE, {"paused": False, "message": titled("Ready")})
    product.advance(MINUTE)
    assert (edited["status"], warning_codes(edited), product.seen()) == ("paused", ["still_paused"], {})
    product.verb("post-42", "resume")
    product.advance()
    assert titles(product) == ["Ready"]


def test_a_status_that_asks_not_to_send_is_heeded_unless_it_is_only_sent_back(product):
    shown = product.ok("PUT", ONE, product.body(in_seconds=HOUR, status="Paused"))
    assert (shown["status"], warning_codes(shown)) == ("paused", [])
    product.ok("POST", f"{ONE}/resume")
    assert product.ok("PUT", ONE, shown | {"name": "Put back"})["status"] == "enqueued"
    assert product.call("PATCH", ONE, {"status": "cancelled"}).json()["errors"][0]["field"] == "status"
    assert product.ok("PUT", ONE, product.ok("GET", ONE) | {"status": "paused"})["status"] == "paused"
    assert product.ok("POST", "/v1/schedules", schedule_body(status="paused", paused=None))["status"] == "paused"
    product.advance(2 * DAY)
    assert not product.seen()


def test_a_draft_schedule_makes_no_run_until_it_is_resumed(product):
    draft = product.ok("POST", "/v1/schedules", schedule_body(paused=True))
    product.advance(DAY)
    assert (draft["status"], product.seen()) == ("paused", {})
    product.advance_to(product.ok("POST", f"/v1/schedules/{draft['id']}/resume")["next_runs"][0])
    product.advance(MINUTE)
    assert product.seen() == {"ok-1": 1}


def test_rebook_revives_only_a_push_that_never_started(product):
    body = product.body(["ok-1", "flaky-1"], MINUTE)
    product.ok("PUT", ONE, body)
    product.verb("post-42", "cancel")
    assert warning_codes(product.ok("PUT", ONE, body)) == ["stays_cancelled"]
    for _ in range(2):
        again = product.ok("PUT", f"{ONE}?rebook=true", body)
        assert (again["status"], again["revision"], warning_codes(again)) == ("enqueued", 2, [])
    product.advance(MINUTE)
    product.verb("post-42", "cancel")
    assert warning_codes(product.ok("PUT", f"{ONE}?rebook=true", body)) == ["stays_cancelled"]
    refused(product.call("PUT", f"{ONE}?rebook=true", body | {"name": "New"}), 409, "already_started")
    product.advance(HOUR)
    assert product.seen()["ok-1"] == 1


def test_the_same_put_undoes_a_patch_only_with_the_current_if_match(product):
    body = product.body(in_seconds=MINUTE, message=titled("Put"))
    product.ok("PUT", ONE, body)
    product.ok("PATCH", ONE, {"message": titled("Patched")})
    for headers in (None, {"If-Match": '"1"'}):
        assert product.ok("PUT", ONE, body, headers)["message"] == titled("Patched")
    for tag in "23":
        undone = product.ok("PUT", ONE, body, {"If-Match": tag})
        assert (undone["message"], undone["revision"]) == (titled("Put"), 3)
    product.ok("PATCH", ONE, {"message": titled("Last")})
    product.advance(2 * MINUTE)
    assert (warning_codes(product.ok("PUT", ONE, body, {"If-Match": "4"})), titles(product)) == (
        ["edit_kept"],
        ["Last"],
    )


def test_a_pause_in_the_console_outlasts_a_programs_cancel_and_rebook(product):
    body, path = product.body(in_seconds=HOUR), "/v1/reservations/post-1"
    product.ok("PUT", path, body)
    page = Visitor(product.url, "local").get("/console/reservations/post-1")
    page.press("Pause")
    assert product.get("post-1")["status"] == "paused"
    product.verb("post-1", "cancel")
    assert product.ok("PUT", path + "?rebook=true", body)["status"] == "paused"


def test_another_callers_cancel_is_no_repeat_of_ones_own(start_product):
    product = start_product("keys", config={"api_keys": KEYS})
    body, path, key = product.body(in_seconds=HOUR), "/v1/reservations/post-1", {"Idempotency-Key": "post-1"}
    product.ok("PUT", path, body)
    product.ok("POST", f"{path}/cancel", None, key)
    product.ok("PUT", f"{path}?rebook=true", body)
    assert product.call("POST", f"{path}/cancel", None, key, key="write-key").json()["status"] == "cancelled"


def test_a_copy_of_a_draft_is_not_sent(product):
    shown = product.ok("PUT", f"{ALL}/sale", product.body({"topic": "news"}, MINUTE, paused=True))
    assert shown["draft"]
    product.call("POST", ALL, shown)
    product.advance(HOUR)
    assert not product.seen()


def test_a_patch_that_asks_for_a_draft_makes_one(product):
    id = product.book(in_seconds=MINUTE)
    assert product.ok("PATCH", f"{ALL}/{id}", {"draft": True, "revision": 1})["draft"]


def test_booking_again_as_a_draft_is_not_sent(product):
    id = product.book(in_seconds=MINUTE)
    shown = product.verb(id, "cancel")
    product.call("PUT", f"{ALL}/{id}?rebook=true", shown | {"draft": True})
    product.advance(HOUR)
    assert not product.seen()


def test_a_key_that_is_used_again_for_a_draft_is_refused(product):
    body, key = product.body(in_seconds=MINUTE), {"Idempotency-Key": "one"}
    product.ok("POST", ALL, body, key)
    assert product.call("POST", ALL, body | {"draft": True}, key).status_code == 409


def test_a_push_whose_id_is_its_topic_can_be_booked_again(product):
    body = product.body({"topic": "news"}, MINUTE)
    product.ok("PUT", f"{ALL}/news", body)
    product.verb("news", "cancel")
    assert product.ok("PUT", f"{ALL}/news?rebook=true", body)["status"] == "enqueued"


def test_a_stale_copy_of_a_draft_does_not_pause_it_again(product):
    shown = product.ok("PUT", f"{ALL}/sale", product.body({"topic": "news"}, HOUR, paused=True))
    assert not product.verb("sale", "resume")["draft"]
    assert product.ok("PUT", f"{ALL}/sale", shown | {"name": "Sale"})["status"] == "enqueued"
