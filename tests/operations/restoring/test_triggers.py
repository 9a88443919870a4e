"""What becomes of events and waiting pushes after a restore."""

import pytest

from tests.support.backups import back_up
from tests.support.clock import start_of_day
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.triggers import (
    counts_of,
    event,
    give_phones,
    pushed,
    put_trigger,
    tell,
    tell_all,
)

pytestmark = pytest.mark.stand_in
USERS = ("reminded", "paid", "waiting", "restarted", "new", "unsent")


def backed_up(product):
    product.local.scheduler.run_repair()
    return back_up(product)


def checked(product):
    product.local.scheduler.run_repair()
    product.advance(1)
    product.settings(paused=False)
    return product.without_chores()


def with_carts(product):
    give_phones(product.without_chores(), *USERS)
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=2 * HOUR, unless=["paid"])
    put_trigger(product, "welcome", "signed_up", "Welcome {{ user_id }}", once=True)
    tell(product, "cart_changed", "reminded", at=product.after(-HOUR - 30 * MINUTE))
    tell_all(product, *(event("cart_changed", it) for it in ("paid", "waiting", "restarted")))
    return backed_up(product)


def test_what_happened_since_the_backup_is_neither_lost_nor_pushed_again(product, switch_to):
    backup = with_carts(product)
    tell(product, "signed_up", "new", id=1)
    assert sorted(pushed(product, HOUR)) == ["Welcome new", "reminded"]
    tell_all(product, event("paid", "paid"), event("cart_changed", "restarted"), event("cart_changed", "new"))
    tell(product, "signed_up", "unsent")

    product = checked(switch_to(product, backup))

    assert tell_all(product, event("signed_up", "new", id=1), event("signed_up", "new", id=2))["repeated"] == 1
    assert pushed(product, HOUR + 10) == ["Welcome unsent", "waiting"]
    assert sorted(pushed(product, DAY)[2:]) == ["new", "restarted"]

    product.ok("POST", "/v1/restore-check")
    assert len(pushed(checked(product), DAY)) == 4


def test_with_no_old_database_what_fell_due_before_the_restore_is_dropped(product, switch_to):
    backup = with_carts(product)
    product.advance(HOUR)
    product = checked(switch_to(product, backup, previous="deleted"))
    assert sorted(pushed(product, DAY)) == ["paid", "restarted", "waiting"]


def test_triggers_that_were_made_or_changed_since_are_paused(product, switch_to):
    for name in ("same", "edited", "paused", "deleted"):
        put_trigger(product, name, "sold")
    backup = backed_up(product)
    put_trigger(product, "edited", "sold", "Mended")
    put_trigger(product, "new", "liked")
    product.ok("POST", "/v1/triggers/paused/pause")
    product.ok("DELETE", "/v1/triggers/deleted")

    product = checked(switch_to(product, backup))

    statuses = {it["id"]: it["status"] for it in product.items("/v1/triggers")}
    assert statuses == dict.fromkeys(("edited", "paused", "deleted", "new"), "paused") | {"same": "active"}
    assert tell(product, "liked")["accepted"] == 1


def test_a_send_that_quiet_hours_were_holding_is_brought_over_for_review(product, switch_to):
    start_of_day(product)
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "sold", "sold", time_zone="UTC", delivery={"quiet_hours": {"from": "00:00", "to": "08:00"}})
    backup = backed_up(product)
    tell(product, "sold")
    product.advance(HOUR)

    product = checked(switch_to(product, backup))
    (send,) = product.items("/v1/reservations?origin=trigger&paused_by=restore")
    product.verb(send["id"], "resume")

    assert (pushed(product, DAY), counts_of(product, "sold")) == (["Hello"], {"accepted": 1})
