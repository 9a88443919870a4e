"""No commit outgrows Firestore's 10 MiB, which counts what it deletes."""

import threading

import pytest

from pushahead.cloud.store import BATCH_BYTES, COMMITS_AT_ONCE
from pushahead.cloud.writes import Write
from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, tokens
from tests.support.storage import stored

pytestmark = pytest.mark.stand_in


@pytest.mark.slow
def test_a_list_of_100_000_is_deleted_after_retention(product):
    product.verb(product.book(tokens(100_000), HOUR), "cancel")
    product.advance()
    skip(product, 91 * DAY)
    assert product.local.scheduler.run_sweep() == 200
    assert product.events("chore.item_failed") == []
    assert [name for name, documents in stored(product).items() if documents] == ["reservations"]


@pytest.mark.slow
def test_the_largest_devices_are_saved_and_erased_in_commits_that_leave_room_for_their_indexes(product):
    tags, sizes = [f"{n:02d}".ljust(100, "\U0001f600") for n in range(100)], []
    register(product, *tokens(40), user_id="ann")

    def measure(rpc, request):
        if rpc == "Commit":
            devices = sum("/devices/" in (write.update.name or write.delete) for write in request.writes)
            sizes.append((devices, request.ByteSize()))

    with deciding(product, measure):
        assert register(product, *tokens(100), user_id="ann", tags=tags) == {"count": 100, "created": 60, "updated": 40}
        assert product.ok("DELETE", "/v1/users/ann") == {"deleted": 100}
    assert max(size for _, size in sizes) < 4 * 2**20
    assert max(devices for devices, _ in sizes) < 60


def test_a_long_run_of_writes_goes_side_by_side_and_is_never_all_in_memory(product):
    together, made, ahead = threading.Barrier(COMMITS_AT_ONCE, timeout=5), [], []
    size, a_commit = BATCH_BYTES // 4, 3

    def writes():
        for number in range(2 * COMMITS_AT_ONCE * a_commit):
            made.append(number)
            yield Write("chunks", str(number), {"body": "x" * size})

    def meet(rpc, _):
        together.wait()
        ahead.append(len(made))

    with deciding(product, meet):
        product.local.cloud.store.write_in_batches(writes())
    assert ahead[0] == COMMITS_AT_ONCE * a_commit + 1
    assert len(product.local.cloud.store.firestore.get("chunks", list(map(str, made)))) == len(made)
