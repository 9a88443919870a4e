"""Nothing that was acknowledged is lost: the window, the sweep, repair and expiry."""

from functools import partial

import pytest

from pushahead.cloud import chores
from pushahead.cloud.records import FORMAT
from pushahead.cloud.writes import overwriting
from pushahead.local.faults import Fault
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget.leases import RateLease
from tests.support.clock import seconds, skip
from tests.support.faults import asks_for, deciding, failing, just_before, once
from tests.support.problems import refused
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import ALL
from tests.support.storage import corrupt
from tests.support.tasks import body_of


def assert_sent_once_on_time(product, booked, late=MINUTE):
    """`booked` gives each reservation's id by its one address."""
    assert product.seen() == dict.fromkeys(booked, 1)
    for arrival in product.fcm.requests:
        it = product.get(booked[arrival.address])
        assert it["status"] == "sent"
        assert 0 <= arrival.at - seconds(it["starts_at"]) < late


def copy_reservation(product, id, count):
    """Far quicker than booking each."""
    store = product.local.cloud.store
    original = store.get(Reservation, id)
    store.write_in_batches(overwriting(original.but(id=f"{id}-{n}", send_id=f"{id}-{n}")) for n in range(count))


def spent(product, act):
    before = product.ok("GET", "/_local/usage")
    act()
    return {name: total - before[name] for name, total in product.ok("GET", "/_local/usage").items()}


def test_pushes_on_both_sides_of_the_window_are_sent_on_time_with_no_task_beyond_it(product):
    leads = []

    def watch(rpc, request):
        if rpc == "CreateTask":
            leads.append(request.task.schedule_time.ToMicroseconds() / 1e6 - product.local.clock.seconds())

    aheads = (29 * DAY - 1, 29 * DAY + 1, 29 * DAY + MINUTE, 31 * DAY, 33 * DAY)
    with deciding(product, watch):
        booked = {f"ok-{ahead}": product.book([f"ok-{ahead}"], ahead) for ahead in aheads}
        statuses = [product.get(id)["status"] for id in booked.values()]
        assert (statuses[0], statuses[2:]) == ("enqueued", ["pending"] * 3)
        product.advance(3 * DAY + HOUR)
        assert [product.get(id)["status"] for id in booked.values()] == ["enqueued"] * 4 + ["pending"]
        skip(product, 24 * DAY)
        product.advance(7 * DAY)
    assert_sent_once_on_time(product, booked)
    assert len(leads) == len(aheads) and max(leads) <= 29 * DAY


def test_repair_promotes_a_day_ahead_when_the_sweep_is_dead(product):
    product.local.scheduler.enabled = False
    id = product.book(["ok-1"], 45 * DAY)
    for by, status in ((44 * DAY - HOUR, "pending"), (2 * HOUR, "enqueued")):
        product.advance(by)
        product.local.scheduler.run_repair()
        assert product.get(id)["status"] == status
    product.advance(DAY)
    assert_sent_once_on_time(product, {"ok-1": id})
    assert not product.events("repair.overdue")


def test_repair_sends_a_push_whose_task_vanished_and_logs_it_as_overdue(product):
    id = product.book(["ok-1"], HOUR)
    assert product.ok("DELETE", "/_local/tasks") == {"items": []}
    product.advance(HOUR + 5 * MINUTE)
    assert_sent_once_on_time(product, {"ok-1": id}, late=6 * MINUTE)
    [line] = product.events("repair.overdue")
    assert (line["severity"], line["id"]) == ("WARNING", id) and line["late_seconds"] >= 5 * MINUTE


@pytest.mark.stand_in
def test_repair_reads_no_rate_leases_for_a_push_that_has_not_started(product):
    product.book(in_seconds=MINUTE)
    product.local.tasks.lose_all()
    skip(product, 5 * MINUTE)
    read_leases = once(product, partial(asks_for, "seats"), lambda: None)
    product.local.scheduler.run_repair()
    assert product.events("repair.overdue") and not read_leases()


