"""Each way in which a push might reach many without approval."""

from random import Random

import pytest

from tests.support.approval import (
    APPROVED,
    KEYS,
    LIMIT,
    NEEDS_NONE,
    WAITING,
    approve,
    booked,
    by,
    resume,
    standing,
    with_approval,
)
from tests.support.audiences import register, upload
from tests.support.cms import POST, wanted
from tests.support.faults import once, writes_to
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, MINUTE, tokens, until
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule_body
from tests.support.seeds import seeds


def test_every_kind_of_audience_is_counted(product):
    register(product, *tokens(3), user_id="ann", tags=["many"])
    register(product, "ok-other", user_id="bob", tags=["few"])
    large = {"topic": "news"}, {"condition": "'a' in topics"}, {"all": True}, {"users": ["ann"]}
    large += {"segment": {"tags": ["many"]}}, {"audience": upload(product, tokens(3))}
    large += ({"users": ["ann", *map(str, range(150))]},)
    assert [standing(product, booked(product, to)) for to in large] == [WAITING] * len(large)
    for to in ({"users": ["bob", "nobody", "else"]}, {"segment": {"tags": ["few"]}}):
        assert standing(product, booked(product, to)) == NEEDS_NONE
    batch = [{"token": [it], "platform": 2, "message": "Hello"} for it in tokens(3)]
    by(product, "author", "POST", "/push", {"notifications": batch})
    (id,) = [it["id"] for it in product.items(f"{ALL}?origin=gaurun")]
    product.advance(MINUTE)
    assert (standing(product, f"{ALL}/{id}"), product.seen()) == (WAITING, {"ok-other": 2})
    assert approve(product, f"{ALL}/{id}").ok
    product.advance()
    assert len(product.seen()) == 4


def test_every_kind_of_change_needs_approval_again(product):
    path = f"{ALL}/{POST}"
    body = wanted("Approved", product.after(HOUR), to={"tokens": tokens(3)})
    by(product, "author", "PUT", path, body)
    changes = [
        ("PATCH", path, {"send_at": product.after(2 * HOUR)}),
        ("PUT", path, body | {"name": "Replaced"}),
        ("POST", f"{path}/amend", {"message": titled("Amended")}),
        ("POST", f"{path}/sync", {"version": 1, "booking": body}),
    ]
    for change in changes:
        assert approve(product, path).ok and standing(product, path) == APPROVED
        by(product, "author", *change)
        assert standing(product, path) == WAITING, change
    assert approve(product, path).ok
    by(product, "author", "POST", f"{path}/cancel")
    assert by(product, "author", "PUT", f"{path}?rebook=true", body)["paused_by"] == "approval"
    grown = booked(product, tokens(1), in_seconds=HOUR)
    assert by(product, "author", "PATCH", grown, {"to": {"tokens": tokens(3)}})["paused_by"] == "approval"
    product.advance(3 * HOUR)
    assert not product.seen()


def test_an_amendment_in_mid_send_stops_it_until_it_is_approved(product):
    path = booked(product, tokens(4), message=titled("Old"), delivery={"spread_seconds": 4 * HOUR})
    assert approve(product, path).ok
    product.advance(HOUR + MINUTE)
    by(product, "author", "POST", f"{path}/amend", {"message": titled("Rude")})
    by(product, "reviewer", "POST", f"{path}/reject")
    product.advance(HOUR)
    refused(resume(product, path), 409, "needs_approval")
    by(product, "author", "POST", f"{path}/amend", {"message": titled("New")})
    product.advance(MINUTE)
    assert titles(product) == ["Old"] * 2 and approve(product, path).ok
    product.advance(3 * HOUR)
    assert (sorted(titles(product)), product.ok("GET", path)["status"]) == (["New", "New", "Old", "Old"], "sent")


