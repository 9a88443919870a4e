import gc
import logging
import os
import threading
import uuid
from contextlib import ExitStack, suppress

import pytest

from pushahead.cloud import outages
from pushahead.cloud.logs import JsonFormatter, logger
from pushahead.cloud.outages import Unavailable
from pushahead.local.cloud import LocalCloud, Options
from pushahead.operations import settings
from pushahead.project.callers import Caller
from tests.support.emulator import find_emulator, running_emulator
from tests.support.firebase import PROJECT as FIREBASE_PROJECT
from tests.support.front import Front
from tests.support.product import Product
from tests.support.receiver import Receiver

EMULATOR = "TEST_FIRESTORE_EMULATOR"  # How parallel workers learn of the one emulator.


def pytest_addoption(parser):
    parser.addoption("--emulator", action="store_true", help="Use Google's Firestore emulator, not the local one.")


def pytest_configure(config):
    # A developer's own deployment must never be what a test reaches.
    for name in [name for name in os.environ if name.startswith(("PUSHAHEAD_", "FIRESTORE_"))]:
        del os.environ[name]
    if config.getoption("--emulator") and EMULATOR not in os.environ:
        if not find_emulator():
            raise pytest.UsageError("Google's Firestore emulator is not installed.")
        running = ExitStack()
        config.add_cleanup(running.close)
        os.environ[EMULATOR] = running.enter_context(running_emulator())


def pytest_collection_finish():
    gc.freeze()  # Every full collection would otherwise go through all that the imports made.


def pytest_runtest_setup(item):
    if item.config.getoption("--emulator") and item.get_closest_marker("stand_in"):
        pytest.skip("needs the local Firestore")


@pytest.fixture
def log_lines():
    """Every line that the functions log, as Cloud Logging would get it."""
    lines = []
    handler = logging.Handler()
    handler.emit = lambda record: lines.append(JsonFormatter().format(record))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    yield lines
    logger.removeHandler(handler)


@pytest.fixture
def start_product(tmp_path, log_lines):
    """Starts a local cloud with these Options. Nothing runs until the clock is moved, unless `background` is true."""
    with ExitStack() as running:

        def start(folder="data", *, config=None, background=False, **options):
            if emulator := os.environ.get(EMULATOR):
                project = f"test-{uuid.uuid5(uuid.NAMESPACE_URL, str(tmp_path / folder)).hex}"
                own = {"firestore_emulator_host": emulator, "project": project}
                config = {**own, "fcm_project": FIREBASE_PROJECT, **(config or {})}
            options = Options(config=config or {}, background=background, **{"remember": None, **options})
            local = running.enter_context(LocalCloud(tmp_path / folder, options))
            running.callback(_quieten, local)
            return Product(local, log_lines)

        yield start


def _quieten(local):
    """A worker that outlived its test would log into the next one."""
    local.dispatcher.stop()
    if handlers := [thread for thread in threading.enumerate() if thread.name == "delivery"]:
        local.faults.decide = lambda rpc, request: None
        with suppress(Unavailable):
            settings.change({"paused": True}, local.cloud, by=Caller(name="teardown"))
        for handler in handlers:
            handler.join(5)


@pytest.fixture
def product(start_product):
    return start_product()


@pytest.fixture
def product_without_ramp(start_product):
    """For tests about who gets a push and when, not how fast."""
    product = start_product()
    product.settings(ramp_seconds=0, max_per_second=100_000)
    return product


@pytest.fixture
def front(product):
    product.local.app.wsgi_app = Front(product.local.app.wsgi_app)
    return product.local.app.wsgi_app


@pytest.fixture
def impatient(monkeypatch):
    """A lasting outage surfaces at its first failure, rather than after seconds of retrying."""
    monkeypatch.setattr(outages, "RETRY_SECONDS", 0)


@pytest.fixture
def slack():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def webhook():
    with Receiver() as receiver:
        receiver.secret = "whsec_" + "c2lnbmluZy1rZXk9" * 2
        yield receiver


@pytest.fixture
def start_with_receivers(start_product, slack, webhook):
    def start(background=False, **config):
        receivers = {"slack_url": slack.url, "webhook_url": webhook.url, "webhook_secret": webhook.secret}
        product = start_product(config=receivers | config, background=background)
        product.settings(ramp_seconds=0)
        return product

    return start
