"""Storage is slow, and some recipients are bad. Neither may hurt anyone else."""

import threading
import time

import pytest

from pushahead.cloud.logs import Event
from pushahead.sending.worker.reporter import DEAD_A_BATCH
from tests.support.audiences import register
from tests.support.faults import deciding, once, writes_to
from tests.support.product import MINUTE, tokens, until

pytestmark = pytest.mark.stand_in
TIMEOUT = 2.0


@pytest.fixture
def product(product_without_ramp):
    """Its requests time out in two seconds rather than fifteen."""
    product_without_ramp.local.cloud.senders._timeout = TIMEOUT
    return product_without_ramp


def assert_no_trouble_was_declared(product):
    assert not product.events(Event.OUTAGE) + product.events(Event.QUOTA_HOLD) + product.events(Event.SELF_PAUSED)


@pytest.mark.slow
def test_a_storage_stall_that_outlasts_a_requests_timeout_repeats_nobody(product):
    product.fcm.latency, everyone, stall_ends = 0.2, tokens(1_200), []

    def stall(rpc, request):
        if product.fcm.requests:
            stall_ends.append(time.monotonic() + 2 * TIMEOUT)
            time.sleep(max(0, stall_ends[0] - time.monotonic()))

    id = product.book(everyone)
    with deciding(product, stall):
        product.advance(MINUTE)
    assert product.seen() == dict.fromkeys(everyone, 1)
    assert product.counts(id) == {"accepted": 1_200}
    assert sum(arrival.real < stall_ends[0] for arrival in product.fcm.requests) <= 1_000
    assert_no_trouble_was_declared(product)


@pytest.mark.parametrize("answer", ["internal", "throttled", "hang"])
@pytest.mark.slow
def test_four_percent_of_tokens_that_never_succeed_hold_up_nobody_else(product, answer):
    everyone = tokens(1_500)
    bad = set(everyone[::25])  # Sixty, which would be most of the breaker's window.
    product.fcm.script = lambda address, attempt: answer if address in bad else None
    id = product.book(everyone, delivery={"max_retries": 1})
    product.advance()
    assert product.counts(id)["accepted"] == 1_440  # On a slow machine, the others' retries may be over too.
    product.advance(2 * MINUTE)
    assert product.counts(id) == {"accepted": 1_440, "unknown" if answer == "hang" else "failed": 60}
    assert_no_trouble_was_declared(product)


@pytest.mark.slow
def test_sending_goes_on_while_dead_addresses_are_being_marked(product):
    dead, live, sent_meanwhile = tokens(DEAD_A_BATCH, "unregistered"), tokens(1_500), threading.Event()
    register(product, *({"token": token} for token in dead[:3]))
    product.settings(max_per_second=400)

    def wait_for_more_requests():
        before = len(product.fcm.requests)
        until(lambda: len(product.fcm.requests) > before + 20, 20)
        sent_meanwhile.set()

    id = product.book(dead + live)
    once(product, lambda rpc, request: writes_to("devices", rpc, request), wait_for_more_requests)
    product.advance(MINUTE)
    assert sent_meanwhile.is_set()
    assert product.counts(id) == {"accepted": 1_500, "failed": DEAD_A_BATCH}
    assert [device["dead"] for device in product.items("/v1/devices")] == [True] * 3
