"""What becomes of pushes and schedules after a restore."""

from itertools import count

import pytest

from pushahead.local.faults import Fault
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.operations.restoring import check
from tests.support.backups import DEFAULT, back_up, delete_database
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE, tokens

pytestmark = pytest.mark.stand_in


def checked(product):
    product.local.scheduler.run_repair()
    product.advance(1)
    review = product.ok("GET", "/v1/settings")["restore"]
    assert review["checked_at"]
    return review


def to_review(product):
    return {it["id"]: it["status_reason"] for it in product.items("/v1/reservations?paused_by=restore")}


def hourly(product, to):
    body = {"cron": f"{(product.now().minute + 30) % 60} * * * *", "time_zone": "UTC"}
    return product.ok("POST", "/v1/schedules", body | {"to": {"tokens": to}, "message": MESSAGE})["id"]


@pytest.mark.slow
def test_without_the_old_database_all_that_is_overdue_waits_for_a_person(product, switch_to):
    a, b, c, d, e, f = tokens(6)
    sent, during_stop = product.book([a], in_seconds=HOUR), product.book([b], in_seconds=2.1 * HOUR)
    product.book([c], in_seconds=2.3 * HOUR)
    draft = product.book([d], in_seconds=HOUR, paused=True)
    schedule = hourly(product, [e])
    backup = back_up(product)
    product.advance(2 * HOUR)
    delete_database(product, DEFAULT)
    product = switch_to(product, backup)
    product.local.scheduler.enabled = False

    review = checked(product)
    assert (review["paused"], review["compared_with"]) == (2, None)
    assert "who opted out" in review["summary"]
    product.book([f])
    product.advance(0.2 * HOUR)
    assert product.settings(paused=False)["restore"] is None
    product.advance(0.2 * HOUR)
    assert product.seen() == {c: 1, f: 1}
    (run,) = product.items(f"/v1/reservations?schedule_id={schedule}")
    assert to_review(product).keys() == {sent, during_stop, run["id"]}
    assert product.get(draft)["paused_by"] == "person"

    product.verb(during_stop, "resume")
    product.advance(0.2 * HOUR)
    assert product.seen() == {b: 1, c: 1, e: 1, f: 1}


def test_with_the_old_database_what_it_knows_is_applied(product_without_ramp, switch_to):
    product = product_without_ramp
    sent, cancelled, edited, untouched = (product.book([it], in_seconds=HOUR + n) for n, it in enumerate(tokens(4)))
    for id in (cancelled, edited, untouched):
        product.ok("PATCH", f"/v1/reservations/{id}", {"send_at": product.after(3 * HOUR)})
    partly = product.book(tokens(4, start=10), in_seconds=HOUR, delivery={"spread_seconds": DAY})
    deleted = hourly(product, tokens(1, start=20))
    product.local.scheduler.run_repair()
    backup = back_up(product)

    product.verb(cancelled, "cancel")
    product.ok("PATCH", f"/v1/reservations/{edited}", {"message": {"notification": {"title": "Mended"}}})
    product.ok("DELETE", f"/v1/schedules/{deleted}")
    product.ok("PUT", "/v1/reservations/news", news := product.body(tokens(1, start=30), in_seconds=MINUTE))
    upload = product.ok("POST", "/v1/audiences", {"tokens": tokens(2, start=40)})["id"]
    booked = [product.book(to, in_seconds=3 * HOUR) for to in (tokens(60, start=100), {"audience": upload})]
    product.advance(2 * HOUR)
    product = switch_to(product, backup)

    assert checked(product)["compared_with"] == DEFAULT
    assert [product.get(id)["status"] for id in (sent, cancelled)] == ["cancelled", "cancelled"]
    reasons = to_review(product)
    assert reasons.keys() == {edited, partly, *booked}
    assert "lost an edit" in reasons[edited] and "twice" in reasons[partly]
    assert product.ok("GET", f"/v1/schedules/{deleted}")["status"] == "paused"
    assert product.call("PUT", "/v1/reservations/news", news).status_code == 410

    for id in booked:
        product.verb(id, "resume")
    product.settings(paused=False)
    product.advance(2 * HOUR)
    assert product.seen() == dict.fromkeys([*tokens(1, start=3), *tokens(2, start=40), *tokens(60, start=100)], 1)


@pytest.mark.slow
def test_a_resume_stands_until_the_next_restore(product, switch_to):
    id = product.book(tokens(1), in_seconds=MINUTE)
    backup = back_up(product)
    product.advance(2 * MINUTE)
    product = switch_to(product, backup, previous=None)
    checked(product)
    product.verb(id, "resume")
    product.ok("POST", "/v1/restore-check")
    assert product.call("PATCH", "/v1/settings", {"paused": None}).status_code == 409
    assert checked(product)["paused"] == 0
    backup = back_up(product)
    product.settings(paused=False)
    product.advance(MINUTE)
    assert len(product.seen()) == 1

    product = switch_to(product, backup, "again", previous=None)
    assert product.call("PATCH", "/v1/settings", {"paused": False}).status_code == 409
    assert checked(product)["paused"] == 1


