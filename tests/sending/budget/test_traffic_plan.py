from datetime import datetime

import pytest

from tests.support.problems import warning_codes
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import send


def traffic(product):
    return product.ok("GET", "/v1/settings")["traffic"]


def test_the_preset_is_googles_advice_and_runs_by_the_clock(product):
    plan = product.settings(max_per_second=2_000, traffic_plan={"preset": "recommended"})["traffic_plan"]
    assert plan == {
        "steps": [
            {"max_per_second": rate, "ramp_seconds": HOUR, "soak_seconds": DAY}
            for rate in (20, 100, 200, 500, 1_000, 1_500, 2_000)
        ],
        "rollback": {"p95_ms": 500, "error_rate": 0.01, "for_seconds": HOUR},
    }
    product.advance(25 * HOUR + 30 * MINUTE)
    assert traffic(product).items() >= {"step": 2, "steps": 7, "phase": "ramping", "reason": "On schedule."}.items()
    assert 60 <= traffic(product)["max_per_second"] <= 62

    assert product.settings(traffic_plan={"rollback": {"p95_ms": 800}})["traffic"]["step"] == 2
    assert product.settings(max_per_second=30)["traffic"]["max_per_second"] == 30
    assert product.settings(traffic_plan=None)["traffic"] is None
    assert product.settings(traffic_plan=plan)["traffic"]["step"] == 1


@pytest.mark.slow
def test_fcm_sees_no_more_than_the_step_allows_nor_than_the_budget(product):
    steps = [{"max_per_second": 50, "soak_seconds": HOUR}, {"max_per_second": 5_000}]
    product.settings(max_per_second=100, ramp_seconds=0, traffic_plan={"steps": steps})
    for rate in (50, 100):
        earlier = len(product.fcm.requests)
        id = product.book(tokens(2 * rate))
        product.advance(HOUR)
        times = [arrival.at for arrival in product.fcm.requests[earlier:]]
        assert product.counts(id) == {"accepted": 2 * rate}
        assert max(times) - min(times) >= 1.5  # Two seconds, less what a late first request takes off.


@pytest.mark.slow
def test_a_week_long_plan_steps_back_from_25_percent_and_recovers(start_with_receivers, slack, webhook):
    product = start_with_receivers(slack_scope="trouble")
    product.settings(traffic_plan={"preset": "recommended"})
    product.advance(3 * 25 * HOUR + 2 * HOUR)
    assert (traffic(product)["step"], traffic(product)["max_per_second"]) == (4, 2_250)

    product.fcm.latency, steps = 0.55, []
    for _ in range(3):
        send(product, tokens(30))
        steps.append(traffic(product)["step"])
        product.advance(HOUR + MINUTE)
    assert steps == [4, 3, 2]
    assert traffic(product)["reason"].startswith("Stepped back: p95 latency over 500 ms.")
    assert [text.splitlines()[0] for text in slack.texts()] == [
        f"The traffic plan stepped back to step {step} of 7" for step in (3, 2)
    ]
    notices = [notice["data"] for notice in webhook.heard() if notice["type"] == "traffic_plan.stepped_back"]
    assert [notice["max_per_second"] for notice in notices] == [900, 450]

    product.fcm.latency = 0
    product.settings(traffic_plan={"rollback": {"p95_ms": 10_000}})  # A busy test machine is no slow FCM.
    send(product, tokens(30))
    assert traffic(product)["reason"] == "Stepped back: p95 latency over 500 ms."
    product.advance(7 * DAY)
    assert traffic(product).items() >= {"step": 7, "phase": "complete", "max_per_second": 9_000}.items()


def test_server_errors_step_back_and_dead_addresses_do_not(product):
    steps = [{"max_per_second": 500, "soak_seconds": HOUR}, {"max_per_second": 1_000}]
    product.settings(ramp_seconds=0, traffic_plan={"steps": steps, "rollback": {"for_seconds": 0, "p95_ms": 60_000}})
    product.advance(2 * HOUR)
    send(product, tokens(30, "unregistered") + tokens(30, "malformed") + tokens(30, "mismatch"))
    assert (traffic(product)["step"], traffic(product)["reason"]) == (2, "On schedule.")

    product.book(tokens(20) + tokens(10, "flaky"))
    product.advance(1)
    assert traffic(product)["step"] == 1 and "error rate" in traffic(product)["reason"]


def test_a_preview_allows_for_the_step_that_the_plan_will_have_reached(product):
    def preview(**fields):
        found = product.ok("POST", "/v1/preview", product.body(tokens(2_000), **fields))
        seconds = datetime.fromisoformat(found["estimated_finish"]) - datetime.fromisoformat(found["starts_at"])
        return seconds.total_seconds(), warning_codes(found)

    usual = preview()
    steps = [{"max_per_second": 2, "soak_seconds": HOUR}, {"max_per_second": 9_000}]
    product.settings(traffic_plan={"steps": steps})
    assert preview() == (1_000, ["slowed_by_plan"])
    assert preview(in_seconds=2 * HOUR) == usual == (5, [])
