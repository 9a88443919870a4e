"""Approving and rejecting a push."""

from pushahead.approval.looks import changes_for
from pushahead.project.callers import Caller
from pushahead.reservations.reservation import Reservation
from tests.support.approval import APPROVED, LIMIT, NEEDS_NONE, WAITING, approve, booked, by, resume, standing
from tests.support.audiences import register
from tests.support.cms import POST, put_hook, save, wanted
from tests.support.problems import invalid_fields, refused, warning_codes
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule_body
from tests.support.storage import holding


def test_a_push_over_the_limit_waits_until_someone_else_approves_the_revision_that_they_saw(product):
    small, large = booked(product, tokens(LIMIT, start=10)), booked(product, tokens(LIMIT + 1))
    product.advance(MINUTE)
    assert (standing(product, small), standing(product, large), len(product.seen())) == (NEEDS_NONE, WAITING, LIMIT)
    shown = product.ok("GET", large)
    assert (shown["status"], shown["draft"], shown["approval"]["head_count"]) == ("paused", False, 3)
    assert [it["id"] for it in product.items(f"{ALL}?paused_by=approval")] == [shown["id"]]

    for key in ("author", "local"):
        refused(resume(product, large, key), 409, "needs_approval")
    refused(approve(product, large, "author"), 403, "own_work")
    for unseen in ({}, {"If-Match": "*"}, {"If-Match": '"1", "2"'}, {"If-Match": '""'}):
        refused(product.call("POST", f"{large}/approve", headers=unseen, key="reviewer"), 428, "revision_required")
    refused(
        product.call("POST", f"{large}/approve", headers={"If-Match": '"2"'}, key="reviewer"), 412, "stale_revision"
    )
    refused(approve(product, small), 409, "finished")
    product.advance(MINUTE)
    assert len(product.seen()) == LIMIT

    approval = approve(product, large).json()["approval"]
    assert (approval["state"], approval["by"]) == ("approved", "reviewer")
    product.advance()
    assert approve(product, large, "third").json()["approval"] == approval  # A repeat changes nothing.
    assert product.seen() == dict.fromkeys(tokens(3) + tokens(LIMIT, start=10), 1)
    history = [(it["action"], it["by"]) for it in product.items(f"/v1/history?reservation_id={shown['id']}")]
    assert history == [("approved", "reviewer"), ("approval_requested", "author")]


def test_whoever_changed_it_since_its_last_approval_cannot_approve_it(product):
    path = booked(product, tokens(3), in_seconds=HOUR)
    product.ok("PATCH", path, {"message": titled("By an admin")})
    assert [approve(product, path, key).status_code for key in ("author", "local", "reviewer")] == [403, 403, 200]
    by(product, "reviewer", "PATCH", path, {"message": titled("By the reviewer")})
    assert (standing(product, path), product.ok("GET", path)["approval"]["authors"]) == (WAITING, ["reviewer"])
    assert [approve(product, path, key).status_code for key in ("reviewer", "author")] == [403, 200]
    product.advance(HOUR)
    assert titles(product) == ["By the reviewer"] * 3


def test_a_rejected_push_is_a_draft_until_it_is_changed_and_approved(product):
    path = booked(product, tokens(3))
    shown = by(product, "reviewer", "POST", f"{path}/reject", {"comment": " The price is wrong. "})
    assert (shown["draft"], shown["paused_by"], shown["approval"]["comment"]) == (True, "person", "The price is wrong.")
    assert shown["status_reason"] == "Rejected by reviewer: The price is wrong."
    assert by(product, "reviewer", "POST", f"{path}/reject", {"comment": "The price is wrong."}) == shown
    refused(resume(product, path), 409, "needs_approval")
    refused(approve(product, path, "third"), 409, "not_waiting")
    assert by(product, "author", "PATCH", path, {"message": titled("Nearly"), "paused": True})["draft"]
    product.advance(MINUTE)
    assert (titles(product), resume(product, path).json()["paused_by"]) == ([], "approval")
    by(product, "reviewer", "POST", f"{path}/reject")
    assert by(product, "author", "PATCH", path, {"message": titled("Right")})["paused_by"] == "approval"
    assert approve(product, path).ok
    product.advance()
    assert titles(product) == ["Right"] * 3


def test_shrinking_frees_a_push_that_waits_but_leaves_a_rejected_one_a_draft(product):
    waiting, rejected = booked(product, tokens(3)), booked(product, tokens(3))
    by(product, "reviewer", "POST", f"{rejected}/reject")
    by(product, "author", "PATCH", waiting, {"to": {"tokens": ["ok-freed"]}})
    by(product, "author", "PATCH", rejected, {"to": {"tokens": ["ok-rejected"]}})
    product.advance(MINUTE)
    assert product.seen() == {"ok-freed": 1}
    assert resume(product, rejected).json()["approval"] is None
    product.advance()
    assert product.seen() == {"ok-freed": 1, "ok-rejected": 1}


def test_a_draft_a_pause_and_a_wait_for_approval_are_lifted_separately(product):
    path = booked(product, tokens(3), paused=True)
    assert standing(product, path) == ("person", None)
    refused(approve(product, path), 409, "not_waiting")
    assert resume(product, path).ok and standing(product, path) == WAITING
    by(product, "third", "POST", f"{path}/pause")
    assert approve(product, path, "third").ok and standing(product, path) == ("person", "approved")
    product.advance(MINUTE)
    assert not product.seen()
    assert resume(product, path).ok
    product.advance()
    assert len(product.seen()) == 3


