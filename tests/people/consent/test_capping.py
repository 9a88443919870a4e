from collections import Counter
from itertools import count, islice

import pytest

from pushahead.cloud.firestore import Query
from pushahead.people.caps import pages as caps
from pushahead.sending.filtering import chain as screener
from tests.support.audiences import register
from tests.support.clock import go_to, hours, skip_to, start_of_day
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, MINUTE, tokens, until
from tests.support.schedules import schedule


def cap(product, most, per_seconds=DAY):
    product.settings(ramp_seconds=0, categories={"offers": {"cap": {"max": most, "per_seconds": per_seconds}}})


def send(product, to, **fields):
    id = product.book(to, **{"category": "offers"} | fields)
    product.advance(1)
    return Counter(it["reason"] or it["outcome"] for it in product.results(id))


def pages(product):
    return product.local.cloud.store.firestore.find(Query("caps", limit=1_000))


def test_the_window_rolls_and_counts_only_its_own_category(product):
    cap(product, 2, HOUR)
    product.settings(categories={"news": {"cap": {"max": 1, "per_seconds": HOUR}}})
    assert send(product, ["a"]) == {"accepted": 1}
    product.advance(30 * MINUTE)
    assert send(product, ["a"], category=None) == send(product, ["a"], category="news") == {"accepted": 1}
    assert send(product, ["a"]) == {"accepted": 1}
    assert send(product, ["a", "b"]) == {"CAPPED": 1, "accepted": 1}
    product.advance(29 * MINUTE)
    assert send(product, ["a"]) == {"CAPPED": 1}
    product.advance(MINUTE + 5)
    assert [send(product, ["a"]) for _ in range(2)] == [{"accepted": 1}, {"CAPPED": 1}]


def test_two_sends_cannot_both_take_the_last_place(product):
    cap(product, 1)
    ids, raced = [product.book(["a"], category="offers") for _ in range(2)], []
    first, second = product.local.tasks.waiting()

    def race(rpc, request):
        if "/caps/" in str(getattr(request, "writes", "")) and not raced:
            raced.append(True)
            product.local.dispatcher.deliver(second)

    with deciding(product, race):
        product.local.dispatcher.deliver(first)
    product.advance(MINUTE)
    assert raced and product.seen() == {"a": 1}
    assert sorted(product.results(id)[0]["reason"] or "" for id in ids) == ["", "CAPPED"]


def test_a_retry_counts_once(product):
    cap(product, 2)
    id = product.book(["flaky-1"], category="offers")
    product.advance(10 * MINUTE)
    assert product.counts(id) == {"accepted": 1} and product.seen()["flaky-1"] > 1
    assert [send(product, ["flaky-1"]) for _ in range(2)] == [{"accepted": 1}, {"CAPPED": 1}]


def partly_sent(product, to):
    """It has taken everyone's place, but has sent to only some."""
    id = product.book(to, category="offers", delivery={"spread_seconds": 50, "expires_after_seconds": 30 * DAY})
    product.advance(15)
    assert 0 < len(product.seen()) < len(to)
    return id


def test_those_whom_a_cancel_spared_keep_their_places(product):
    cap(product, 1)
    product.verb(partly_sent(product, tokens(5)), "cancel")
    product.advance(1)
    sent = len(product.seen())
    assert send(product, tokens(5)) == {"CAPPED": sent, "accepted": 5 - sent}
    assert product.seen() == dict.fromkeys(tokens(5), 1)


def test_a_paused_send_holds_no_places_and_asks_again_when_resumed(product):
    cap(product, 1, 7 * DAY)
    id = partly_sent(product, tokens(5))
    product.verb(id, "pause")
    product.advance(2 * DAY)
    waiting = [it for it in tokens(5) if it not in product.seen()]
    assert send(product, waiting[:1]) == {"accepted": 1}
    product.verb(id, "resume")
    product.advance(MINUTE)
    assert product.counts(id) == {"accepted": 4, "skipped": 1}
    product.advance(6 * DAY)  # Only those from before the pause have left the window.
    assert send(product, tokens(5)) == {"CAPPED": len(waiting), "accepted": 5 - len(waiting)}


def test_someone_who_had_said_no_took_no_place(product):
    cap(product, 1)
    for on, ending in ((False, "WITHDRAWN"), (True, "accepted")):
        register(product, "a", categories={"offers": on})
        assert send(product, ["a"]) == {ending: 1}


def test_a_full_page_splits_and_loses_no_count(product, monkeypatch):
    monkeypatch.setattr(caps, "SPLIT_BYTES", 500)
    cap(product, 2)
    neighbours = list(islice((it for n in count() if caps.hash_of(it := f"ok-{n}").startswith("00")), 40))
    assert [send(product, neighbours) for _ in range(3)] == [{"accepted": 40}, {"accepted": 40}, {"CAPPED": 40}]
    assert len(pages(product)) > 5
    product.advance(3 * DAY)
    assert [send(product, neighbours) for _ in range(3)] == [{"accepted": 40}, {"accepted": 40}, {"CAPPED": 40}]


