"""An erasure must reach the copies that are made around it, and must not stop what is new or is for others."""

from functools import partial

import pytest

from pushahead.local.faults import Fault
from pushahead.people.erasure import daily_pass
from tests.support.erasure import (
    ANN,
    BOBS,
    GREETING,
    PHONE,
    PRIVATE,
    erase,
    erase_and_die,
    register_ann,
    traces,
    upload_with_names,
)
from tests.support.faults import asks_for, deciding, once, writes_to
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.reservations import ALL
from tests.support.schedules import schedule
from tests.support.storage import erasures_left


@pytest.mark.stand_in
def test_a_schedule_that_has_just_been_given_to_others_is_not_deleted(product):
    path = schedule(product, to={"users": [ANN]})

    def give_away():
        product.ok("PATCH", path, {"to": {"users": ["bob"]}})

    happened = once(product, partial(asks_for, "history"), give_away)
    erase(product)
    assert (happened(), product.ok("GET", path)["to"]) == (True, {"users": ["bob"]})


@pytest.mark.stand_in
def test_a_push_that_has_just_been_booked_again_for_others_is_not_cancelled(product):
    path = f"{ALL}/reminder"
    product.ok("PUT", path, product.body({"users": [ANN]}, HOUR))

    def rebook():
        product.ok("PUT", f"{path}?undo_cancel=true", product.body({"users": ["bob"]}, HOUR), {"If-Match": "1"})

    def looks_for_follow_ups(rpc, request):
        return asks_for("reservations", rpc, request) and '"follows"' in str(request)

    happened = once(product, looks_for_follow_ups, rebook)
    erase(product)
    product.advance(DAY)
    assert (happened(), product.seen(), product.ok("GET", path)["message"]) == (True, {BOBS: 1}, MESSAGE)


def test_a_schedule_that_could_no_longer_be_booked_does_not_block_an_erasure(product):
    path = schedule(product, to={"users": [ANN, "bob"]}, delivery={"quiet_hours": {"from": "18:01", "to": "18:00"}})
    product.settings(avoid_peaks=True)
    assert product.call("PATCH", path, {"name": "Digest"}).status_code == 422
    erase(product)
    product.settings(avoid_peaks=False)
    product.advance(DAY + HOUR)
    assert (product.ok("GET", path)["to"], set(product.seen())) == ({"users": ["bob"]}, {BOBS})


@pytest.mark.stand_in
def test_a_chunk_that_planning_never_published_is_found(product):
    id = product.book({"all": True}, HOUR, **GREETING)

    def edit():  # The planner's commit then fails, and it starts again.
        product.ok("PATCH", f"{ALL}/{id}", {"name": "Sale"})

    happened = once(product, partial(writes_to, "shards"), edit)
    product.advance(HOUR)
    assert happened() and product.counts(id) == {"accepted": 2}
    erase(product)
    product.advance(2 * DAY)
    assert not traces(product)


def test_sends_that_start_before_the_sweep_lose_their_copies(product):
    uploaded, cancelled = upload_with_names(product), product.book([PHONE, BOBS], HOUR)
    product.verb(cancelled, "cancel")
    listed = product.book([PHONE, BOBS], 60, trial={"percent": 50, "wait_seconds": 60})
    erase_and_die(product)
    ids = [listed, product.book(uploaded, **GREETING), product.book({"unsent_of": cancelled})]
    product.advance(2 * DAY)
    assert (traces(product), [product.counts(id)["accepted"] for id in ids]) == (set(), [1, 1, 1])


@pytest.mark.stand_in
def test_a_planner_that_read_a_chunk_just_before_it_was_rewritten_is_caught_up_with(product):
    uploaded = upload_with_names(product)
    erase_and_die(product)
    product.book(uploaded, 60, **GREETING)
    happened = once(product, partial(writes_to, "chunks"), lambda: daily_pass.run(product.local.cloud))
    product.advance(60)
    assert happened() and traces(product)
    product.advance(DAY)
    assert not traces(product)


@pytest.mark.parametrize("edit", [{"name": "Later"}, {"to": {"users": ["bob"]}, "message": MESSAGE, "name": None}])
def test_a_push_that_is_edited_before_the_sweep_still_loses_them(product, edit):
    id = product.book({"users": [ANN]}, 5 * DAY, **PRIVATE)
    erase_and_die(product)
    product.ok("PATCH", f"{ALL}/{id}", edit | {"send_at": product.after(6 * DAY)})
    product.advance(2 * DAY)
    assert (traces(product), product.get(id)["status"]) == (set(), "enqueued" if "to" in edit else "cancelled")


@pytest.mark.slow
def test_someone_who_comes_back_keeps_their_new_pushes(product):
    old = product.book({"all": True})
    product.advance()
    erase_and_die(product)
    early = product.book({"users": [ANN]}, 3 * DAY, **PRIVATE)  # Booked even before they are back.
    register_ann(product)
    lists = [PHONE], {"users": [ANN]}, [PHONE, *tokens(110)], upload_with_names(product)
    new = [product.book({"all": True}, **GREETING), product.book({"users": [ANN]}, **PRIVATE)]
    new += [early, *(product.book(to, 3 * DAY) for to in lists)]
    product.ok("PATCH", f"{ALL}/{early}", {"name": "Results"})
    rare = schedule(product, "0 0 29 2 *", to={"users": [ANN]})
    product.advance(3 * DAY + HOUR)

    assert (erasures_left(product), product.seen()[PHONE]) == (0, 1 + len(new))
    assert [len(product.results(id, f"address={PHONE}")) for id in (old, *new)] == [0] + [1] * len(new)
    assert product.items(f"/v1/history?reservation_id={early}")[0]["changes"]["name"]["after"] == "Results"
    assert product.ok("GET", rare)["to"] == {"users": [ANN]}


@pytest.mark.stand_in
def test_the_sweep_does_what_an_outage_kept_the_request_from_doing(product):
    id = product.book([PHONE], 5 * DAY, **PRIVATE)
    with deciding(product, lambda *call: Fault.BEFORE if asks_for("schedules", *call) else None):
        assert erase(product) == {"deleted": 1}
    assert product.get(id)["status"] == "enqueued"
    product.advance(DAY)
    assert (product.get(id)["status"], traces(product)) == ("cancelled", set())
