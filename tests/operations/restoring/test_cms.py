"""What becomes of hooks and synced posts after a restore."""

import pytest

from tests.support.audiences import register
from tests.support.backups import back_up
from tests.support.cms import (
    EVERYONE,
    POST,
    action,
    call_hook,
    in_tokyo,
    put_hook,
    started_for_nobody_yet,
    sync,
    wanted,
)
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.reservations import ALL, titles

pytestmark = pytest.mark.stand_in
NEW_SECRET = "b3RoZXItc2lnbmluZy1rZXk9"


def backed_up(product):
    product.local.scheduler.run_repair()
    return back_up(product)


def checked(product):
    product.local.scheduler.run_repair()
    product.advance(1)
    product.settings(paused=False)
    return product


def test_posts_keep_the_versions_and_the_pushes_that_they_had_since_the_backup(product, switch_to):
    at = product.after(HOUR)
    for id in ("withdrawn", "edited"):
        sync(product, 1, wanted("Slae", at), id)
    backup = backed_up(product)
    sync(product, 3, None, "withdrawn")
    sync(product, 3, wanted("Sale", at), "edited")
    sync(product, 3, None, "draft")
    sync(product, 3, wanted("Sent", "now"), "sent")
    product.advance(MINUTE)

    product = checked(switch_to(product, backup))
    ids = ("withdrawn", "edited", "draft", "sent")
    assert {action(product, 2, wanted("Late", at), id) for id in ids} == {"outdated"}
    assert [action(product, 4, wanted("Sale", at), id) for id in ids] == ["booked", "edited", "booked", "too_late"]
    product.verb("edited", "resume")
    product.advance(2 * HOUR)
    assert titles(product).count("Sale") == 3


def test_hooks_are_as_they_were_just_before_the_restore(product, switch_to):
    for name in ("changed", "deleted", "untouched"):
        put_hook(product, name=name)
    backup = back_up(product)
    put_hook(product, name="changed", secret=NEW_SECRET)
    put_hook(product, name="new")
    product.ok("DELETE", "/v1/hooks/deleted")

    product = checked(switch_to(product, backup))
    assert [it["name"] for it in product.items("/v1/hooks")] == ["changed", "new", "untouched"]
    assert call_hook(product, {}, "changed", NEW_SECRET).ok
    assert sorted(it["hook"] for it in product.items("/v1/history") if it["by"] == "a restore") == [
        "changed",
        "deleted",
        "new",
    ]


def test_a_post_published_again_just_after_a_restore_is_pushed(product, switch_to):
    at = product.after(HOUR)
    sync(product, 1, wanted("Slae", at))
    backup = backed_up(product)
    sync(product, 2, None)
    product = switch_to(product, backup)
    assert action(product, 3, wanted("Sale", at)) == "edited"
    checked(product).advance(2 * HOUR)
    assert product.get(POST)["status"] == "sent"


def test_a_late_call_just_after_a_restore_does_not_push_an_unpublished_post(product, switch_to):
    at = product.after(HOUR)
    backup = backed_up(product)
    sync(product, 3, None)
    product = switch_to(product, backup)
    sync(product, 2, wanted("Retracted", at))
    checked(product)
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_a_push_withdrawn_and_retired_since_the_backup_is_not_sent(product, switch_to):
    product.settings(retention_days=1)
    sync(product, 1, wanted("Retracted", product.after(4 * DAY)))
    backup = backed_up(product)
    sync(product, 2, None)
    product.advance(3 * DAY)
    product = checked(switch_to(product, backup))
    product.advance(2 * DAY)
    assert titles(product) == []


def test_a_post_retired_and_then_pushed_since_the_backup_is_not_pushed_again(product, switch_to):
    product.settings(retention_days=1)
    sync(product, 1, wanted("Sale", product.after(HOUR)))
    sync(product, 2, None)
    product.advance(MINUTE)
    backup = backed_up(product)
    product.advance(3 * DAY)
    at = product.after(0)
    sync(product, 3, wanted("Sale", at))
    product.advance(MINUTE)
    assert titles(product) == ["Sale"]
    product = checked(switch_to(product, backup))
    action(product, 3, wanted("Sale", at))
    product.advance(MINUTE)
    assert not product.fcm.requests


