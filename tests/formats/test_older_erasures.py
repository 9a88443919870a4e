"""An erasure reaches what earlier releases stored, and one that they left unfinished is finished."""

import pytest

from pushahead.cloud.tasks import CHORES, Task
from pushahead.operations import dispatch
from pushahead.people.erasure.daily_pass import ERASE
from tests.formats.samples import HERE, SAMPLES
from tests.support.product import DAY
from tests.support.storage import erasures_left, holding

pytestmark = pytest.mark.stand_in


@pytest.mark.slow
def test_an_erasure_that_was_waiting_is_finished_once_the_migrations_are(open_sample):
    product, _ = open_sample(HERE / "2", migrate=False)
    dispatch.wake(Task(kind=CHORES, id=ERASE), product.local.cloud)
    assert holding(product, "swept_at") == set() != holding(product, '"dees"')
    product.advance(600)
    product.advance(2 * DAY)
    assert (holding(product, '"dee"', '"dees"'), erasures_left(product)) == (set(), 0)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
@pytest.mark.slow
def test_everyone_in_a_sample_can_be_erased(open_sample, sample):
    product, _ = open_sample(sample)
    devices = product.items("/v1/devices")
    users = {it["user_id"] for it in devices} - {None}
    addresses = [it["token"] or it["fid"] or it["apns_token"] for it in devices]
    names = [f'"{name}"' for name in (*users, *addresses) if not name.isdigit()]  # Numbers are also other keys.
    assert "chunks" in dict(holding(product, *names))
    for path in (*(f"users/{it}" for it in users), *(f"devices?address={it}" for it in addresses)):
        product.ok("DELETE", f"/v1/{path}")
    product.advance(2 * DAY)
    assert (holding(product, *names), erasures_left(product)) == (set(), 0)
