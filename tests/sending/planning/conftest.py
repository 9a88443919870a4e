import pytest


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp.without_chores()
