import pytest

from pushahead.cloud.tasks import read_task
from tests.support.product import HOUR, MINUTE, tokens


@pytest.mark.parametrize("settings", [{}, {"ramp_seconds": 0, "max_in_flight": 1_000}])
def test_a_bad_payload_pauses_before_a_thousand_are_spent_and_marks_nobody_dead(product, settings):
    product.settings(**settings)
    product.fcm.script = lambda address, attempt: "badpayload"
    id = product.book(tokens(3_000))
    product.advance(HOUR)
    paused = product.get(id)
    assert (paused["status"], paused["paused_by"]) == ("paused", "breaker")
    assert "Invalid value for a color" in paused["status_reason"]
    assert paused["counts"]["failed"] == len(product.fcm.requests) < 1_000
    assert not any(result["dead"] for result in product.results(id, "outcome=failed"))


def test_resume_clears_the_breakers_memory(product):
    product.settings(ramp_seconds=0, max_in_flight=10)
    product.fcm.script = lambda address, attempt: "badpayload"
    id = product.book(tokens(150))
    product.advance(MINUTE)
    spent, more = product.counts(id)["failed"], iter(["badpayload"] * 5)
    product.fcm.script = lambda address, attempt: next(more, "ok")
    product.verb(id, "resume")
    product.advance(MINUTE)
    assert product.counts(id) == {"failed": spent + 5, "accepted": 145 - spent}


@pytest.mark.slow
def test_the_breaker_remembers_between_the_batches_of_a_slow_send(product):
    id = product.book(tokens(300, "badpayload"), delivery={"spread_seconds": 600})
    product.advance(HOUR)
    assert product.get(id)["status"] == "paused"
    assert len(product.fcm.requests) < 60


@pytest.mark.parametrize("kind", ["unregistered", "malformed", "mismatch", "thirdparty"])
def test_errors_of_single_recipients_trip_nothing(product, kind):
    product.settings(ramp_seconds=0, max_in_flight=20)
    id = product.book(tokens(120, kind) + tokens(10))
    product.advance(5)
    assert product.finished(id)["status"] == "sent"
    assert product.counts(id) == {"failed": 120, "accepted": 10}


@pytest.mark.slow
def test_a_large_send_rides_out_a_forty_minute_outage(product):
    """The benchmark does this with 100,000. The requests made during the outage don't depend on the size."""
    product.settings(ramp_seconds=1, max_workers=1)
    product.fcm.script = lambda address, attempt: "unavailable"
    id = product.book([f"ok-{n}" for n in range(6_000)])
    product.advance(40 * MINUTE)
    assert 2_000 < len(product.fcm.requests) < 4_000
    assert len(product.events("budget.outage")) == 1

    product.fcm.script = None
    product.advance(10 * MINUTE)
    assert product.counts(id) == {"accepted": 6_000}
    assert len(product.events("budget.recovered")) == 1


@pytest.mark.slow
def test_an_outage_holds_bulk_sends_to_a_trickle_but_not_express_ones(product):
    product.settings(ramp_seconds=0)
    product.book(tokens(2_000, "unavailable"))
    product.advance(1)
    express, before = product.book(tokens(1)), len(product.fcm.requests)
    product.advance(MINUTE)
    assert product.get(express)["status"] == "sent"
    assert 30 <= len(product.fcm.requests) - before <= 90


def test_a_repeated_task_dies_out_during_an_outage(product):
    product.settings(ramp_seconds=0)
    product.book(tokens(600, "unavailable"))
    product.advance(1)
    task = product.local.tasks.waiting()[0]
    spare = read_task(task.body).model_copy(update={"name": ""})
    for _ in range(3):
        product.local.cloud.tasks.create(spare, "bulk", task.schedule_time)
    for _ in range(10):  # Two that run side by side may both leave a task, so it can take a few tries.
        product.advance(15)
        if len(product.local.tasks.waiting()) == 1:
            break
    assert len(product.local.tasks.waiting()) == 1
