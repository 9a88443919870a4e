"""One call that says what a post wants now."""

import pytest

from pushahead.local.faults import Fault
from tests.support.audiences import register
from tests.support.cms import POST, action, sync, wanted
from tests.support.faults import deciding, failing, just_before, once, writes_to
from tests.support.problems import error_of, warning_codes
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import ALL, titled, titles

SYNC = f"{ALL}/{POST}/sync"


def title_of(product):
    return product.get(POST)["message"]["notification"]["title"]


def started(product, **fields):
    """Its one recipient waits for a retry."""
    product.fcm.script = lambda address, attempt: "unavailable" if attempt == 1 else "ok"
    at = product.after(0)
    assert action(product, 1, wanted("Slae", at, **fields)) == "booked"
    product.advance()
    assert product.get(POST)["status"] == "sending"
    return at


def test_a_post_is_booked_edited_withdrawn_booked_again_and_pushed_once(product):
    at = product.after(HOUR)
    assert sync(product, 1, None) | {"detail": ""} == {"action": "cancelled", "detail": "", "reservation": None}
    saves = [wanted("Slae", at), wanted("Sale", at), wanted("Sale", at), None, None, wanted("Big sale", at)]
    actions = [action(product, version, booking) for version, booking in enumerate(saves, 2)]
    assert actions == ["booked", "edited", "unchanged", "cancelled", "cancelled", "booked"]
    product.advance(2 * HOUR)
    later = [wanted("Big sale", at), wanted("Again", at), None, wanted("Again", "now")]
    actions = [action(product, version, booking) for version, booking in enumerate(later, 10)]
    assert actions == ["unchanged", "too_late", "too_late", "too_late"]
    product.advance(HOUR)
    assert titles(product) == ["Big sale"]
    history = product.items(f"/v1/history?reservation_id={POST}")
    assert [(it["action"], it["by"]) for it in history] == [(it, "local") for it in ("rebooked", "cancelled", "edited")]


def test_a_late_call_neither_restores_a_typo_nor_revives_an_unpublished_post(product):
    at = product.after(HOUR)
    assert [action(product, 3, wanted("Sale", at)), action(product, 2, wanted("Slae", at))] == ["booked", "outdated"]
    assert (action(product, 1, None), title_of(product)) == ("outdated", "Sale")
    assert [action(product, 4, None), action(product, 3, wanted("Sale", at))] == ["cancelled", "outdated"]
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_between_equal_versions_the_later_call_wins_but_null_beats_a_booking(product):
    at = product.after(HOUR)
    saves = [wanted("One", at), wanted("Two", at), None, wanted("Three", at)]
    assert [action(product, 7, booking) for booking in saves] == ["booked", "edited", "cancelled", "outdated"]


@pytest.mark.parametrize(
    ("lower", "higher"),
    [
        ("9", 10.0),
        (2**63, str(2**63 + 1)),
        ("2027-03-01T11:00:00+09:00", "2027-03-01 02:00:01 UTC"),
        ("2027-03-01T02:00:00.001Z", "2027-03-01T02:00:00.002Z"),
    ],
)
def test_versions_compare_by_what_they_mean(product, lower, higher):
    assert [action(product, it, None) for it in (lower, higher, lower)] == ["cancelled", "cancelled", "outdated"]


def test_a_call_that_is_refused_is_not_remembered(product):
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    for body, field in [
        *(({"version": it, "booking": None}, "version") for it in (None, -1, 1.5, True, "", "soon", [], 10**40)),
        ({"version": "2027-03-01 11:00:00", "booking": None}, "version"),
        ({"version": at, "booking": None}, "version"),
        ({"version": 9}, "booking"),
        ({"version": 9, "booking": "no"}, "booking"),
        ({"version": 9, "booking": wanted("Sale", "tomorrow")}, "booking.send_at"),
        ({"version": 9, "booking": wanted(5, at)}, "booking.message.notification.title"),
        ({"version": 9, "booking": wanted("Sale", at, category="unknown")}, "booking.category"),
    ]:
        assert error_of(product.call("POST", SYNC, body)) == (422, field), body
    assert error_of(product.call("POST", f"{ALL}/a b/sync", {"version": 1, "booking": None})) == (422, "id")
    assert action(product, 2, wanted("Big sale", at)) == "edited"


def test_a_time_under_a_day_past_goes_now_and_an_older_one_never(product):
    assert sync(product, 1, wanted("Archive", product.after(-DAY - 5)), "old")["reservation"] is None
    assert action(product, 1, wanted("Archive", product.after(-DAY - 5)), "old") == "too_old"
    late = wanted("Late", product.after(-DAY + MINUTE), delivery={"expires_after_seconds": 600})
    assert action(product, 1, late) == "booked"
    product.advance(MINUTE)
    assert titles(product) == ["Late"]


