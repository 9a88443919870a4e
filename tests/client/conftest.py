import pytest

from pushahead import Client
from pushahead.client import _connection


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(_connection, "WAIT_FIRST", 0.01)


@pytest.fixture
def client(product):
    with Client(product.url, "local") as client:
        yield client
