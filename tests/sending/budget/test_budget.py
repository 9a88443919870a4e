"""The budget under simulated workers and slow storage, where time is exact."""

import math
from itertools import pairwise
from random import Random

import pytest

from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.sending.budget.leases import HISTORY_SECONDS
from pushahead.sending.budget.rates import fair_shares
from tests.support.seeds import seeds
from tests.support.simulated_budget import Send, Simulation


def any_mix(random, within):
    return [
        Send(
            str(n),
            random.uniform(0, within),
            random.random() < 0.2,
            random.choice([None, 50, 2_000]),
            random.choice([300, 3_000]),
        )
        for n in range(random.randint(1, 12))
    ]


@pytest.mark.parametrize("seed", seeds(range(25), quick=5))
def test_any_mix_of_sends_stays_under_the_cap_and_the_ramp(seed):
    random = Random(seed)
    simulation = Simulation(any_mix(random, 30), 120, seed, max_workers=random.choice([1, 3, 8]))
    rates = simulation.rates(range(119))
    assert max(rates) <= 9_000 * 1.01
    assert simulation.most_workers <= simulation.settings.max_workers
    # Workers changing over can dip the rate for a moment, which doesn't restart the ramp.
    for second in range(HISTORY_SECONDS, len(rates)):
        assert rates[second] <= max(rates[second - HISTORY_SECONDS : second]) * 1.1 + 3 * 150


@pytest.mark.parametrize("sends", [1, 2, 5])
def test_the_ramp_is_used_in_full_and_shared_evenly(sends):
    simulation = Simulation([Send(str(n), n / 10) for n in range(sends)], 80)
    for second, rate in enumerate(simulation.rates(range(5, 79)), 5):
        # A lease is idle while its worker hands over to the next task, and that time is never made up.
        assert rate == pytest.approx(min(9_000, 150 * (second + 1)), rel=0.5 if second == WORK_SECONDS else 0.1)
    assert simulation.mean(range(65, 79), "0") == pytest.approx(9_000 / sends, rel=0.05)


@pytest.mark.parametrize("sends", [1, 2, 5])
def test_sends_that_start_together_share_the_first_step(sends):
    simulation = Simulation([Send(str(n)) for n in range(sends)], 8)
    assert all(rate <= 150 * (second + 1) * 1.05 for second, rate in enumerate(simulation.rates(range(7))))


def test_a_send_takes_the_workers_that_its_rate_needs_and_no_more():
    simulation = Simulation([Send("big", reach=2_500)], 120)
    assert simulation.mean(range(85, 119)) == pytest.approx(9_000, rel=0.05)
    assert simulation.most_workers == 4


def test_a_send_of_slow_workers_grows_until_it_reaches_the_cap():
    simulation = Simulation([Send("big", reach=100)], 25, max_workers=32, max_per_second=2_500, ramp_seconds=0)
    assert simulation.mean(range(20, 25)) == pytest.approx(2_500, rel=0.05)


@pytest.mark.parametrize("slowness", [0.01, 1, 3])
def test_workers_that_add_nothing_leave_again(slowness):
    send = Send("a", reach=3_000, together=lambda _: 3_000)
    run = Simulation([send], 80, slowness=slowness, ramp_seconds=0)
    assert run.worker_seconds < 1.6 * 80
    assert run.mean(range(2, 80)) > 2_900


@pytest.mark.parametrize(("size", "workers"), [(30_000, 1), (300_000, 3)])
def test_only_a_long_send_gets_more_workers(size, workers):
    assert Simulation([Send("a", reach=3_000, size=size)], 20, ramp_seconds=0).most_workers == workers


def test_a_send_whose_workers_share_an_instance_goes_on_to_another():
    send = Send("a", reach=3_000, together=lambda workers: 3_000 * math.ceil(workers / 4))
    assert Simulation([send], 60, ramp_seconds=0).mean(range(40, 60)) > 5_700


