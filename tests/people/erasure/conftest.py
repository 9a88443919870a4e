import pytest

from tests.support.erasure import register_people


@pytest.fixture
def product(product):
    return register_people(product)
