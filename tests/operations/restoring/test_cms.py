"""What becomes of hooks and synced posts after a restore."""

import pytest

from tests.support.backups import back_up
from tests.support.cms import action, call_hook, put_hook, sync, wanted
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import titles

pytestmark = pytest.mark.stand_in
NEW_SECRET = "b3RoZXItc2lnbmluZy1rZXk9"


def restored(product, backup, switch_to):
    product = switch_to(product, backup)
    product.local.scheduler.run_repair()
    product.advance(1)
    product.settings(paused=False)
    return product


def test_posts_keep_the_versions_and_the_pushes_that_they_had_since_the_backup(product, switch_to):
    at = product.after(HOUR)
    for id in ("withdrawn", "edited"):
        sync(product, 1, wanted("Slae", at), id)
    product.local.scheduler.run_repair()
    backup = back_up(product)
    sync(product, 3, None, "withdrawn")
    sync(product, 3, wanted("Sale", at), "edited")
    sync(product, 3, None, "draft")
    sync(product, 3, wanted("Sent", "now"), "sent")
    product.advance(MINUTE)

    product = restored(product, backup, switch_to)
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

    product = restored(product, backup, switch_to)
    assert [it["name"] for it in product.items("/v1/hooks")] == ["changed", "new", "untouched"]
    assert call_hook(product, {}, "changed", NEW_SECRET).ok
    assert sorted(it["hook"] for it in product.items("/v1/history") if it["by"] == "a restore") == [
        "changed",
        "deleted",
        "new",
    ]
