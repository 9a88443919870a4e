import socket

import google.auth
import pytest

from tests.support.firebase import KeyServer


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Stops any look-up of another host or of default credentials, and fails the test that made it."""
    tried, resolve = [], socket.getaddrinfo

    def refuse(what):
        tried.append(what)
        raise OSError(f"{what} is out of bounds")

    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: resolve(host, *a, **k) if host == "127.0.0.1" else refuse(host)
    )
    monkeypatch.setattr(google.auth, "default", lambda *_, **__: refuse("default credentials"))
    yield
    assert tried == []


@pytest.fixture
def keys():
    server = KeyServer()
    yield server
    server.stop()