@pytest.mark.slow
def test_the_check_carries_on_by_task_and_after_a_crash(product, switch_to, monkeypatch, impatient):
    ids = {product.book([it], in_seconds=MINUTE) for it in tokens(70)}
    backup = back_up(product)
    product.advance(2 * MINUTE)
    product = switch_to(product, backup, previous=None)
    monkeypatch.setattr(check, "WORK_SECONDS", 0)  # One page a task.
    commits, failing = count(), {10, 11, 34, 35, 60}
    product.local.faults.decide = lambda rpc, _: Fault.BEFORE if rpc == "Commit" and next(commits) in failing else None
    product.local.scheduler.run_repair()
    product.advance(4 * MINUTE)
    assert product.events("chore.item_failed")
    product.settings(paused=False)
    product.advance(10 * MINUTE)
    assert (to_review(product).keys(), product.seen()) == (ids, {})


def test_the_team_is_told(product, switch_to, slack, webhook):
    product.book(tokens(1), in_seconds=MINUTE)
    backup = back_up(product)
    product.advance(2 * MINUTE)
    receivers = {"slack_url": slack.url, "webhook_url": webhook.url, "webhook_secret": webhook.secret}
    product = switch_to(product, backup, previous=None, **receivers)
    checked(product)
    assert [(it["type"], it["data"]["paused"]) for it in webhook.heard()] == [("deployment.restored", 1)]
    assert "The database was restored" in slack.texts()[0]
    assert product.events("restore.unreviewed")
    findings = diagnose(product.local.cloud, patience=0).findings
    assert [it.ok for it in findings if it.check == "restore"] == [False]


def gaurun(product, to, key):
    body = {"notifications": [{"token": to, "platform": 2, "message": "Hi"}]}
    product.ok("POST", "/push", body, headers={"Idempotency-Key": key})


def resume_all_and_start(product):
    for id in to_review(product):
        product.verb(id, "resume")
    product.settings(paused=False)
    product.advance(10 * MINUTE)
    assert not product.events("chore.item_failed")


@pytest.mark.slow
def test_what_nobody_has_had_is_kept_and_not_said_to_go_twice(product_without_ramp, switch_to):
    product = product_without_ramp
    product.local.scheduler.run_repair()
    product.settings(paused=True)
    gaurun(product, tokens(1), "before")
    product.advance(1)
    backup = back_up(product)
    gaurun(product, tokens(60, start=1), "during")
    product.advance(MINUTE)
    product = switch_to(product, backup)
    assert checked(product)["paused"] == 2
    assert not any("twice" in reason for reason in to_review(product).values())
    gaurun(product, tokens(60, start=1), "during")
    resume_all_and_start(product)
    assert product.seen() == dict.fromkeys(tokens(61), 1)


@pytest.mark.slow
def test_a_push_that_was_booked_and_begun_since_is_kept_with_a_warning(product_without_ramp, switch_to):
    product = product_without_ramp
    backup = back_up(product)
    id = product.book(tokens(4), delivery={"spread_seconds": 5 * MINUTE})
    product.advance(MINUTE)
    product = switch_to(product, backup)
    checked(product)
    assert "twice" in to_review(product)[id]
    resume_all_and_start(product)
    assert product.counts(id) == {"accepted": 4}


@pytest.mark.slow
@pytest.mark.parametrize("previous", [DEFAULT, None])
def test_a_pause_that_was_lifted_since_is_up_for_review(product_without_ramp, switch_to, previous):
    product, slowly = product_without_ramp, {"spread_seconds": DAY}
    kept, released = (product.book([it], in_seconds=3 * HOUR, paused=True) for it in tokens(2))
    partly = product.book(tokens(4, start=10), paused=True, delivery=slowly)
    stopped = product.book(tokens(4, start=20), delivery=slowly)
    product.advance(MINUTE)
    product.verb(stopped, "pause")
    backup = back_up(product)
    for id in (released, partly):
        product.verb(id, "resume")
    product.advance(HOUR)
    product = switch_to(product, backup, previous=previous)
    checked(product)
    assert to_review(product).keys() == ({released, partly} if previous else set())
    assert ("twice" if previous else "may have been sent") in product.get(partly)["status_reason"]
    assert "restored" not in product.get(kept)["status_reason"]
    assert ("restored" in product.get(stopped)["status_reason"]) == (not previous)


