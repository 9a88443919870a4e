"""Seeds for tests that make random histories."""

import pytest


def seeds(numbers, *, quick):
    """So many of them are in the quick run, and the rest are slow."""
    return [*numbers[:quick], *(pytest.param(seed, marks=pytest.mark.slow) for seed in numbers[quick:])]