def test_a_persons_cancel_of_a_withdrawn_push_outlasts_a_restore(product, switch_to):
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    sync(product, 2, None)
    product.advance(1)
    backup = backed_up(product)
    sync(product, 3, wanted("Sale", at))
    product.verb(POST, "cancel")
    product.advance(1)
    product = checked(switch_to(product, backup))
    assert action(product, 4, wanted("Sale", at)) == "stopped"


def test_a_later_check_leaves_hooks_as_they_have_become_since_the_restore(product, switch_to):
    for name in ("changed", "deleted"):
        put_hook(product, name=name)
    product = checked(switch_to(product, backed_up(product)))
    put_hook(product, name="changed", secret=NEW_SECRET)
    put_hook(product, name="new")
    product.ok("DELETE", "/v1/hooks/deleted")
    product.ok("POST", "/v1/restore-check")
    checked(product)
    assert [it["name"] for it in product.items("/v1/hooks")] == ["changed", "new"]
    assert call_hook(product, {}, "changed", NEW_SECRET).ok


def test_it_does_not_copy_the_push_of_a_post_unpublished_since_the_switch(product, switch_to):
    backup = backed_up(product)
    sync(product, 1, wanted("Retracted", product.after(HOUR)))
    product = switch_to(product, backup)
    assert action(product, 2, None) == "cancelled"
    checked(product)
    product.call("POST", f"{ALL}/{POST}/resume")
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_a_partly_sent_push_withdrawn_just_after_the_switch_is_not_sent_again(product, switch_to):
    register(product, {"token": "ok-1", "time_zone": "Asia/Tokyo"}, {"token": "ok-2", "time_zone": "UTC"})
    fields = EVERYONE | {"delivery": {"local_time": True}}
    sync(product, 1, wanted("Sale", in_tokyo(product, 6 * HOUR), **fields))
    backup = backed_up(product)
    product.advance(7 * HOUR)
    assert product.seen() == {"ok-1": 1}
    product = switch_to(product, backup)
    sync(product, 2, None)
    checked(product)
    action(product, 3, wanted("Sale", in_tokyo(product, HOUR), **fields))
    product.advance(DAY)
    assert "ok-1" not in product.seen()


def test_a_push_that_the_backup_caught_being_stopped_is_not_sent_again(product, switch_to):
    booking = started_for_nobody_yet(product, "quiet_hours")
    sync(product, 2, None)
    backup = back_up(product)
    product.advance(5)
    again = booking(0)
    assert action(product, 3, again) == "booked"
    product.advance(6 * HOUR)
    assert titles(product) == ["Embargoed"]
    product = checked(switch_to(product, backup))
    product.local.scheduler.run_repair()
    product.advance(10 * MINUTE)
    action(product, 4, again)
    product.advance(HOUR)
    assert not product.fcm.requests


def test_it_keeps_a_persons_pause_on_a_withdrawn_push(product, switch_to):
    at = product.after(HOUR)
    sync(product, 1, wanted("Held by legal", at))
    backup = backed_up(product)
    product.verb(POST, "pause")
    sync(product, 2, None)
    product.advance(1)
    product = checked(switch_to(product, backup))
    sync(product, 3, wanted("Held by legal", at))
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_it_knows_that_a_withdrawn_push_was_followed_up(product, switch_to):
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    backup = backed_up(product)
    sync(product, 2, None)
    product.advance(1)
    product.book({"unsent_of": POST})
    product.advance(MINUTE)
    assert len(product.fcm.requests) == 1
    product = checked(switch_to(product, backup))
    action(product, 3, wanted("Sale", at))
    product.advance(2 * HOUR)
    assert not product.fcm.requests
