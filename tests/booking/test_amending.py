"""Changing the text of a push that has started."""

import pytest

from pushahead.reservations.bookings import Delivery
from pushahead.reservations.outcomes import Tally
from pushahead.reservations.shards import RecipientState, Shard, Slot
from pushahead.sending.shard_progress import ShardProgress
from tests.support.audiences import register
from tests.support.problems import invalid_fields, refused, warning_codes
from tests.support.product import DAY, HOUR, MINUTE, tokens, until
from tests.support.reservations import ALL, VARIANTS, titled, titles, titles_by_address
from tests.support.schedules import schedule


def amend(product, id, patch, headers=None):
    return product.call("POST", f"{ALL}/{id}/amend", patch, headers)


@pytest.mark.slow
def test_a_running_send_changes_its_text_within_five_seconds_and_reaches_each_once(start_product):
    product = start_product(background=True)
    product.settings(ramp_seconds=0)
    id = product.book(tokens(70), message=titled("Slae"), delivery={"max_per_second": 10})
    until(lambda: product.fcm.requests)
    assert amend(product, id, {"message": titled("Sale")}).json()["revision"] == 2
    amended_at = product.now().timestamp()
    product.finished(id)
    got = titles_by_address(product)
    assert (set(got.values()), product.seen()) == ({"Slae", "Sale"}, dict.fromkeys(tokens(70), 1))
    assert max(it.at for it in product.fcm.requests if got[it.address] == "Slae") < amended_at + 5
    refused(amend(product, id, {"message": titled("Late")}), 409, "finished")


def test_a_refused_attempt_is_retried_with_the_new_text_and_an_unanswered_one_is_not(product):
    id = product.book(["flaky-1"], message=titled("Slae"))
    product.advance()
    product.fcm.reset_every = 1
    lost = product.book(["reset-1"], message=titled("Slae"))
    product.advance()
    product.fcm.reset_every = None
    for each in (id, lost):
        assert amend(product, each, {"message": titled("Sale")}).ok
    product.advance(HOUR)
    assert product.seen() == {"flaky-1": 2, "reset-1": 1}
    assert (product.counts(id), product.counts(lost)) == ({"accepted": 1}, {"unknown": 1})
    assert titles(product).count("Sale") == 1


def crashed_with(in_flight, **fields):
    place = {"id": "s-0", "run": "s", "number": 0, "provider": "fcm", "chunk": "c", "zone": "UTC", "wake_at": None}
    state = {
        "cursor": len(in_flight),
        "in_flight": in_flight,
        "tally": Tally(size=3),
        "slot": Slot(begin=0),
        "expires_at": 999,
    }
    return ShardProgress(Shard(**place, **state, **fields), Delivery())


@pytest.mark.parametrize(("sent_with", "tried"), [(0, [1, 2]), (2, [0, 1, 2])])
def test_a_crash_gives_up_only_on_those_who_may_have_had_another_text(sent_with, tried):
    progress = crashed_with((0,), amended_revision=sent_with)
    progress.reword(2)
    progress.reserve(3, 200)
    assert list(progress.ready) == tried


def test_a_request_that_is_open_during_an_amendment_is_not_repeated_whether_it_times_out_or_its_worker_dies():
    progress = crashed_with((0,))
    progress.reserve(3, 200)
    progress.ready.remove(1)  # Its request has started. 0 is a repeat that has not, and 2 is untouched.
    progress.reword(2)
    assert (list(progress.ready), progress.states[0]) == ([2], RecipientState("unknown", "WORKER_LOST", None, 1))

    heir = ShardProgress(progress.leased("lease", 260), Delivery())
    heir.reword(2)
    assert heir.reserve(3, 300) == 0

    progress.in_flight.remove(1)
    progress.states[1] = RecipientState("unknown", "TIMEOUT", due=210)
    assert (progress.reserve(3, 300), progress.leased("lease", 360).amended_revision) == (0, 2)


