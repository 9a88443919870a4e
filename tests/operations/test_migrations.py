"""Migrations run to their end whatever happens on the way, and sends wait for them."""

from collections import Counter

import pytest

from pushahead.cloud.chore_progress import RETRY_AFTER
from pushahead.cloud.chores import Job
from pushahead.cloud.queries import select
from pushahead.local.faults import Fault
from pushahead.operations.doctor.diagnosis import diagnose
from pushahead.operations.migrations import MIGRATIONS, runner
from pushahead.operations.migrations.migration import Migration
from pushahead.people.devices import Device
from pushahead.project.current import current_settings
from tests.formats.documents import documents
from tests.support.audiences import register
from tests.support.clock import skip
from tests.support.faults import asks_for, deciding
from tests.support.product import HOUR, MINUTE, tokens
from tests.support.tasks import run_next_task

DEVICES = ["a", "b", "c"]


@pytest.fixture
def upgrade(product, monkeypatch):
    """Deploys a release with one more migration, which does `act` to each device."""

    def deploy(act, **fields):
        register(product, *DEVICES)

        def jobs(cloud, *_):
            return [Job("devices", select(Device, cloud.store), act)]

        fields["stragglers"] = jobs if fields.get("stragglers") else None
        monkeypatch.setattr(runner, "MIGRATIONS", [*MIGRATIONS, Migration(number=999, jobs=jobs, **fields)])

    return deploy


def finished(product):
    return 999 in current_settings(product.local.cloud, fresh=True).migrated


def doctors_word(product):
    return [it.detail for it in diagnose(product.local.cloud, patience=0).findings if it.check == "migrations"]


def test_a_new_deployment_sends_its_first_push_at_once_and_leaves_no_task(start_product):
    product = start_product(migrate=False)
    id = product.book(["first"])
    product.advance(1)
    assert product.counts(id) == {"accepted": 1}
    assert not runner.unfinished(current_settings(product.local.cloud, fresh=True))
    product.advance(2 * MINUTE)
    assert not product.local.tasks.waiting()


@pytest.mark.slow
def test_a_failing_item_holds_every_send_until_it_is_mended_and_loses_none(product, upgrade):
    product.settings(ramp_seconds=0)
    under_way = product.book(tokens(20), delivery={"spread_seconds": 4 * MINUTE})
    product.advance(MINUTE)
    sent, broken = product.seen(), {"b"}

    def act(device, cloud):
        assert device.id not in broken

    upgrade(act)
    single = product.book(["single"])
    product.advance(6 * MINUTE)
    assert 0 < len(sent) < 20 and product.seen() == sent and not finished(product)
    assert doctors_word(product) == ["These have not finished: 999. Sends are waiting for them."]
    assert product.events("chore.item_failed") and not product.events("request.crashed")

    broken.clear()
    product.advance(RETRY_AFTER.total_seconds() + 1)
    assert product.counts(single) == {"accepted": 1} and doctors_word(product) == []
    product.advance(10 * MINUTE)
    assert product.counts(under_way) == {"accepted": 20}
    assert [product.seen()[it] for it in (*tokens(20), "single")] == [1] * 21


def test_sends_do_not_wait_for_a_background_migration(product, upgrade):
    upgrade(lambda device, cloud: 1 / 0, background=True)
    product.local.scheduler.run_repair()
    id = product.book(["single"])
    product.advance()
    assert product.counts(id) == {"accepted": 1}
    assert doctors_word(product) == ["These have not finished: 999. Sends are not waiting for them."]


def test_a_long_migration_carries_on_by_task_and_an_early_failure_is_not_forgotten(product, upgrade):
    seen = []

    def act(device, cloud):
        seen.append(device.id)
        skip(product, 45)
        assert len(seen) > 1

    upgrade(act)
    runner.migrate(product.local.cloud)
    while not finished(product):
        assert run_next_task(product) == 204
    assert Counter(seen) == dict.fromkeys(DEVICES, 2)


def test_an_item_that_changes_meanwhile_is_read_again(product, upgrade):
    def act(device, cloud):
        if device.id == "b" and not device.locale:
            product.ok("POST", "/v1/devices", {"devices": [{"token": "b", "locale": "ja"}]})
        cloud.store.save(device.but(tags=("migrated",)))

    upgrade(act)
    runner.migrate(product.local.cloud)
    devices = product.items("/v1/devices")
    assert finished(product) and [it["tags"] for it in devices] == [["migrated"]] * 3
    assert [it["locale"] for it in devices if it["locale"]] == ["ja"]


def test_only_one_caller_runs_it_and_the_emergency_stop_is_kept(product, upgrade):
    seen = []

    def act(device, cloud):
        seen.append(device.id)
        runner.migrate(cloud)
        product.settings(paused=True)

    upgrade(act)
    runner.migrate(product.local.cloud)
    assert sorted(seen) == DEVICES and finished(product) and product.ok("GET", "/v1/settings")["paused"]


def test_a_send_takes_over_from_a_runner_that_stopped_with_the_lease(product, upgrade, impatient):
    upgrade(lambda device, cloud: None)
    id = product.book(["single"])
    with deciding(product, lambda *call: Fault.BEFORE if asks_for("devices", *call) else None):
        assert run_next_task(product) == 204
    product.advance(30)
    assert not product.seen()
    product.advance(2 * MINUTE)
    assert product.counts(id) == {"accepted": 1}


@pytest.mark.parametrize("has_run", [True, False])
def test_stragglers_are_looked_for_during_half_an_hour_but_never_in_a_new_project(product, upgrade, has_run):
    if has_run:
        product.local.scheduler.run_repair()
    began, looks = product.local.clock.seconds(), []
    upgrade(lambda device, cloud: device.id == "a" and looks.append(cloud.clock.seconds() - began), stragglers=True)
    product.local.scheduler.run_repair()
    product.advance(HOUR)
    assert finished(product) and not product.local.tasks.waiting()
    if has_run:
        assert len(looks) >= 55 and 30 * MINUTE <= looks[-1] < 32 * MINUTE
    else:
        assert len(looks) == 1


def test_an_erasure_is_kept_until_the_sends_that_it_must_search_have_been_migrated(product, upgrade):
    product.ok("POST", "/v1/devices", {"devices": [{"token": "anns", "user_id": "ann"}]})
    product.ok("DELETE", "/v1/users/ann?everything=true")
    upgrade(lambda device, cloud: 1 / 0, background=True)
    skip(product, HOUR)
    product.local.scheduler.run_sweep()
    product.advance()
    assert documents(product, "erasures")