@pytest.mark.slow
def test_a_running_worker_sends_nobody_an_unapproved_text(start_product):
    product = with_approval(start_product(config={"api_keys": KEYS}, background=True))
    path = booked(product, tokens(300), message=titled("Old"), delivery={"max_per_second": 30})
    assert approve(product, path).ok
    until(lambda: product.fcm.requests)
    by(product, "author", "POST", f"{path}/amend", {"message": titled("New")})
    until(lambda: product.events("send.turn"))
    assert set(titles(product)) == {"Old"} and approve(product, path).ok
    product.finished(path.rpartition("/")[2])
    assert (set(titles(product)), product.seen()) == ({"Old", "New"}, dict.fromkeys(tokens(300), 1))


def test_a_follow_up_needs_its_own_approval(product):
    for to in (tokens(3), {"topic": "news"}):
        first = booked(product, to, in_seconds=HOUR)
        assert approve(product, first).ok
        id = by(product, "author", "POST", f"{first}/cancel")["id"]
        assert standing(product, booked(product, {"unsent_of": id})) == WAITING
    product.advance(2 * HOUR)
    assert not product.seen()


def test_an_audience_that_grows_is_stopped_as_it_starts_and_can_still_be_edited(product):
    register(product, *tokens(1), user_id="ann")
    paths = [booked(product, to, in_seconds=HOUR) for to in ({"all": True}, {"users": ["ann"]})]
    register(product, *tokens(3), user_id="ann")
    product.advance(HOUR + MINUTE)
    assert ([standing(product, it) for it in paths], product.seen()) == ([WAITING] * 2, {})
    refused(resume(product, paths[0]), 409, "needs_approval")
    by(product, "author", "PATCH", paths[0], {"message": titled("Edited")})
    assert approve(product, paths[0]).ok
    product.advance()
    assert titles(product) == ["Edited"] * 3


@pytest.mark.slow
def test_a_list_that_fools_the_sample_reaches_no_more_than_the_limit(product):
    """Only its first users are sampled, and its real ones come in later steps of planning."""
    register(product, *({"token": f"ok-{it}", "user_id": it} for it in "abcd"))
    nobody = [f"nobody-{n}" for n in range(6_000)]
    path = booked(product, {"users": [*nobody[:1_000], "a", *nobody[1_000:], "b", "c", "d"]})
    assert standing(product, path) == NEEDS_NONE
    product.advance(MINUTE)
    assert (standing(product, path), product.seen().keys() - {"ok-a"}) == (WAITING, set())
    refused(resume(product, path), 409, "needs_approval")
    assert approve(product, path).ok
    product.advance(MINUTE)
    assert (product.seen(), product.ok("GET", path)["status"]) == ({f"ok-{it}": 1 for it in "abcd"}, "sent")


@pytest.mark.stand_in
def test_an_edit_that_races_an_approval_is_not_approved(product):
    path = booked(product, tokens(3))
    edit = lambda: by(product, "author", "PATCH", path, {"message": titled("Unseen")}) and None  # noqa: E731
    once(product, lambda rpc, request: writes_to("reservations", rpc, request), edit)
    refused(approve(product, path), 412, "stale_revision")
    product.advance(MINUTE)
    assert (standing(product, path), product.seen()) == (WAITING, {})


def new_schedule(product, to, **fields):
    body = schedule_body("0 * * * *", to=to, message=titled("Hourly"), **fields)
    return "/v1/schedules/" + by(product, "author", "POST", "/v1/schedules", body)["id"]