def test_backdating_a_scheduled_post_withdraws_its_push_until_it_has_a_new_time(product):
    sync(product, 1, wanted("Sale", product.after(HOUR)))
    reply = sync(product, 2, wanted("Sale", product.after(-2 * DAY)))
    assert (reply["action"], reply["reservation"]["status"]) == ("too_old", "cancelled")
    assert action(product, 3, wanted("Sale", product.after(HOUR))) == "booked"


def test_a_save_that_changes_nothing_keeps_an_editors_correction(product):
    at = product.after(HOUR)
    sync(product, 1, wanted("Slae", at))
    product.ok("PATCH", f"{ALL}/{POST}", {"message": titled("Sale")})
    assert (action(product, 2, wanted("Slae", at)), title_of(product)) == ("unchanged", "Sale")


@pytest.mark.parametrize("withdrawn_first", [False, True])
def test_a_cancel_by_any_other_call_stands_even_with_the_same_key(product, withdrawn_first):
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    if withdrawn_first:
        sync(product, 2, None)
    product.verb(POST, "cancel")
    saves = [wanted("Sale", at), None, wanted("Big sale", at)]
    assert [action(product, n, it) for n, it in enumerate(saves, 3)] == ["stopped", "cancelled", "stopped"]
    product.advance(2 * HOUR)
    assert titles(product) == []


def test_one_key_revives_what_a_sync_with_another_withdrew(start_product):
    product = start_product(config={"api_keys": "local:admin:local,next:write:next"})
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    sync(product, 2, None)
    reply = product.call("POST", SYNC, {"version": 3, "booking": wanted("Sale", at)}, key="next")
    assert reply.json()["action"] == "booked"


def test_a_push_that_an_editor_booked_again_outlasts_a_repeat_but_not_a_later_null(product):
    at = product.after(HOUR)
    sync(product, 1, wanted("Sale", at))
    revision = sync(product, 2, None)["reservation"]["revision"]
    product.ok("PUT", f"{ALL}/{POST}?undo_cancel=true", wanted("Teaser", at), {"If-Match": str(revision)})
    assert (action(product, 2, None), product.get(POST)["status"]) == ("unchanged", "enqueued")
    assert (action(product, 3, None), product.get(POST)["status"]) == ("cancelled", "cancelled")


@pytest.mark.parametrize("was_draft", [False, True])
def test_a_persons_pause_stands_through_edits_and_unpublishing(product, was_draft):
    at = product.after(HOUR)
    sync(product, 1, wanted("Slae", at, paused=was_draft))
    product.verb(POST, "pause")
    saves = [wanted("Sael", at), None, wanted("Sale", at)]
    assert [action(product, n, it) for n, it in enumerate(saves, 2)] == ["edited", "cancelled", "booked"]
    product.advance(2 * HOUR)
    assert (product.get(POST)["paused_by"], titles(product)) == ("person", [])
    product.verb(POST, "resume")
    product.advance(MINUTE)
    assert titles(product) == ["Sale"]


def test_a_push_is_a_draft_if_the_highest_version_says_so_until_an_editor_releases_it(product):
    at = product.after(HOUR)
    flags = [True, False, True]
    assert [
        sync(product, n, wanted("Slae", at, paused=it))["reservation"]["draft"] for n, it in enumerate(flags)
    ] == flags
    product.verb(POST, "resume")
    assert sync(product, 5, wanted("Sale", at, paused=True))["reservation"]["status"] == "enqueued"
    product.advance(2 * HOUR)
    assert titles(product) == ["Sale"]


def test_a_draft_that_has_waited_for_days_still_takes_edits(product):
    fields = {"paused": True, "delivery": {"expires_after_seconds": 7 * DAY}, "time_zone": "asia/tokyo"}
    at = product.after(-HOUR).replace("+00:00", "Z")
    sync(product.without_chores(), 1, wanted("Slae", at, **fields))
    product.advance(2 * DAY)
    assert action(product, 2, wanted("Sale", at, **fields)) == "edited"
    product.verb(POST, "resume")
    product.advance(MINUTE)
    assert titles(product) == ["Sale"]


def test_a_push_that_has_started_gets_the_whole_new_text(product):
    at = started(product, message={"notification": {"title": "Slae", "body": "Cut"}})
    assert action(product, 2, wanted("Sale", at)) == "amended"
    product.advance(MINUTE)
    assert [it["message"]["notification"] for it in product.local.inbox()] == [{"title": "Sale"}]


