import pytest

from tests.support.approval import KEYS, with_approval


@pytest.fixture
def product(start_product):
    return with_approval(start_product(config={"api_keys": KEYS}))
