"""A draft that has no time, or no audience."""

from tests.support.approval import KEYS, WAITING, approve, booked, resume, standing, with_approval
from tests.support.problems import invalid_fields, refused
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.reservations import ALL, titled, titles
from tests.support.schedules import schedule

IDEA = {"send_at": "when_resumed", "to": {}, "message": MESSAGE, "paused": True}


def test_it_never_expires_and_goes_when_it_has_an_audience_and_is_resumed(product):
    path = f"{ALL}/idea"
    shown = product.without_chores().ok("PUT", path, IDEA)
    assert (shown["draft"], shown["lacks"], shown["counts"]["total"]) == (True, ["send_at", "to"], 0)
    product.advance(40 * DAY)
    refused(product.call("POST", f"{path}/resume"), 409, "no_audience")
    for name in ("Sent back", "And again"):
        assert product.ok("PUT", path, shown | {"name": name})["lacks"] == ["send_at", "to"]
    shown = product.ok("PATCH", path, {"to": {"tokens": tokens(1)}, "message": titled("Ready")})
    assert (shown["lacks"], shown["warnings"]) == (["send_at"], [])
    product.advance(40 * DAY)
    assert product.get("idea")["draft"] and product.verb("idea", "resume")["lacks"] == []
    product.advance()
    assert (titles(product), product.get("idea")["status"]) == (["Ready"], "sent")


def test_it_can_be_given_a_time_or_lose_its_audience_again(product):
    path = f"{ALL}/idea"
    product.ok("PUT", path, IDEA | {"to": {"tokens": tokens(1)}})
    assert product.ok("PATCH", path, {"to": {}})["lacks"] == ["send_at", "to"]
    assert product.ok("PATCH", path, {"send_at": product.after(HOUR), "to": {"tokens": tokens(2)}})["lacks"] == []
    product.verb("idea", "resume")
    product.advance(HOUR / 2)
    assert not product.seen()
    product.advance(HOUR)
    assert len(product.seen()) == 2


def test_one_whose_time_passed_while_it_had_no_audience_does_not_expire_on_getting_one(product):
    path = f"{ALL}/idea"
    product.without_chores().ok("PUT", path, IDEA | {"send_at": product.after(HOUR)})
    product.advance(3 * DAY)
    assert product.ok("PATCH", path, {"to": {"tokens": tokens(1)}})["lacks"] == ["send_at"]
    product.advance(3 * DAY)
    assert product.get("idea")["draft"]
    assert invalid_fields(product.call("PATCH", path, {"delivery": {"local_time": True}})) == ["send_at"]


def test_only_a_draft_may_leave_them_open(product):
    booking = f"{ALL}/{product.book(in_seconds=HOUR)}"
    for name, value in (("send_at", "when_resumed"), ("to", {})):
        assert invalid_fields(product.call("POST", ALL, product.body() | {name: value})) == [name]
        assert invalid_fields(product.call("PATCH", booking, {name: value})) == [name]
    product.ok("PUT", f"{ALL}/idea", IDEA)
    cancelled = product.verb("idea", "cancel")
    product.advance()
    assert product.get("idea")["finished_at"]
    for open_field in ({"send_at": "now"}, {"to": {"tokens": tokens(1)}}):
        assert invalid_fields(product.call("PUT", f"{ALL}/idea?rebook=true", cancelled | open_field))


def test_resuming_it_asks_for_approval_like_any_other(start_product):
    product = with_approval(start_product(config={"api_keys": KEYS}))
    path = booked(product, tokens(3), send_at="when_resumed", paused=True)
    product.advance(3 * DAY)
    assert resume(product, path).ok and standing(product, path) == WAITING and approve(product, path).ok
    product.advance()
    assert len(product.seen()) == 3


def test_a_copy_of_a_draft_schedule_is_a_draft_but_a_stale_one_pauses_nothing(product):
    path = schedule(product, to={"topic": "news"}, paused=True)
    draft = product.ok("GET", path)
    assert product.ok("POST", "/v1/schedules", draft)["draft"]
    product.ok("POST", f"{path}/resume")
    assert product.ok("PATCH", path, draft | {"name": "Renamed"})["status"] == "active"
