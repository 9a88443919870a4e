from random import Random

import pytest

from pushahead.experiments.winners import best_of, winner_of
from pushahead.reservations.trials import VariantCounts


def counts(**pairs):
    return {name: VariantCounts(opened=opened, accepted=accepted) for name, (opened, accepted) in pairs.items()}


def test_the_best_rate_wins_and_not_the_most_opens():
    winner = winner_of(counts(a=(30, 1_000), b=(20, 100)))
    assert (winner.variant, winner.sure) == ("b", True)


def test_a_tiny_trial_could_be_chance():
    winner = winner_of(counts(a=(1, 4), b=(3, 4)))
    assert winner.p_value == pytest.approx(34 / 70, abs=1e-3)  # Fisher's tea tasting, two-sided.
    assert not winner.sure and "could be chance" in winner.explanation


def test_a_variant_that_nobody_got_never_wins():
    assert winner_of(counts(a=(0, 0), b=(0, 20))).variant == "b"


def test_a_variant_that_nobody_got_leaves_a_clear_lead_sure():
    winner = winner_of(counts(a=(500, 1_000), b=(50, 1_000), c=(0, 0)))
    assert winner.sure and "unlikely to be chance" in winner.explanation and "c was left out" in winner.explanation


def test_the_explanation_names_the_rival_that_could_still_be_better():
    winner = winner_of(counts(a=(500, 1_000), b=(300, 1_000), c=(0, 2)))
    assert not winner.sure and "c was opened by 0 of 2" in winner.explanation


def test_a_tie_and_a_persons_choice_claim_no_more_than_the_counts_show():
    assert "tied" in winner_of(counts(a=(5, 50), b=(5, 50))).explanation
    for opened, verdict in ((6, "could be chance"), (40, "is unlikely to be chance")):
        chosen = winner_of(counts(a=(5, 50), b=(opened, 50)), "a")
        assert not chosen.sure and f"lead of b {verdict}" in chosen.explanation


def test_a_variant_that_most_of_its_share_never_got_is_not_sent_to_the_rest():
    winner = best_of(counts(a=(30, 1_000), b=(20, 100)))
    assert (winner.variant, winner.sure) == ("a", False) and "only 100" in winner.explanation
    assert best_of(counts(a=(1, 9), b=(2, 3))).variant == "b"


@pytest.mark.parametrize("names", ["ab", "abcde"])
def test_equal_variants_are_seldom_called_different(names):
    random = Random(1)
    draws = [{name: (sum(random.random() < 0.2 for _ in range(100)), 100) for name in names} for _ in range(400)]
    assert sum(winner_of(counts(**draw)).sure for draw in draws) <= 400 * 0.05
