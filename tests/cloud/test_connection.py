"""Connections that die in silence, and calls that are slow or never answered."""

import threading
import time
from itertools import count

import grpc
import pytest

from pushahead.cloud import firestore, outages, tasks
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.gaurun.stats import adding, totals
from pushahead.local.faults import Fault
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from tests.support.faults import deciding, failing, just_before
from tests.support.product import HOUR
from tests.support.reservations import ALL

pytestmark = pytest.mark.stand_in
DEADLINE = 1.0


@pytest.fixture(autouse=True)
def short_deadlines(monkeypatch):
    monkeypatch.setattr(firestore, "CALL_SECONDS", DEADLINE)
    monkeypatch.setattr(tasks, "CALL_SECONDS", DEADLINE)
    monkeypatch.setattr(outages, "RETRY_SECONDS", DEADLINE / 2)  # Shorter than a deadline, as it really is.


@pytest.fixture
def channels(monkeypatch):
    """The address of each channel that is opened."""
    opened, open_channel = [], grpc.insecure_channel
    monkeypatch.setattr(grpc, "insecure_channel", lambda to, *rest: opened.append(to) or open_channel(to, *rest))
    return opened


@pytest.mark.parametrize("service", ["firestore", "tasks"])
@pytest.mark.slow
def test_requests_that_meet_a_dead_connection_succeed_and_share_one_new_one(start_product, channels, service):
    product = start_product(cables=True)
    product.book(["ok-first"], HOUR)
    channels.clear()
    assert product.local.silence(service)
    replies = side_by_side(lambda n: product.ok("POST", ALL, product.body([f"ok-{n}"], HOUR)), range(6))
    assert [reply["status"] for reply in replies] == ["enqueued"] * 6
    assert len(channels) == 1
    product.advance(2 * HOUR)
    assert list(product.seen().values()) == [1] * 7


def test_a_call_under_way_outlives_the_replacement_of_its_channel(product, monkeypatch):
    cloud, id = product.local.cloud, product.book(["ok-1"], HOUR)
    arrived, replaced, reads, queries = threading.Event(), threading.Event(), count(1), count(1)

    def decide(rpc, _):
        if rpc == "BatchGetDocuments" and next(reads):
            arrived.set()
            replaced.wait(30)
        elif rpc == "RunQuery" and next(queries) == 1:
            replaced.wait(30)

    def time_out_meanwhile():
        assert arrived.wait(30)
        monkeypatch.setattr(firestore, "CALL_SECONDS", DEADLINE)
        found = Reservations(cloud.store).listed().exists()
        replaced.set()
        return found

    monkeypatch.setattr(firestore, "CALL_SECONDS", 30)
    with deciding(product, decide):
        calls = [lambda: cloud.store.get(Reservation, id).id, time_out_meanwhile]
        assert side_by_side(lambda call: call(), calls) == [id, True]
    assert (next(reads), next(queries)) == (2, 3)


def test_a_commit_that_lands_but_times_out_is_known_for_our_own(product):
    cloud, id = product.local.cloud, product.book(["ok-1"], HOUR)
    reservation = cloud.store.get(Reservation, id)
    product.local.network.set(commit_ms=1_400 * DEADLINE)  # It lands halfway.
    threading.Timer(DEADLINE / 2, lambda: product.local.network.set(commit_ms=0)).start()
    began = time.monotonic()
    saved = cloud.store.save(reservation.but(revision=7))
    assert time.monotonic() - began > DEADLINE
    stored = cloud.store.get(Reservation, id)
    assert (stored.revision, stored.version) == (7, saved.version)


def test_a_slow_call_keeps_its_channel(product, channels):
    id = product.book(["ok-1"], HOUR)
    channels.clear()
    with just_before(product, "BatchGetDocuments", lambda: time.sleep(DEADLINE / 2)):
        assert product.get(id)["status"] == "enqueued"
    assert channels == []


def test_a_service_that_never_answers_gets_two_tries(product):
    calls, over = [], threading.Event()
    with deciding(product, lambda rpc, _: calls.append(rpc) or (over.wait(30) and None)), pytest.raises(Unavailable):
        Reservations(product.local.cloud.store).listed().exists()
    over.set()
    assert calls == ["RunQuery"] * 2


def test_a_bare_increment_whose_reply_is_lost_is_not_added_again(product):
    store = product.local.cloud.store
    with failing(product, "Commit", fault=Fault.AFTER), pytest.raises(Unavailable):
        store.commit(adding("a", {"sent": 1}))
    assert totals(["sent"], store) == {"sent": 1}


def test_a_lost_reply_leaves_two_unnamed_tasks_and_one_push(product):
    names = []

    def lose_the_first(rpc, request):
        if rpc == "CreateTask":
            names.append(request.task.name)
        return Fault.AFTER if rpc == "CreateTask" and len(names) == 1 else None

    with deciding(product, lose_the_first):
        id = product.book(["ok-1"], HOUR)
    assert (names, len(product.local.tasks.waiting())) == (["", ""], 2)
    product.advance(2 * HOUR)
    assert (product.seen(), product.counts(id), product.local.tasks.waiting()) == ({"ok-1": 1}, {"accepted": 1}, [])