def test_a_started_push_keeps_its_locales_and_takes_what_text_it_can(product):
    register(product, {"token": tokens(1)[0], "locale": "ja"})
    everyone = {"to": {"all": True}}
    at = started(product, **everyone, locales={"ja": {"title": "せーる"}, "fr": {"title": "Soldes"}})
    reply = sync(product, 2, wanted("Sale", at, **everyone, locales={"JA": {"title": "セール"}, "de": {"title": "X"}}))
    assert (reply["action"], warning_codes(reply["reservation"])) == ("amended", ["text_kept"])
    reply = sync(product, 3, wanted("Hi {{ name }}", at, **everyone, template=True))
    assert (reply["action"], "template" in reply["detail"]) == ("too_late", True)
    product.advance(MINUTE)
    assert titles(product) == ["セール"]


def test_unpublishing_stops_a_started_push_for_good(product):
    at = started(product)
    assert [action(product, 2, None), action(product, 3, wanted("Sale", at))] == ["cancelled", "too_late"]
    product.advance(HOUR)
    assert (titles(product), product.get(POST)["status"]) == ([], "cancelled")


def test_past_retention_a_pushed_post_is_not_pushed_again_and_a_withdrawn_one_still_can_be(product):
    product.settings(retention_days=1)
    sync(product, 1, wanted("Sale", "now"))
    sync(product, 1, wanted("Postponed", product.after(HOUR)), "postponed")
    sync(product, 2, None, "postponed")
    product.advance(3 * DAY)
    assert [product.call("GET", f"{ALL}/{id}").status_code for id in (POST, "postponed")] == [410, 404]
    assert action(product, 2, wanted("Again", "now")) == "too_late"
    assert [action(product, n, wanted("At last", "now"), "postponed") for n in (1, 3)] == ["outdated", "booked"]
    product.advance(MINUTE)
    assert titles(product) == ["Sale", "At last"]


def test_it_takes_over_a_push_that_was_put(product):
    at = product.after(HOUR)
    product.ok("PUT", f"{ALL}/{POST}", wanted("Slae", at))
    assert (action(product, 1, wanted("Sale", at)), title_of(product)) == ("edited", "Sale")


@pytest.mark.stand_in
@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1)])
def test_of_two_first_calls_at_once_the_higher_wins(product, first, second):
    bookings = {1: wanted("Sale", product.after(HOUR)), 2: None}
    with just_before(product, "Commit", lambda: sync(product, second, bookings[second])):
        sync(product, first, bookings[first])
    product.advance(2 * HOUR)
    assert titles(product) == []


@pytest.mark.stand_in
def test_a_commit_whose_reply_is_lost_counts_once(product):
    assert not once(product, lambda *call: writes_to("posts", *call), lambda: Fault.AFTER)()
    reply = sync(product, 1, wanted("Sale", "now"))
    product.advance(MINUTE)
    assert (reply["action"], titles(product)) == ("booked", ["Sale"])


@pytest.mark.stand_in
def test_a_repeat_creates_the_task_that_the_first_call_could_not(product, impatient):
    booking = wanted("Sale", product.without_chores().after(HOUR))
    with failing(product, "CreateTask"):
        assert sync(product, 1, booking)["reservation"]["status"] == "pending"
    assert sync(product, 1, booking)["reservation"]["status"] == "enqueued"


def test_a_post_whose_recipients_got_a_follow_up_is_not_pushed_again(product):
    at = product.without_chores().after(HOUR)
    sync(product, 1, wanted("Sale", at))
    sync(product, 2, None)
    product.advance(1)
    product.book({"unsent_of": POST}, 60, message=titled("Sale"))
    assert action(product, 3, wanted("Sale", at)) == "stopped"
    product.advance(5 * MINUTE)
    action(product, 3, wanted("Sale", at))  # The very same call.
    product.advance(2 * HOUR)
    assert titles(product) == ["Sale"]


def test_a_persons_pause_outlasts_the_retention_of_a_withdrawn_push(product):
    product.settings(retention_days=1)
    sync(product, 1, wanted("Sale", product.after(HOUR)))
    product.verb(POST, "pause")
    sync(product, 2, None)
    product.advance(3 * DAY)
    sync(product, 3, wanted("Sale", "now"))
    product.advance(MINUTE)
    assert titles(product) == []


@pytest.mark.stand_in
def test_a_first_sync_waits_for_cloud_tasks_no_longer_than_a_put_does(product, impatient):
    tries = []
    booking = wanted("Sale", product.without_chores().after(HOUR))

    def refuse(rpc, _):
        return (tries.append(rpc) or Fault.BEFORE) if rpc == "CreateTask" else None

    with deciding(product, refuse):
        product.ok("PUT", f"{ALL}/other", booking)
        of_put = len(tries)
        sync(product, 1, booking)
    assert len(tries) - of_put == of_put