def test_a_send_that_a_worker_is_carrying_on_gets_a_new_task_but_raises_no_alert(product):
    product.local.scheduler.enabled, cloud = False, product.local.cloud
    id = product.book(["unavailable-1"])
    product.advance(1)
    product.local.tasks.lose_all()
    skip(product, 5 * MINUTE)
    cloud.store.commit(
        overwriting(RateLease.numbered("fcm", 7).but(reservation=id, renewed_at=cloud.clock.seconds() + MINUTE))
    )
    product.local.scheduler.run_repair()
    assert product.events("repair.finished")[-1]["reservations"] == 1
    assert not product.events("repair.overdue")


@pytest.mark.parametrize("fault", [Fault.BEFORE, Fault.AFTER])
def test_a_booking_outlives_a_failed_enqueue_without_the_sweep(product, impatient, fault):
    product.local.scheduler.enabled = False
    with failing(product, "CreateTask", fault=fault):
        reply = product.call("POST", ALL, product.body(["ok-1"], 10 * MINUTE))
    assert (reply.status_code, reply.json()["status"]) == (201, "pending")
    product.local.scheduler.run_repair()
    product.advance(HOUR)
    assert_sent_once_on_time(product, {"ok-1": reply.json()["id"]})
    assert product.events("alarm.failed")


def test_an_early_task_sends_nothing_and_repeats_leave_one_task(product):
    id = product.book(["ok-1"], HOUR)
    [task] = product.local.tasks.waiting()
    assert [product.local.dispatcher.deliver(task) for _ in range(3)] == [204] * 3
    assert (product.seen(), len(product.local.tasks.waiting())) == ({}, 1)
    product.advance(HOUR)
    assert product.local.dispatcher.deliver(task) == 204
    assert_sent_once_on_time(product, {"ok-1": id})
    assert body_of(task).keys() == {"v", "kind", "id", "lane", "task"} and body_of(task)["v"] == 1


@pytest.mark.parametrize("lifetime", [HOUR, pytest.param(35 * DAY, marks=pytest.mark.slow)])
def test_a_pause_does_not_stop_the_expiry_clock(product, lifetime):
    id = product.book(in_seconds=MINUTE, delivery={"expires_after_seconds": lifetime})
    product.verb(id, "pause")
    product.advance(lifetime - 5 * MINUTE)
    assert product.get(id)["status"] == "paused"
    product.advance(10 * MINUTE)
    assert (product.get(id)["status"], product.seen()) == ("expired", {})


@pytest.mark.parametrize("rpc", ["CreateTask", pytest.param("Commit", marks=pytest.mark.stand_in)])
def test_a_cancel_that_races_the_sweep_wins(product, rpc):
    id = product.book(in_seconds=30 * DAY)
    skip(product, 2 * DAY)
    with just_before(product, rpc, lambda: product.verb(id, "cancel")):
        assert product.local.scheduler.run_sweep() == 200
    assert product.local.tasks.waiting()
    skip(product, 28 * DAY)
    product.advance(HOUR)
    assert (product.get(id)["status"], product.seen()) == ("cancelled", {})


def test_an_edit_that_races_the_sweep_keeps_its_own_time(product):
    id = product.book(["ok-1"], 30 * DAY)
    skip(product, 2 * DAY)
    with just_before(product, "CreateTask", lambda: product.ok("PATCH", f"{ALL}/{id}", {"send_at": product.after(60)})):
        product.local.scheduler.run_sweep()
    product.advance(HOUR)
    assert_sent_once_on_time(product, {"ok-1": id})