@pytest.mark.slow
@pytest.mark.parametrize("checked_first", [False, True])
def test_a_repeated_request_does_not_send_again(product_without_ramp, switch_to, checked_first):
    product, (a, b, c, d) = product_without_ramp, tokens(4)
    product.local.scheduler.run_repair()
    backup, bodies = back_up(product), [product.body([it]) for it in (a, b)]
    called_off = product.body([d], in_seconds=5 * MINUTE)

    def ask(product):
        product.call("PUT", "/v1/reservations/news", bodies[0])
        product.call("POST", "/v1/reservations", bodies[1], headers={"Idempotency-Key": "news"})
        gaurun(product, [c], "news")

    ask(product)
    product.ok("PUT", "/v1/reservations/off", called_off)
    product.verb("off", "cancel")
    product.advance(MINUTE)
    assert len(product.seen()) == 3
    product = switch_to(product, backup)
    if checked_first:
        checked(product)
    ask(product)
    product.ok("PUT", "/v1/reservations/off", called_off)
    checked(product)
    product.settings(paused=False)
    product.advance(10 * MINUTE)
    assert (product.seen(), product.get("off")["status"]) == ({}, "cancelled" if checked_first else "paused")


@pytest.mark.slow
def test_every_booking_since_the_backup_is_copied_or_named(product_without_ramp, switch_to, monkeypatch):
    product = product_without_ramp
    source = product.book(["flaky-1"], delivery={"max_retries": 0})
    for id, token in zip(("again", "gone"), tokens(2, start=10), strict=True):
        product.ok("PUT", f"/v1/reservations/{id}", product.body([token], in_seconds=HOUR))
        product.verb(id, "cancel")
    upload = product.ok("POST", "/v1/audiences", {"tokens": tokens(2)})["id"]
    product.advance(MINUTE)
    product.local.scheduler.run_repair()
    backup = back_up(product)

    product.ok("PUT", "/v1/reservations/again?rebook=true", product.body(tokens(1, start=4), in_seconds=5 * MINUTE))
    product.ok("PUT", "/v1/reservations/gone?rebook=true", gone := product.body(tokens(1, start=12)))
    product.ok("PUT", f"/v1/audiences/{upload}/parts/1", {"tokens": tokens(2, start=2)})
    product.advance(MINUTE)
    grown = [product.book({"audience": upload}, in_seconds=5 * MINUTE) for _ in range(2)]
    follows, lost = (product.book({"unsent_of": it}, in_seconds=5 * MINUTE) for it in (source, "gone"))
    schedule = hourly(product, tokens(1, start=5))
    product = switch_to(product, backup)
    monkeypatch.setattr(check, "WORK_SECONDS", 0)  # One page a task.
    for _ in range(2):
        product.ok("POST", "/v1/restore-check")
        assert checked(product)["summary"].endswith(f"differ here: 1. Book these again: {lost}.")
        assert to_review(product).keys() == {"again", follows, *grown}
    assert product.ok("PUT", "/v1/reservations/gone?rebook=true", gone)["status"] == "cancelled"
    assert product.ok("GET", f"/v1/schedules/{schedule}")["status"] == "paused"
    product.ok("POST", f"/v1/schedules/{schedule}/resume")
    resume_all_and_start(product)
    product.advance(HOUR / 2)
    seen = product.seen()
    assert ([seen[it] for it in tokens(6)], "flaky-1" in seen, len(seen)) == ([2, 2, 2, 2, 1, 1], True, 7)


@pytest.mark.slow
@pytest.mark.parametrize("made_since", [False, True])
@pytest.mark.parametrize("stopped", [False, True])
def test_a_run_that_fell_due_is_up_for_review_unless_it_went(product_without_ramp, switch_to, stopped, made_since):
    product = product_without_ramp
    earlier = back_up(product)
    hourly(product, tokens(1))
    backup = earlier if made_since else back_up(product)
    product.advance(HOUR)
    product.settings(paused=stopped)
    product.advance(35 * MINUTE)
    product = switch_to(product, backup)
    checked(product)
    product.ok("POST", "/v1/restore-check")
    assert checked(product)["paused"] == stopped
    resume_all_and_start(product)
    assert sum(product.seen().values()) == stopped


@pytest.mark.slow
def test_a_push_that_is_booked_again_on_the_copy_is_not_cancelled(product_without_ramp, switch_to):
    product = product_without_ramp
    product.ok("PUT", "/v1/reservations/news", news := product.body(in_seconds=5 * MINUTE))
    product.verb("news", "cancel")
    product = switch_to(product, back_up(product))
    product.ok("PUT", "/v1/reservations/news?rebook=true", news)
    checked(product)
    resume_all_and_start(product)
    assert product.get("news")["status"] == "sent"