def test_an_amendment_is_checked_like_a_booking_and_keeps_locales_and_variants(product):
    variants = {"a": {}, "b": {"message": titled("B")}}
    id = product.book(["flaky-1"], locales={"ja": {"title": "J"}}, variants=variants)
    product.advance()
    for field, patch in {
        "to": {"to": {"all": True}},
        "locales.fr": {"locales": {"fr": {"title": "F"}}},
        "locales.ja": {"locales": None},
        "variants": {"variants": None},
        "variants.a": {"variants": {"a": "text"}},
        "variants.c": {"variants": {"c": {}}},
        "variants.b": {"variants": {"b": None}},
        "variants.b.locales.fr": {"variants": {"b": {"locales": {"fr": {"title": "F"}}}}},
        "message.data.from": {"message": {"data": {"from": "me"}}},
    }.items():
        assert invalid_fields(amend(product, id, patch)) == [field]
    patch = {"locales": {"JA": {"title": "K"}}, "variants": {"b": {"message": titled("C")}}}
    refused(amend(product, id, patch, {"If-Match": '"9"'}), 412, "stale_revision")
    for _ in range(2):
        it = amend(product, id, patch).json()
        assert (it["revision"], it["locales"], it["variants"]["b"]) == (
            2,
            {"ja": {"title": "K"}},
            {"message": titled("C")},
        )


def test_a_digest_at_local_time_is_amended_for_the_later_zones(product):
    zones = {"ok-east": "Asia/Tokyo", "ok-west": "America/Los_Angeles"}
    register(product, *({"token": it, "time_zone": zone} for it, zone in zones.items()))
    day = product.after(3 * DAY)[:10]
    cron = f"0 8 {int(day[8:])} {int(day[5:7])} *"
    path = schedule(product, cron, to={"all": True}, message=titled("Old"), delivery={"local_time": True})
    product.advance_to(f"{day}T09:00+09:00")
    [run] = product.items(ALL)
    for change in ({"cron": cron.replace("0 8", "0 7")}, {"message": titled("New")}):
        [warning] = product.ok("PATCH", path, change)["warnings"]
        assert warning["code"] == "run_under_way"
        assert f"{ALL}/{run['id']}/amend" in warning["message"]
    assert warning_codes(product.ok("GET", path)) == []
    assert amend(product, run["id"], {"message": titled("New")}).ok
    product.advance(DAY + MINUTE)
    got = titles_by_address(product)
    assert got == {"ok-east": "Old", "ok-west": "New"}


def test_an_amended_template_may_read_only_the_values_that_the_send_kept(product):
    attributes = {"name": "Ann", "city": "Oslo"}
    register(product, {"token": "flaky-1", "attributes": attributes})
    id = product.book({"all": True}, MINUTE, message=titled("Hi"), template=True)
    assert amend(product, id, {"message": titled("Hi {{ name }}")}).ok  # Nothing is stored before it starts.
    product.advance(MINUTE)
    for text in ("{{ city }}", "{{ name", "{% for it in name %}{% endfor %}"):
        assert invalid_fields(amend(product, id, {"message": titled(text)})) == ["message.notification.title"]
    assert amend(product, id, {"message": titled("Hello {{ name }}")}).ok
    product.advance(MINUTE)
    assert titles(product) == ["Hello Ann"]


def test_an_amendment_warns_of_a_column_that_the_upload_did_not_keep_until_that_is_mended(product):
    to = {"audience": product.ok("POST", "/v1/audiences?keep=name", b"token,name\nok-1,Ann")["id"]}
    id = product.book(to, HOUR, message=titled("Hi {{ name }}"), template=True)
    for text, expected in (("Hi {{ nmae }}", ["template_without_values"]), ("Hello {{ name }}", [])):
        assert warning_codes(amend(product, id, {"message": titled(text)}).json()) == expected


def test_the_rest_of_a_trial_get_the_amended_winner(product):
    id = product.book(tokens(20), variants=VARIANTS, trial={"percent": 50, "wait_seconds": 0, "then": "ask"})
    product.advance(MINUTE)
    tried = len(titles(product))
    assert amend(product, id, {"variants": {"b": {"message": titled("Mended")}}}).json()["status"] == "paused"
    product.ok("POST", f"{ALL}/{id}/resume", {"variant": "b"})
    product.advance(MINUTE)
    assert (titles(product).count("Mended"), product.seen()) == (20 - tried, dict.fromkeys(tokens(20), 1))
    assert product.items("/v1/history")[0]["changes"]["winner"] == {"before": None, "after": "b"}
