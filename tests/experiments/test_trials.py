from collections import Counter

import pytest

from tests.support.audiences import register
from tests.support.clock import fast_forward, seconds
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import ALL, VARIANTS, titles_by_address
from tests.support.trials import trial, tried


def test_each_variant_is_counted_and_named_in_the_results(product):
    id = tried(product, tokens(50) + tokens(5, "flaky") + tokens(5, "unregistered"), variants=VARIANTS)
    product.advance(5 * MINUTE)
    sent = titles_by_address(product)
    assert {it["address"]: it["variant"] for it in product.results(id, "outcome=accepted")} == sent
    assert {name: it["accepted"] for name, it in product.get(id)["variant_counts"].items()} == Counter(sent.values())


def test_the_rest_wait_then_go_once_with_a_lifetime_of_their_own(product):
    id = tried(product, tokens(80), trial=trial(), variants=VARIANTS, delivery={"expires_after_seconds": 10 * MINUTE})
    first, shown = titles_by_address(product), product.get(id)
    assert 0 < len(first) == shown["trial_state"]["size"] < 80
    assert (shown["status"], shown["trial_state"]["phase"]) == ("sending", "waiting")
    assert {name: it["accepted"] for name, it in shown["variant_counts"].items() if it["accepted"]} == Counter(
        first.values()
    )
    product.advance(HOUR - 2 * MINUTE)
    assert titles_by_address(product) == first
    product.advance(3 * MINUTE)
    assert product.get(id)["status"] == "sent"
    assert product.seen() == dict.fromkeys(tokens(80), 1)


def test_a_users_devices_stay_together_and_an_opt_out_during_the_wait_holds(product):
    register(product, *({"token": f"ok-{n}-{own}", "user_id": f"u{n}"} for n in range(40) for own in "xy"))
    id = tried(product, {"all": True}, trial=trial(percent=50), variants=VARIANTS)
    first = titles_by_address(product)
    assert all(first[f"{address[:-1]}x"] == first[f"{address[:-1]}y"] for address in first)
    leaver = next(f"ok-{n}-x" for n in range(40) if f"ok-{n}-x" not in first)
    register(product, {"token": leaver, "opted_out": True})
    product.advance(HOUR)
    assert product.counts(id) == {"accepted": 79, "skipped": 1}
    assert leaver not in product.seen()


def test_quiet_hours_and_the_spread_count_from_the_release(product):
    now = product.now()
    quiet = {"start": f"{(now.hour + 2) % 24:02}:00", "end": f"{(now.hour + 6) % 24:02}:00"}
    delivery = {"quiet_hours": quiet, "spread_seconds": 30}
    id = tried(
        product, tokens(12), trial={"percent": 1e-9, "wait_seconds": 3 * HOUR}, delivery=delivery, time_zone="UTC"
    )
    product.advance(7 * HOUR)
    loud = now.replace(minute=0, second=0, microsecond=0).timestamp() + 6 * HOUR
    after = sorted(seconds(item["at"]) - loud for item in product.fcm.inbox())
    assert product.counts(id) == {"accepted": 12}
    assert after[0] >= 0 and after[-1] >= 25


def test_a_person_chooses_what_the_rest_get(product):
    id = tried(product, tokens(60), trial=trial("ask"), variants=VARIANTS)
    first, resume = titles_by_address(product), f"{ALL}/{id}/resume"
    assert product.call("POST", resume, {"variant": "b"}).json()["code"] == "not_asking"
    product.advance(2 * HOUR)
    assert (product.get(id)["paused_by"], titles_by_address(product)) == ("trial", first)
    assert [product.call("POST", resume, body).status_code for body in ({"variant": "c"}, {"varient": "b"})] == [
        422
    ] * 2
    for _ in range(2):
        assert product.ok("POST", resume, {"variant": "b"})["winner"]["chosen_by"] == "person"
    product.advance(MINUTE)
    assert titles_by_address(product) == dict.fromkeys(tokens(60), "b") | first


def test_the_rest_expire_if_nobody_answers(product):
    id = tried(product, tokens(60), trial=trial("ask"), delivery={"expires_after_seconds": HOUR})
    first = len(product.seen())
    product.advance(2 * HOUR + MINUTE)
    assert (product.get(id)["status"], product.counts(id)) == ("expired", {"accepted": first, "skipped": 60 - first})