@pytest.mark.parametrize(("chore", "by"), [("sweep", 2 * DAY), ("repair", 29 * DAY + HOUR)])
def test_a_chore_pages_past_bad_documents_and_continues_itself_by_task(product, monkeypatch, chore, by):
    monkeypatch.setattr(chores, "ITEMS_A_PAGE", 10)
    product.local.scheduler.enabled = False
    corrupt(product, product.book(in_seconds=30 * DAY))
    corrupt(product, product.book(in_seconds=30 * DAY), v=FORMAT + 1)
    copy_reservation(product, product.book(in_seconds=30 * DAY), 11)
    skip(product, by)
    with just_before(product, "CreateTask", lambda: skip(product, MINUTE)):
        assert getattr(product.local.scheduler, f"run_{chore}")() == 200
    assert [it["id"] for it in map(body_of, product.local.tasks.waiting()) if it["kind"] == "chores"] == [chore]
    assert not product.events(f"{chore}.finished")
    product.advance()
    ids = [body_of(task)["id"] for task in product.local.tasks.waiting()]
    assert len(ids) == len(set(ids)) == 12
    assert (len(product.events("chore.item_failed")), len(product.events(f"{chore}.finished"))) == (2, 1)


@pytest.mark.stand_in
def test_with_firestore_down_callers_get_503_and_tasks_are_tried_again(product, impatient):
    id, key = product.book(["ok-1"]), {"Idempotency-Key": "k"}
    [task], body = product.local.tasks.waiting(), product.body(in_seconds=HOUR)
    with failing(product, "Commit", "BatchGetDocuments", "RunQuery"):
        for request in (("POST", ALL, body, key), ("GET", ALL), ("GET", f"{ALL}/{id}"), ("POST", f"{ALL}/{id}/cancel")):
            reply = product.call(*request)
            refused(reply, 503, "unavailable")
            assert int(reply.headers["Retry-After"]) > 0
        assert (product.local.dispatcher.deliver(task), product.local.scheduler.run_sweep()) == (500, 500)
        assert product.call("GET", "/health").ok
    with failing(product, "Commit", fault=Fault.AFTER):
        refused(product.call("POST", ALL, body, key), 503, "unavailable")
    assert product.ok("POST", ALL, body, key)["status"] == "enqueued"
    product.advance(MINUTE)
    assert (product.seen(), len(product.items(ALL))) == ({"ok-1": 1}, 2)


@pytest.mark.stand_in
def test_a_write_whose_reply_is_lost_is_made_once(product):
    def losing_one_reply():
        faults = [Fault.AFTER]
        return deciding(product, lambda rpc, _: faults.pop() if rpc == "Commit" and faults else None)

    with losing_one_reply():
        id = product.book(in_seconds=HOUR)
    with losing_one_reply():
        assert product.ok("PATCH", f"{ALL}/{id}", {"name": "Edited"}, {"If-Match": '"1"'})["revision"] == 2
    assert [it["id"] for it in product.items(ALL)] == [id]


@pytest.mark.stand_in
def test_one_recipient_costs_at_most_ten_reads_ten_writes_and_a_task(product):
    product.local.scheduler.enabled = False
    cost = spent(product, lambda: (product.book(in_seconds=HOUR), product.advance(2 * HOUR)))
    assert len(product.fcm.inbox()) == 1
    assert cost["reads"] <= 10 and cost["writes"] <= 10 and cost["tasks"] == 1, cost


@pytest.mark.stand_in
@pytest.mark.slow
def test_sweep_and_repair_read_only_what_is_due_among_ten_thousand(product):
    copy_reservation(product, product.book(in_seconds=300 * DAY), 10_000)
    copy_reservation(product, product.book(in_seconds=30 * DAY), 19)
    skip(product, 2 * DAY)
    sweep, repair = (
        spent(product, product.local.scheduler.run_sweep),
        spent(product, product.local.scheduler.run_repair),
    )
    assert sweep["tasks"] == 20 and sweep["reads"] <= 20 + 10, sweep  # A query that finds nothing costs a read.
    assert repair["tasks"] == 0 and repair["reads"] <= 7, repair
