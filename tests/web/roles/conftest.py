import pytest

from tests.web.roles.project import KEYS


@pytest.fixture
def product(start_product):
    return start_product(config={"api_keys": KEYS}).without_chores()