def test_counts_hold_no_address_and_are_deleted_after_their_window(product):
    cap(product, 1, 3 * DAY)
    send(product, ["some-address"])
    product.advance(2 * DAY)
    assert ["some-address" in page.text("body") for page in pages(product)] == [False]
    product.advance(2 * DAY + HOUR)
    assert not pages(product)


@pytest.mark.slow
def test_a_slow_send_holds_places_only_a_minute_ahead(start_product):
    product, everyone = start_product(background=True), tokens(1_000)
    cap(product, 1)
    slow = product.book(everyone, category="offers", delivery={"max_per_second": 1})
    until(lambda: product.fcm.requests)
    quick = product.finished(product.book(everyone, category="offers"))
    product.verb(slow, "cancel")
    assert 0 < quick["counts"]["skipped"] <= 61
    assert max(product.seen().values()) == 1


def test_a_shard_that_is_filtered_in_portions_reaches_everyone_once(product, monkeypatch):
    monkeypatch.setattr(screener, "CLAIM_SECONDS", 0.1)
    cap(product, 1)
    assert send(product, tokens(90), delivery={"max_per_second": 200}) == {"accepted": 90}
    assert product.seen() == Counter(tokens(90))


@pytest.mark.parametrize("to", [["third"], ["first"], {"all": True}, {"users": ["u"]}])
def test_a_device_keeps_its_count_when_its_address_changes(product, to):
    cap(product, 2)
    for address in ("first", "second"):
        register(product, address, device_id="phone", user_id="u")
        assert send(product, to if isinstance(to, dict) else [address]) == {"accepted": 1}
    register(product, "third", device_id="phone", user_id="u")
    assert send(product, to) == {"CAPPED": 1}
    product.advance(DAY + MINUTE)
    assert send(product, to) == {"accepted": 1}


def test_a_count_is_found_at_the_old_address_after_its_page_has_split(product, monkeypatch):
    monkeypatch.setattr(caps, "SPLIT_BYTES", 200)
    cap(product, 2)
    register(product, "old", device_id="phone")
    assert [send(product, ["old"]) for _ in range(2)] == [{"accepted": 1}] * 2
    assert len(pages(product)) > 1
    register(product, "new", device_id="phone")
    assert send(product, ["new"]) == {"CAPPED": 1}


def test_a_retry_that_follows_a_device_counts_once(product):
    cap(product, 2)
    register(product, "flaky-1", device_id="phone")
    send(product, ["flaky-1"])
    register(product, "new", device_id="phone")
    product.advance(MINUTE)
    assert [send(product, ["new"]) for _ in range(2)] == [{"accepted": 1}, {"CAPPED": 1}]
    assert product.seen() == {"flaky-1": 1, "new": 2}


def test_a_place_that_was_never_used_at_the_old_address_does_not_count(product):
    cap(product, 1)
    first, second = sorted("ab", key=caps.hash_of)
    register(product, second, device_id="phone")
    id = product.book([first, second], category="offers", delivery={"spread_seconds": 50})
    product.advance(1)
    product.verb(id, "cancel")
    product.advance(5)
    assert product.seen() == {first: 1}
    register(product, "new", device_id="phone")
    assert send(product, ["new"]) == {"accepted": 1}


def test_a_daily_push_passes_a_daily_cap_though_yesterdays_left_late(product):
    cap(product, 1)
    day = start_of_day(product)
    schedule(product, "0 9 * * *", "UTC", category="offers")
    skip_to(product, day + hours(9.25))
    product.advance(2 * DAY)
    assert product.seen() == {"ok-1": 3}
    go_to(product, day + hours(3 * 24 + 8.9))
    assert send(product, ["ok-1"]) == {"CAPPED": 1}


def test_a_push_that_left_hours_late_still_counts_against_the_next_days(product):
    cap(product, 1)
    day = start_of_day(product)
    schedule(product, "0 9 * * *", "UTC", category="offers")
    skip_to(product, day + hours(12))
    product.advance(DAY)
    assert product.seen() == {"ok-1": 1}


@pytest.mark.slow
def test_a_daily_schedule_with_a_trial_passes_a_daily_cap(product):
    product.settings(categories={"offers": {"cap": {"max": 1, "per_seconds": DAY}}})
    start_of_day(product)
    to, trial = {"tokens": tokens(40)}, {"percent": 30, "wait_seconds": 600}
    schedule(product, "0 9 * * *", "UTC", to=to, category="offers", trial=trial)
    product.advance(3 * DAY)
    assert [product.counts(it["id"]) for it in product.items("/v1/reservations")] == [{"accepted": 40}] * 3
