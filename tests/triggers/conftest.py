import pytest

from tests.support.triggers import give_phones


@pytest.fixture
def product(start_product):
    """Ann and Bob each have a phone. No repair runs, so nothing makes up for a missing alarm."""
    product = start_product().without_chores()
    give_phones(product, "ann", "bob")
    return product
