import pytest

from tests.support.clock import start_of_day


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp


@pytest.fixture
def day(product):
    """Midnight UTC, so 18:00 in Tokyo is nine hours away."""
    return start_of_day(product)
