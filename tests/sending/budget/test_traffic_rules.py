from itertools import pairwise
from random import Random

import pytest

from pushahead.project.settings import TrafficPlan
from pushahead.project.settings_input import preset_steps
from pushahead.sending.budget.traffic_plans import Health, current_progress
from tests.support.product import DAY, HOUR, MINUTE

WELL, SLOW, FAILING = Health(100, 5, 1), Health(100, 6, 0), Health(100, 0, 2)
AT_25_PERCENT = 3 * 25 * HOUR + 2 * HOUR


class Timeline:
    def __init__(self, steps=None, now=AT_25_PERCENT, **rollback):
        self.plan = TrafficPlan.model_validate({"steps": steps or preset_steps(9_000), "rollback": rollback})
        self.progress, self.now, self.steps_back = current_progress(None, 0), now, 0

    def send(self, health, seconds, every=10):
        for _ in range(seconds // every):
            self.now += every
            self.progress, went_back = self.progress.observe(self.plan, health, self.now)
            self.steps_back += went_back
        return self.stage()

    def idle(self, seconds):
        self.now += seconds
        return self.send(Health(), 1, every=1)  # A worker's first lease renewal reports nothing.

    def stage(self):
        return self.progress.stage(self.plan, self.now)


def random_steps(random):
    return [
        {"max_per_second": rate, "ramp_seconds": random.choice([0, 30, 600]), "soak_seconds": random.choice([0, 900])}
        for rate in random.sample(range(1, 10_000), random.randint(1, 6))
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_healthy_plan_climbs_as_an_idle_one_does_and_stays_on_its_last_step(seed):
    steps = sorted(random_steps(Random(seed)), key=lambda step: step["max_per_second"])
    busy, idle, rates = Timeline(steps, now=0), Timeline(steps, now=0), []
    for _ in range(100):
        assert busy.send(WELL, 100, every=50) == idle.idle(99)
        rates.append(busy.stage().max_per_second)
    assert rates == sorted(rates)
    assert (rates[-1], busy.stage().phase) == (steps[-1]["max_per_second"], "complete")


@pytest.mark.parametrize("seed", range(40))
def test_the_budget_never_rises_while_unhealthy(seed):
    random = Random(seed)
    timeline = Timeline(random_steps(random), now=random.uniform(0, 5_000), for_seconds=random.choice([0, 5, 300]))
    answers = [Health(100, 100, 0), Health(100, 0, 100)]
    rates = [timeline.send(random.choice(answers), 10).max_per_second for _ in range(200)]
    assert all(later <= earlier for earlier, later in pairwise(rates[8:]))  # The first window is closed by then.
    assert min(rates) >= 1


@pytest.mark.parametrize(("health", "why"), [(SLOW, "p95 latency over 500 ms"), (FAILING, "error rate 2.0%")])
def test_it_steps_back_once_for_each_for_seconds_until_healthy(health, why):
    timeline = Timeline()
    assert timeline.send(health, 59 * MINUTE).step == 4
    stage = timeline.send(health, 3 * MINUTE)
    assert (stage.step, stage.max_per_second) == (3, 900) and f"Stepped back: {why}" in stage.reason
    assert timeline.send(health, 5 * HOUR, every=MINUTE).step == 1
    assert timeline.steps_back == 3

    assert timeline.send(WELL, 23 * HOUR, every=10 * MINUTE).step == 1
    stage = timeline.send(WELL, 2 * HOUR, every=10 * MINUTE)
    assert (stage.step, stage.reason) == (2, "On schedule.")


def test_trouble_just_before_a_climb_leads_below_the_step_that_had_it():
    timeline = Timeline(now=4 * 25 * HOUR - 10 * MINUTE)
    assert timeline.send(SLOW, 30 * MINUTE).step == 4
    assert timeline.send(SLOW, 35 * MINUTE).step == 3


def test_a_healthy_spell_restarts_the_count():
    timeline = Timeline()
    for _ in range(4):
        timeline.send(SLOW, 50 * MINUTE)
        timeline.send(Health(1_000, 0, 0), 3 * MINUTE)
    assert timeline.steps_back == 0


def test_a_short_daily_campaign_that_is_always_slow_works_its_way_down():
    timeline = Timeline()
    for _ in range(5):
        timeline.idle(DAY - MINUTE)
        stage = timeline.send(SLOW, 30, every=1)
    assert stage.step == 1


def test_the_end_of_a_slow_send_is_not_held_against_the_next():
    timeline = Timeline()
    timeline.send(SLOW, 30, every=1)
    timeline.idle(90 * MINUTE)
    assert timeline.send(Health(100, 0, 0), 30, every=1).reason == "On schedule."
    assert timeline.steps_back == 0


def test_a_slow_first_second_is_outweighed_by_the_rest_of_the_send():
    timeline = Timeline()
    for _ in range(3):
        timeline.send(Health(20, 20, 0), 1, every=1)
        timeline.send(Health(1_000, 0, 0), 20, every=1)
        assert timeline.idle(2 * HOUR).reason == "On schedule."
    assert timeline.steps_back == 0


def test_an_idle_plan_goes_on_by_the_clock_and_forgets_old_trouble():
    timeline = Timeline()
    assert "Not climbing" in timeline.send(SLOW, MINUTE).reason
    stage = timeline.idle(4 * DAY)
    assert (stage.step, stage.reason) == (7, "On schedule.")
    assert timeline.send(SLOW, MINUTE).step == 7


@pytest.mark.parametrize("few", [Health(19, 19, 19), Health(20, 1, 0), Health(99, 0, 1)])
def test_a_few_answers_or_one_bad_one_decide_nothing(few):
    assert Timeline(for_seconds=0).send(few, 10).reason == "On schedule."


def test_a_trickle_of_bad_answers_adds_up():
    assert Timeline().send(Health(1, 0, 1), 2 * HOUR, every=MINUTE).step < 4
