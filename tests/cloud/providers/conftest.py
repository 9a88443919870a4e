from contextlib import ExitStack, closing

import pytest

from pushahead.cloud.config import Config
from pushahead.cloud.providers.sender import Senders
from pushahead.local.apns import LocalApns
from pushahead.local.fcm import LocalFcm
from tests.cloud.providers.wire import SteppedClock


@pytest.fixture(scope="session")
def keys_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("keys")


@pytest.fixture
def clock():
    return SteppedClock()


@pytest.fixture
def fcm(keys_folder, clock):
    server = LocalFcm(keys_folder, clock)
    yield server
    server.stop()


@pytest.fixture
def apns(keys_folder, clock):
    server = LocalApns(keys_folder, clock)
    yield server
    server.stop()


@pytest.fixture
def make_senders(fcm, clock):
    with ExitStack() as stack:

        def make(*, timeout=15.0, credentials=None, **settings):
            origin = fcm.start()
            defaults = {
                "project": "demo",
                "region": "local",
                "bulk_queue": "bulk",
                "express_queue": "express",
                "chores_queue": "chores",
                "send_url": origin,
                "invoker": "tasks@example.com",
                "fcm_url": origin,
                "ca_file": fcm.certificate,
                # Never contacted: naming them is what keeps the senders from looking for Google credentials.
                "firestore_emulator_host": "unused",
                "tasks_emulator_host": "unused",
            }
            senders = Senders(Config(**defaults | settings), clock, timeout=timeout, credentials=credentials)
            return stack.enter_context(closing(senders))

        yield make


@pytest.fixture
def make_sender(make_senders):
    with ExitStack() as stack:
        yield lambda provider="fcm", **settings: stack.enter_context(make_senders(**settings).borrow(provider))


@pytest.fixture
def sender(make_sender):
    return make_sender()