def test_a_cancel_during_the_wait_spares_the_rest(product):
    id = tried(product, tokens(60), trial=trial())
    first = len(product.seen())
    product.verb(id, "cancel")
    product.advance(MINUTE)
    assert product.get(id)["finished_at"]
    assert product.counts(id) == {"accepted": first, "skipped": 60 - first}


def test_the_rest_get_the_variant_that_was_opened_most_after_a_wait_beyond_the_window(product):
    id = tried(product, tokens(80), trial=trial("best", 50) | {"wait_seconds": 31 * DAY}, variants=VARIANTS, track=True)
    first, messages = titles_by_address(product), [it["message"] for it in product.fcm.inbox()]
    receipts = [it["data"]["pushahead"] for it in messages if it["notification"]["title"] == "b"]
    product.ok("POST", "/v1/opens", {"receipts": receipts})
    fast_forward(product, 31 * DAY + MINUTE)
    winner = product.get(id)["winner"]
    assert (winner["variant"], winner["sure"], winner["counts"]["b"]["opened"]) == ("b", True, len(receipts))
    assert titles_by_address(product) == dict.fromkeys(tokens(80), "b") | first


def test_a_trial_that_expires_while_all_sending_is_paused_lets_no_stale_push_out(product):
    delivery = {"spread_seconds": 20 * MINUTE, "expires_after_seconds": MINUTE}
    id = tried(product, tokens(30), trial={"percent": 50, "wait_seconds": MINUTE}, delivery=delivery)
    product.settings(paused=True)
    first = product.seen()
    product.advance(27 * MINUTE)
    product.settings(paused=False)
    product.advance(MINUTE)
    assert first and (product.get(id)["status"], product.seen()) == ("expired", first)


def test_an_empty_trial_admits_that_its_winner_proves_nothing(product):
    id = tried(product, tokens(12), trial=trial("best", 1e-9), variants=VARIANTS, track=True)
    product.advance(HOUR)
    winner = product.get(id)["winner"]
    assert (winner["variant"], winner["sure"]) == ("a", False)
    assert titles_by_address(product) == dict.fromkeys(tokens(12), "a")


def test_a_variant_that_fcm_refuses_trips_the_breaker_though_it_is_a_minority(product):
    variants = {name: {} for name in "abcd"} | {"e": {"message": {"unheard_of": 1}}}
    id = tried(product, tokens(2_000), variants=variants, strict=False)
    shown = product.get(id)
    assert shown["paused_by"] == "breaker" and "variant e" in shown["status_reason"]
    assert shown["counts"]["pending"] > 0


def test_a_booking_that_could_not_be_sent_names_its_field(product):
    def other(patch):
        return {"variants": {"a": {}, "b": patch}}

    cases = [
        ("variants", {"variants": {"a": {}}}),
        ("variants.b.to", other({"to": {"all": True}})),
        ("variants.b.message", other({"message": {"notification": {"body": "x" * 5_000}}})),
        ("variants.b.message.token", other({"message": {"token": "x"}})),
        ("variants.b.locales.ja.image", other({"locales": {"ja": {"image": "x"}}})),
        ("trial.then", {"trial": trial("best"), "variants": VARIANTS}),
        ("trial.percent", {"trial": trial(percent=100)}),
        ("trial", {"trial": trial(), "to": {"topic": "news"}}),
        ("trial", {"trial": trial(), "delivery": {"local_time": True}}),
        ("trial", {"trial": trial(), "delivery": {"expires_after_seconds": 366 * DAY}}),
    ]
    for field, fields in cases:
        reply = product.call("POST", ALL, product.body() | fields)
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, field)


@pytest.mark.stand_in
def test_repair_releases_the_rest_when_every_task_is_lost(product):
    id = tried(product, tokens(40), trial=trial())
    for task in product.local.tasks.waiting():
        product.local.tasks.lose(task.name)
    product.advance(HOUR + 10 * MINUTE)
    assert (product.get(id)["status"], product.seen()) == ("sent", dict.fromkeys(tokens(40), 1))


@pytest.mark.slow
def test_a_setup_error_of_apns_does_not_cost_fcm_the_rest_of_a_trial(product_without_ramp):
    product = product_without_ramp
    register(product, *tokens(40), *({"apns_token": f"{n:064x}"} for n in range(1, 41)))
    product.apns.script = lambda address, attempt: "forbidden"
    product.book({"all": True}, trial={"percent": 50, "wait_seconds": MINUTE}, delivery={"expires_after_seconds": HOUR})
    product.advance(DAY)
    assert product.seen() == dict.fromkeys(tokens(40), 1)
