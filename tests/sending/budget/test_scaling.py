from pushahead.sending.budget.leases import RateLease
from pushahead.sending.budget.rates import Limits
from pushahead.sending.budget.scaling import Growth, has_proved_itself, next_growth

LIMITS, NOW = Limits(9_000, 9_000, 10), 1_000.0


def worker(number, **fields):
    usual = {"reservation": "a", "acquired_at": 900 + number, "renewed_at": NOW, "rate": 1_000, "saturated": True}
    return RateLease.numbered("fcm", number).but(**usual | fields)


def workers_added_after(*sights):
    """The first worker has just asked for another, sees these beside itself, and is then alone again."""
    first = worker(0)
    growth = next_growth(Growth(), first, [first], LIMITS, NOW - 6)
    for other in sights:
        growth = growth.reviewed(first, [first, other], NOW)
    return (next_growth(growth, first, [first], LIMITS, NOW) or Growth()).workers


def test_only_a_worker_that_came_and_added_nothing_puts_off_the_next():
    on_trial = worker(1, rate_to_beat=1_250)
    assert workers_added_after(on_trial) == 0
    assert workers_added_after(on_trial.but(promised=True)) == 1
    assert workers_added_after(on_trial, on_trial.but(sent={int(NOW) - 1: 2_000})) == 1


def test_a_new_worker_stays_if_an_older_one_has_died():
    new = worker(1, rate_to_beat=1_250)
    assert not has_proved_itself(new, [worker(0), new], NOW)
    assert has_proved_itself(new, [worker(0, renewed_at=NOW - 4), new], NOW)
