"""What becomes of events and waiting pushes after a restore."""

import pytest

from tests.support.backups import back_up
from tests.support.clock import start_of_day
from tests.support.product import DAY, HOUR, MINUTE
from tests.support.triggers import (
    NIGHT,
    counts_of,
    event,
    gathered_and_stopped,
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


def checked(product, *resumed):
    product.local.scheduler.run_repair()
    product.advance(1)
    for name in resumed:
        product.ok("POST", f"/v1/triggers/{name}/resume")
    product.settings(paused=False)
    return product.without_chores()


def with_carts(product):
    give_phones(product.without_chores(), *USERS)
    put_trigger(product, "cart", "cart_changed", "{{ user_id }}", after_seconds=2 * HOUR, unless=["paid"])
    put_trigger(product, "welcome", "signed_up", "Welcome {{ user_id }}", once=True)
    tell(product, "cart_changed", "reminded", at=product.after(-HOUR - 30 * MINUTE))
    tell_all(product, *(event("cart_changed", it) for it in ("paid", "waiting", "restarted")))
    return backed_up(product)


@pytest.mark.slow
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


def test_a_send_that_was_under_way_is_brought_over_for_review(product, switch_to):
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "sold", "sold")
    backup = backed_up(product)
    tell(product, "sold")
    id = gathered_and_stopped(product)

    product = checked(switch_to(product, backup))
    assert product.get(id)["paused_by"] == "restore"
    product.verb(id, "resume")

    assert (pushed(product, HOUR), counts_of(product, "sold")) == (["Hello"], {"accepted": 1})


def test_a_reminder_that_quiet_hours_have_put_off_since_goes_once(product, switch_to):
    start_of_day(product)
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "cart", "cart_changed", after_seconds=MINUTE, **NIGHT)
    tell(product, "cart_changed")
    backup = backed_up(product)
    product.advance(2 * MINUTE)
    assert pushed(checked(switch_to(product, backup)), DAY) == ["Hello"]


def test_resuming_a_trigger_that_the_restore_paused_drops_nothing(product, switch_to):
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "sold", "sold")
    backup = backed_up(product)
    put_trigger(product, "sold", "sold", "Mended")
    product = switch_to(product, backup)
    tell(product, "sold")
    assert pushed(checked(product, "sold"), MINUTE) == ["Hello"]


def test_a_digest_is_neither_sent_again_nor_lost_to_a_second_check(product, switch_to):
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "likes", "liked", "{{ event_count }}", digest_seconds=HOUR)
    tell_all(product, *[event("liked")] * 4)
    product.advance(5)
    backup = backed_up(product)
    assert pushed(product, HOUR + MINUTE) == ["1", "3"]
    product = switch_to(product, backup)
    product.ok("GET", "/v1/settings")
    tell(product, "liked")
    assert pushed(checked(product), 10 * MINUTE) == []

    product.ok("POST", "/v1/restore-check")

    assert pushed(checked(product), DAY) == ["1"]


def test_a_trigger_is_copied_even_past_a_limit(product, switch_to):
    for number in range(20):
        put_trigger(product, f"day-{number}", "signed_up")
    backup = backed_up(product)
    product.ok("DELETE", "/v1/triggers/day-0")
    put_trigger(product, "new", "signed_up")
    assert len(checked(switch_to(product, backup)).items("/v1/triggers")) == 21


def test_a_trigger_made_again_since_the_backup_keeps_its_waits(product, switch_to):
    give_phones(product.without_chores(), "ann", "bob")
    put_trigger(product, "cart", "cart", "{{ user_id }}", after_seconds=HOUR)
    tell(product, "cart", "bob")
    backup = backed_up(product)
    product.ok("DELETE", "/v1/triggers/cart")
    put_trigger(product, "cart", "cart", "{{ user_id }}", after_seconds=HOUR)
    tell(product, "cart", "ann")
    assert pushed(checked(switch_to(product, backup), "cart"), DAY) == ["ann"]


def test_a_trigger_resumed_since_the_backup_drops_nothing(product, switch_to):
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "sold", "sold", paused=True)
    backup = backed_up(product)
    product.ok("POST", "/v1/triggers/sold/resume")
    product = switch_to(product, backup)
    tell(product, "sold")
    assert pushed(checked(product, "sold"), MINUTE) == ["Hello"]


def test_a_held_digest_survives_an_event_that_comes_before_the_check(product, switch_to):
    start_of_day(product)
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "likes", "liked", "{{ event_count }}", digest_seconds=600, **NIGHT)
    backup = backed_up(product)
    tell_all(product, *[event("liked")] * 5)
    product.advance(HOUR)
    product = switch_to(product, backup)
    tell(product, "liked")
    assert sum(map(int, pushed(checked(product), DAY))) == 6


def test_a_second_check_does_not_repeat_what_went_since_the_last_repair(product, switch_to):
    start_of_day(product)
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "sold", "sold", **NIGHT)
    backup = backed_up(product)
    tell(product, "sold")
    product.advance(HOUR)
    product = checked(switch_to(product, backup))
    product.advance(7 * HOUR - 2 * MINUTE)
    product.local.scheduler.run_repair()
    product.advance(4 * MINUTE)
    assert pushed(product, 1) == ["Hello"]
    product.ok("POST", "/v1/restore-check")
    assert pushed(checked(product), DAY) == ["Hello"]


def test_an_older_event_before_the_check_does_not_outrank_a_newer_wait(product, switch_to):
    """An event that comes before the check, and is older than the one that the old database waits on."""
    give_phones(product.without_chores(), "ann")
    put_trigger(product, "cart", "cart", "{{ event.item }}", after_seconds=HOUR)
    backup = backed_up(product)
    product.advance(10 * MINUTE)
    tell(product, "cart", values={"item": "new"})
    product.advance(MINUTE)
    product = switch_to(product, backup)
    tell(product, "cart", at=product.after(-5 * MINUTE), values={"item": "old"})
    assert pushed(checked(product), DAY) == ["new"]
