import pytest

from tests.support.openid import Provider
from tests.web.console.team.steps import start_with


@pytest.fixture(scope="module")
def running_provider():
    provider = Provider()
    yield provider
    provider.stop()


@pytest.fixture
def provider(running_provider):
    yield running_provider
    running_provider.instead.clear()


@pytest.fixture
def team(provider, start_product):
    """A deployment with personal sign-in, and one admin."""
    return start_with(provider, start_product)