def test_one_that_is_never_approved_expires_and_says_why(product):
    forgotten, cancelled = booked(product, tokens(3)), booked(product, {"topic": "news"})
    assert by(product, "author", "POST", f"{cancelled}/cancel")["status"] == "cancelled"
    product.advance(DAY + MINUTE)
    shown = product.ok("GET", forgotten)
    assert (shown["status"], shown["counts"]["skipped"], product.seen()) == ("expired", 3, {})
    assert "a second person must approve it" in shown["status_reason"]
    for path in (forgotten, cancelled):
        refused(approve(product, path), 409, "finished")


def test_keys_and_hooks_that_are_excepted_need_none_until_a_person_changes_their_push(product):
    assert (
        warning_codes(product.settings(approval={"except": ["CMS ", "hook:news", "cmss"]}))[-1] == "unknown_exception"
    )
    assert product.ok("GET", "/v1/settings")["approval"] == {"over": LIMIT, "except": ["CMS", "hook:news", "cmss"]}
    path = booked(product, tokens(3), "cms", in_seconds=HOUR)
    by(
        product,
        "cms",
        "POST",
        f"{ALL}/{POST}/sync",
        {"version": 1, "booking": wanted("News", "now", to={"topic": "a"})},
    )
    hooked = {}
    for name in ("news", "shop"):
        put_hook(product, name=name)
        answer = save(product, 1, product.after(HOUR), name=name)
        hooked[name] = f"{ALL}/{answer['reservation_id']}"
        (call,) = product.items(f"/v1/hooks/{name}/deliveries")
        assert ("once it is approved" in call["detail"]) == (name == "shop")
    assert [standing(product, it) for it in (path, f"{ALL}/{POST}", hooked["news"])] == [NEEDS_NONE] * 3
    assert standing(product, hooked["shop"]) == WAITING
    by(product, "author", "PATCH", path, {"message": titled("Mine")})
    by(product, "cms", "PATCH", path, {"name": "Saved again"})
    assert standing(product, path) == WAITING


def test_a_new_rule_reaches_what_is_booked_and_dropping_it_releases_nothing_by_itself(product):
    product.settings(approval=None)
    path, draft = booked(product, tokens(3), in_seconds=HOUR), booked(product, tokens(3), paused=True)
    schedule = "/v1/schedules/" + by(product, "author", "POST", "/v1/schedules", schedule_body(to={"topic": "a"}))["id"]
    product.settings(approval={"over": LIMIT})
    product.advance(MINUTE)
    assert [standing(product, it) for it in (path, schedule, draft)] == [WAITING, WAITING, ("person", None)]
    product.settings(approval=None)
    product.advance(HOUR)
    assert (standing(product, path), product.seen()) == (WAITING, {})
    assert resume(product, path).ok and resume(product, schedule).json()["status"] == "active"
    product.advance()
    assert len(product.seen()) == 3
    for wrong in ({"except": ["cms"]}, {"over": -1}, {"over": 1, "except": [""]}, {"over": 1, "exempt": []}):
        assert invalid_fields(product.call("PATCH", "/v1/settings", {"approval": wrong}))[0].startswith("approval.")


def test_an_erasure_keeps_an_approval_and_takes_a_comment_about_the_person(product):
    register(product, *({"token": f"ok-{it}", "user_id": it} for it in "abcd"))
    register(product, *tokens(3), user_id="several")
    approved, rejected = (
        booked(product, {"users": list("abcd")}, in_seconds=HOUR),
        booked(product, {"users": ["several"]}),
    )
    assert approve(product, approved).ok
    by(product, "reviewer", "POST", f"{rejected}/reject", {"comment": "Their diagnosis is private"})
    for user in ("a", "several"):
        product.ok("DELETE", f"/v1/users/{user}")
    product.advance(HOUR)
    assert (standing(product, approved), product.seen()) == (APPROVED, {"ok-b": 1, "ok-c": 1, "ok-d": 1})
    assert not holding(product, "diagnosis")


def test_an_editor_sees_a_count_of_users_and_can_keep_them(product):
    path = booked(product, {"users": ["ann", "bob"]}, "third", in_seconds=HOUR)
    shown = by(product, "author", "GET", path)
    assert shown["to"] == by(product, "author", "GET", ALL)["items"][0]["to"] == {"users": 2}
    assert by(product, "author", "PUT", path, shown | {"name": "Renamed"})["to"] == {"users": 2}
    assert product.ok("GET", path)["to"] == {"users": ["ann", "bob"]}


def test_an_approver_is_told_what_changed_since_they_last_looked(product):
    path, cloud = booked(product, tokens(3), in_seconds=HOUR, message=titled("One")), product.local.cloud

    def look(name):
        changes = changes_for(Caller(name=name), cloud.store.require(Reservation, path.rpartition("/")[2]), cloud)
        return changes and (changes.since, {name: (it.before, it.after) for name, it in changes.differences.items()})

    assert look("reviewer") is None
    by(product, "author", "PATCH", path, {"message": titled("Two"), "name": "For a moment"})
    by(product, "author", "PATCH", path, {"message": titled("Three"), "name": None})
    assert look("reviewer") == look("reviewer") == ("look", {"message": (titled("One"), titled("Three"))})
    assert look("third") is None and approve(product, path).ok
    by(product, "author", "PATCH", path, {"to": {"tokens": tokens(3, start=3)}})
    assert look("third") == ("approval", {"to": ({"tokens": 3}, {"tokens": 3})})