def test_a_schedule_is_approved_once_and_again_after_each_edit(product):
    path = new_schedule(product, {"tokens": tokens(3)})
    product.advance(2 * HOUR)
    shown = product.ok("GET", path)
    assert (shown["status"], shown["next_runs"], standing(product, path)) == ("paused", [], WAITING)
    refused(resume(product, path), 409, "needs_approval")
    refused(approve(product, path, "author"), 403, "own_work")
    assert approve(product, path).json()["status"] == "active"
    product.advance(2 * HOUR)
    assert titles(product) == ["Hourly"] * 6
    assert {it["approval"]["by"] for it in product.items(ALL)} == {"reviewer"}

    by(product, "author", "POST", f"{path}/pause")
    assert resume(product, path).json()["status"] == "active"
    by(product, "author", "PATCH", path, {"message": titled("Changed")})
    assert by(product, "reviewer", "POST", f"{path}/reject", {"comment": "No"})["draft"]
    refused(resume(product, path), 409, "needs_approval")
    draft = new_schedule(product, {"topic": "news"}, paused=True)
    assert standing(product, draft) == ("person", None) and resume(product, draft).json()["paused_by"] == "approval"
    product.advance(2 * HOUR)
    assert titles(product) == ["Hourly"] * 6


def test_a_schedule_whose_audience_grows_holds_one_run_and_makes_no_more(product):
    register(product, *tokens(1))
    path = new_schedule(product, {"all": True})
    product.advance(HOUR)
    register(product, *tokens(3))
    product.advance(3 * HOUR)
    sent, held = (f"{ALL}/{it['id']}" for it in product.items(ALL))
    assert [standing(product, it) for it in (sent, held, path)] == [NEEDS_NONE, WAITING, WAITING]
    assert len(titles(product)) == 1
    refused(approve(product, held, "author"), 403, "own_work")
    assert approve(product, held).ok and approve(product, path).ok
    product.advance(HOUR)
    assert len(titles(product)) == 7


def test_many_users_own_pushes_from_a_trigger_need_no_approval(product):
    register(product, *({"token": f"ok-{it}", "user_id": it} for it in "abc"))
    by(product, "author", "PUT", "/v1/triggers/sold", {"on": "sold", "message": titled("Sold")})
    product.ok("POST", "/v1/events", {"events": [{"name": "sold", "user_id": it} for it in "abc"]})
    product.advance(MINUTE)
    assert titles(product) == ["Sold"] * 3


@pytest.mark.parametrize("seed", seeds(range(12), quick=1))
def test_in_any_history_only_a_text_that_a_second_person_approved_reaches_many(product, seed):
    random, path, keys = Random(seed), f"{ALL}/{POST}", ("author", "reviewer", "third")
    register(product, *tokens(LIMIT))
    writers, approved = {"0": "author"}, set()
    fields = {"to": {"all": True}, "delivery": {"spread_seconds": 5 * HOUR}}
    by(product, "author", "PUT", path, wanted("0", product.after(2 * HOUR), **fields))
    for step in map(str, range(1, 40)):
        key = random.choice(keys)
        match random.choice(
            ["edit", "amend", "draft", "approve", "approve", "reject", "pause", "resume", "grow", "wait"]
        ):
            case "edit" | "amend" | "draft" as verb:
                change = {"message": titled(step)} | ({"paused": True} if verb == "draft" else {})
                product.call(*(("POST", f"{path}/amend") if verb == "amend" else ("PATCH", path)), change, key=key)
                writers[step] = key
            case "approve":
                if (reply := approve(product, path, key)).ok:
                    title, approver = reply.json()["message"]["notification"]["title"], reply.json()["approval"]["by"]
                    assert writers[title] != approver
                    approved.add(title)
            case "grow":
                register(product, *tokens(8))
            case "wait":
                product.advance(HOUR)
            case verb:
                assert product.call("POST", f"{path}/{verb}", key=key).status_code in (200, 409)
    resume(product, path)
    if approve(product, path, "local").ok:
        approved.add(product.ok("GET", path)["message"]["notification"]["title"])
    resume(product, path)
    product.advance(DAY + 8 * HOUR)
    shown = product.ok("GET", path)
    assert shown["finished_at"] and set(product.seen().values()) <= {1}
    assert shown["counts"]["total"] <= LIMIT or set(titles(product)) <= approved
    assert shown["status"] == "sent" or shown["approval"]["state"] == "rejected"