def test_the_ramp_follows_the_rate_really_used():
    simulation = Simulation([Send("slow", reach=100), Send("late", begins=50)], 55, max_workers=2)
    assert max(simulation.rates(range(54), "late")) < 1_000


@pytest.mark.parametrize("begins", [20, 20.3, 20.6, WORK_SECONDS])
@pytest.mark.parametrize("slowness", [1, 3])
def test_a_short_lull_does_not_set_the_ramp_back(begins, slowness):
    simulation = Simulation([Send("big", lull=(begins, begins + 1.5))], begins + 10, slowness=slowness)
    assert simulation.mean(range(int(begins) + 7, int(begins) + 9)) >= 150 * begins


def test_a_long_lull_starts_the_ramp_again():
    simulation = Simulation([Send("big", lull=(20, 26))], 32)
    assert all(rate <= 150 * (second + 2) for second, rate in enumerate(simulation.rates(range(26, 31))))


def test_what_one_send_cannot_use_goes_to_the_others():
    simulation = Simulation([Send("capped", limit=500), Send("slow", reach=100), Send("big")], 120, max_workers=3)
    assert simulation.mean(range(100, 119), "big") == pytest.approx(8_400, rel=0.05)


def test_high_goes_first_even_when_every_lease_is_held():
    sends = [Send("a"), Send("b"), Send("urgent", begins=5, high=True)]
    simulation = Simulation(sends, 30, max_workers=2, ramp_seconds=0)
    assert simulation.mean(range(9, 29), "urgent") == pytest.approx(9_000, rel=0.02)


def test_sends_that_outnumber_the_leases_get_equal_shares():
    simulation = Simulation([Send(name) for name in "abc"], 200, max_workers=1, ramp_seconds=0)
    shares = sorted(simulation.mean(range(199), name) for name in "abc")
    assert all(later < 1.2 * earlier for earlier, later in pairwise(shares))
    assert sum(shares) > 0.95 * 9_000


@pytest.mark.parametrize("seed", seeds(range(20), quick=5))
def test_the_shares_never_add_up_to_more_than_the_whole_however_calls_interleave(seed):
    random = Random(seed)
    storage = {"slowness": random.choice([1, 3, 10]), "stalls": random.choice([0, 0.03, 0.2])}
    simulation = Simulation(any_mix(random, 5), 25, seed, **storage, max_per_second=1_000, ramp_seconds=0)
    assert 0 < simulation.most_shared <= 1 + 1e-9


@pytest.mark.parametrize(("slowness", "share"), [(1, 0.95), (3, 0.8)])
@pytest.mark.parametrize("reach", [1e9, 3_000])
def test_the_ramp_reaches_the_cap_when_storage_is_slow(slowness, share, reach):
    simulation = Simulation([Send("big", reach=reach)], 65, slowness=slowness)
    assert simulation.mean(range(62, 65)) >= share * 9_000


@pytest.mark.parametrize("seed", range(3))
def test_a_low_cap_holds_for_many_small_sends(seed):
    simulation = Simulation([Send(str(n), size=5) for n in range(30)], 25, seed, max_per_second=10, ramp_seconds=0)
    rates = simulation.rates(range(25))
    assert max(rates) <= 11
    assert sum(rates) == 150


@pytest.mark.parametrize("workers", [1, 4, 32])
def test_no_document_is_written_more_often_as_workers_are_added(workers):
    sends = [Send(str(n), n / 20) for n in range(workers)]
    simulation = Simulation(sends, 15, max_workers=workers, ramp_seconds=0)
    assert simulation.most_workers == workers
    assert max(sum(at >= 5 for at in times) for times in simulation.storage.writes.values()) <= 11


def test_fair_shares_give_nobody_more_than_it_asks_for():
    assert fair_shares(100, {"a": 10, "b": 1_000, "c": 60}) == {"a": 10, "b": 45, "c": 45}
