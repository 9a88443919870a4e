import pytest

from tests.support.approval import KEYS, with_approval
from tests.web.console.visitor import Visitor


@pytest.fixture
def product(start_product):
    keys = f"{KEYS},viewer:viewer:viewer,support:support:support"
    return with_approval(start_product(config={"api_keys": keys}))


@pytest.fixture
def author(product):
    return Visitor(product.url, "author")


@pytest.fixture
def reviewer(product):
    return Visitor(product.url, "reviewer")
