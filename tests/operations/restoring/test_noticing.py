"""A deployment finds out by itself that it was restored, and only then."""

import json
import shutil
import time

import pytest

from pushahead.cloud.writes import Write
from pushahead.local.firestore.databases import Databases
from pushahead.operations import dispatch
from tests.support.backups import DEFAULT, back_up, delete_database, restore
from tests.support.product import HOUR, MINUTE, tokens

pytestmark = pytest.mark.stand_in


def settings(product):
    return product.ok("GET", "/v1/settings")


def as_the_last_release_left_it(product):
    """Its settings don't say where they are."""
    product.local.scheduler.run_repair()
    store = product.local.cloud.store
    body = json.loads(store.firestore.get("system", ["settings"])["settings"].text("body"))
    del body["home"], body["restore"]
    store.commit(Write("system", "settings", {"body": json.dumps(body)}, keep_others=True))


def test_nothing_goes_from_the_first_instant_even_if_no_chore_ever_runs(product, switch_to, monkeypatch):
    product.book(tokens(1), in_seconds=MINUTE)
    product.ok("POST", "/v1/schedules", {"cron": "* * * * *", "time_zone": "UTC"} | _booking(product))
    product.ok("POST", "/v1/devices", {"devices": [{"token": tokens(1, start=5)[0], "opted_out": True}]})
    product = switch_to(product, back_up(product), previous=None)
    product.local.scheduler.enabled = False
    monkeypatch.setattr(dispatch, "CHORES", "no task is of this kind")
    product.book(tokens(1, start=1))
    product.ok("POST", "/push", {"notifications": [{"token": tokens(1, start=2), "platform": 2, "message": "Hi"}]})
    product.advance(10 * MINUTE)
    assert not product.seen()
    assert any("/topic_changes/" in path for path in back_up(product))  # FCM has not been told.
    assert settings(product)["paused"]
    reply = product.call("PATCH", "/v1/settings", {"paused": False})
    assert (reply.status_code, reply.json()["code"]) == (409, "restore_unchecked")


def _booking(product):
    return {name: value for name, value in product.body().items() if name != "send_at"}


def test_a_warm_instance_notices_a_restore_under_the_same_id(product):
    id = product.book(tokens(1), in_seconds=HOUR)
    backup = back_up(product)
    product.advance(2 * HOUR)
    delete_database(product, DEFAULT)
    product.local.scheduler.enabled = False
    product.advance(5 * MINUTE)
    restore(product, backup, DEFAULT)
    product.local.scheduler.enabled = True
    product.advance(10 * MINUTE)
    assert product.get(id)["paused_by"] == "restore"
    assert sum(product.seen().values()) == 1


def test_a_backup_from_the_last_release_is_known_by_its_age(product, switch_to):
    as_the_last_release_left_it(product)
    backup = back_up(product)
    product.advance(MINUTE)
    assert settings(switch_to(product, backup, previous=None))["restore"]


def test_an_upgrade_is_no_restore_even_of_a_database_that_was_once_restored(product, switch_to, redeploy):
    product = switch_to(product, back_up(product), previous=None)
    product.advance(10 * MINUTE)
    product.settings(paused=False)
    as_the_last_release_left_it(product)
    product = redeploy(product, database="restored")
    product.book(tokens(1))
    product.advance(10 * MINUTE)
    assert (len(product.seen()), settings(product)["restore"]) == (1, None)
    assert product.local.cloud.store.firestore.get("system", ["settings"])["settings"].text("body").count("uid") == 1


def test_a_copied_data_folder_is_no_restore(product, start_product, tmp_path):
    product.book(tokens(1), in_seconds=MINUTE)
    product.local.stop()
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    copy = start_product("copy")
    copy.advance(2 * MINUTE)
    assert len(copy.seen()) == 1


@pytest.mark.slow
def test_pushes_go_while_the_admin_api_is_down_and_another_id_is_still_noticed(product, switch_to, redeploy):
    product.local.firestore.databases.answering = False
    product = redeploy(product)
    product.book(tokens(1))
    product.advance(10 * MINUTE)
    assert len(product.seen()) == 1
    assert product.events("restore.database_unknown")
    assert settings(switch_to(product, back_up(product), previous=None))["paused"]


@pytest.mark.slow
def test_another_deployments_database_is_refused_until_it_is_taken_over(product, redeploy):
    product.book(tokens(1), in_seconds=MINUTE)
    product = redeploy(product, name="shop", fcm_project="shop")
    product.advance(2 * MINUTE)
    assert product.call("POST", "/v1/reservations", product.body()).json()["code"] == "misconfigured"
    (finding,) = product.ok("POST", "/v1/doctor")["findings"]
    assert "belongs to the deployment pushahead" in finding["detail"]
    assert not product.seen()
    product = redeploy(product, name="shop", previous_name="pushahead")
    product.advance(10 * MINUTE)
    assert len(product.seen()) == 1
    assert not settings(redeploy(product, name="shop"))["paused"]


@pytest.mark.slow
def test_pushes_wait_for_an_admin_api_that_hangs_only_once_an_hour(start_product, monkeypatch):
    asked = []
    monkeypatch.setattr(Databases, "_get", lambda *_: asked.append(1) or time.sleep(2.5) or b"")
    product = start_product()
    product.local.scheduler.enabled = False
    for token in tokens(5):
        product.book([token])
        product.advance(10 * MINUTE)
    assert (len(product.seen()), len(asked)) == (5, 1)
    product.local.scheduler.run_repair()
    assert len(asked) == 2


@pytest.mark.slow
def test_a_backup_from_the_last_release_is_noticed_once_the_admin_api_answers(product, switch_to):
    id = product.book(in_seconds=HOUR)
    as_the_last_release_left_it(product)
    backup = back_up(product)
    product.advance(2 * HOUR)
    product.local.firestore.databases.answering = False
    product = switch_to(product, backup, previous=None)
    product.local.scheduler.run_repair()
    product.local.firestore.databases.answering = True
    product.advance(20 * MINUTE)
    assert (product.get(id)["paused_by"], product.seen()) == ("restore", {})


@pytest.mark.slow
def test_whatever_notices_a_restore_starts_the_check(product, switch_to):
    id = product.book(in_seconds=MINUTE)
    backup = back_up(product)
    product.advance(2 * MINUTE)
    product = switch_to(product, backup, previous=None)
    product.local.scheduler.enabled = False
    found_at = settings(product)["restore"]["found_at"]
    product.advance(5)
    assert (product.get(id)["paused_by"], settings(product)["restore"]["found_at"]) == ("restore", found_at)


@pytest.mark.slow
@pytest.mark.parametrize("released", [False, True])
def test_a_copied_data_folder_under_another_name_is_a_dry_run_of_a_restore(
    product, start_product, tmp_path, monkeypatch, released
):
    if released:
        as_the_last_release_left_it(product)
    id = product.book(tokens(1))
    product.local.stop()
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    monkeypatch.setenv("PUSHAHEAD_DATABASE", "rehearsal")
    copy = start_product("copy")
    copy.local.scheduler.enabled = False
    copy.advance(1)
    assert (settings(copy)["restore"]["paused"], copy.seen()) == (1, {})
    copy.verb(id, "resume")
    copy.settings(paused=False)
    copy.local.stop()
    copy = start_product("copy")
    copy.advance(MINUTE)
    assert (settings(copy)["restore"], len(copy.seen())) == (None, 1)
