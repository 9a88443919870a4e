"""What today's code stores is safe for the released code, and what that leaves is safe for today's.

The release takes seconds to start, so these tests share it and one cloud. Each uses addresses and tags of its own,
and leaves nothing waiting. A feature that stores something new adds a case here.
"""

from contextlib import closing, nullcontext
from itertools import count, permutations

import pytest

from pushahead.local.cloud import LocalCloud, Options
from pushahead.local.faults import Fault
from pushahead.model.reservations import Reservation
from pushahead.model.schedules import Schedule
from pushahead.people.devices import Device
from tests.formats.documents import body_of, document_of, edit_body, stamp
from tests.formats.release import Release, unpack_release
from tests.support.audiences import register
from tests.support.faults import asks_for, deciding
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE, Product
from tests.support.tasks import alarm_of

pytestmark = pytest.mark.stand_in
RELEASE_FORMAT = 1


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    source = unpack_release(tmp_path_factory.mktemp("release"))
    with (
        LocalCloud(tmp_path_factory.mktemp("data"), Options(background=False, remember=None)) as local,
        closing(Release(local, source)) as release,
    ):
        yield local, release


@pytest.fixture
def today(shared):
    """Today's API. Its `seen` leaves out what earlier tests sent."""
    product = Product(shared[0], [])
    product.settings(paused=False, ramp_seconds=0, traffic_plan=None)
    seen, earlier = product.seen, product.seen()
    product.seen = lambda: seen() - earlier
    return product


@pytest.fixture
def rolled_back(shared):
    return shared[1].deployed


def schedule_once(product, to):
    """A daily schedule whose one run is an hour from now."""
    at = product.after(HOUR)
    cron = f"{int(at[14:16])} {int(at[11:13])} * * *"
    body = {"cron": cron, "time_zone": "UTC", "until": product.after(2 * HOUR), "to": to, "message": MESSAGE}
    return product.ok("POST", "/v1/schedules", body)["id"]


def test_the_release_sends_the_plain_pushes_that_we_booked(today, rolled_back):
    devices = [
        {"token": "tagged", "tags": ["plain"], "time_zone": "Asia/Tokyo"},
        {"token": "said-no", "tags": ["plain"], "opted_out": True},
        {"token": "owned", "user_id": "7"},
    ]
    register(today, *devices)
    today.settings(traffic_plan={"preset": "recommended"})
    audience = today.ok("POST", "/v1/audiences", b"uploaded\n")["id"]
    delivery = {"guarantee": "at_most_once", "quiet_hours": {"from": "22:00", "to": "07:00"}}
    ids = [
        today.book(["listed"], HOUR, delivery=delivery, time_zone="UTC"),
        today.book({"segment": {"tags": ["plain"]}}, HOUR),
        today.book({"users": ["7"]}, HOUR),
        today.book({"audience": audience}, HOUR),
        today.book(["far-off"], 31 * DAY),
    ]
    schedule_once(today, {"tokens": ["scheduled"]})

    with rolled_back() as release:
        # A list leaves out what it can't read.
        for path in ("/v1/reservations", "/v1/schedules", "/v1/devices", "/v1/audiences"):
            assert len(release.items(path)) == len(today.items(path)) > 0
        release.advance(32 * DAY)
        assert [release.counts(id) for id in ids] == [{"accepted": 1}] * len(ids)

    assert today.seen() == dict.fromkeys(["listed", "tagged", "owned", "uploaded", "far-off", "scheduled"], 1)
    assert {today.get(id)["status"] for id in ids} == {"sent"}


def test_the_release_obeys_our_emergency_stop_and_can_lift_it(today, rolled_back):
    id = today.book(["held"], MINUTE)
    today.settings(paused=True)
    with rolled_back() as release:
        release.advance(10 * MINUTE)
        assert release.ok("GET", "/v1/settings")["paused"] and not today.seen()
        release.settings(paused=False)
        release.advance(MINUTE)
    assert (today.seen(), today.get(id)["status"]) == ({"held": 1}, "sent")


def test_the_release_can_stop_and_cancel_and_we_keep_to_both(today, rolled_back):
    cancelled, paused, held = (today.book([name], MINUTE) for name in ("cancelled", "paused", "held"))
    with rolled_back() as release:
        release.verb(cancelled, "cancel")
        release.verb(paused, "pause")
        release.settings(paused=True)
        release.advance(10 * MINUTE)
    today.advance(10 * MINUTE)
    assert not today.seen()

    today.settings(paused=False)
    today.advance(MINUTE)
    assert [today.get(id)["status"] for id in (cancelled, paused, held)] == ["cancelled", "paused", "sent"]
    today.verb(paused, "resume")
    today.advance()
    assert today.seen() == {"held": 1, "paused": 1}


def test_the_release_leaves_a_push_with_a_category_to_us_and_can_still_stop_all_sending(today, rolled_back):
    today.settings(categories={"offers": {"cap": {"max": 1, "per_seconds": DAY}}})
    register(today, "no-offers", categories={"offers": False})
    today.book(["no-offers", "shopper"], MINUTE, category="offers")
    with rolled_back() as release:
        register(release, "no-offers", locale="ja")  # Erases its choice.
        release.advance(5 * MINUTE)
        assert release.settings(paused=True)["paused"]
    assert not today.seen()

    assert today.settings(paused=False)["categories"].keys() == {"offers"}
    today.advance(10 * MINUTE)
    assert today.seen() == {"shopper": 1}


def test_the_release_leaves_the_rest_of_a_trial_to_us(today, rolled_back):
    today.book(["first", "second"], trial={"percent": 1e-9, "wait_seconds": 2 * MINUTE})
    today.advance(MINUTE)
    with rolled_back() as release:
        release.advance(5 * MINUTE)
    assert not today.seen()

    today.advance(10 * MINUTE)
    assert today.seen() == {"first": 1, "second": 1}


def test_the_release_leaves_a_template_to_us_and_can_send_plain_text_to_its_upload(today, rolled_back):
    to = {"audience": today.ok("POST", "/v1/audiences?keep=name", b"token,name\ngreeted,Ann\n")["id"]}
    today.book(to, MINUTE, template=True, message={"notification": {"title": "Hi {{ name }}"}})
    with rolled_back() as release:
        release.book(to)
        release.advance(2 * MINUTE)
    assert today.seen() == {"greeted": 1}
    today.advance(10 * MINUTE)
    titles = [it["message"]["notification"]["title"] for it in today.fcm.inbox() if it["address"] == "greeted"]
    assert sorted(titles) == ["Hi Ann", "Spring sale"]


def test_the_release_keeps_a_draft_and_finishes_an_amended_push_with_the_new_text(today, rolled_back):
    draft, id = today.book(["draft"], paused=True), today.book(["flaky-amended"])
    today.advance()
    today.ok("POST", f"/v1/reservations/{id}/amend", {"message": {"notification": {"title": "Mended"}}})
    with rolled_back() as release:
        release.advance(5 * MINUTE)
        assert release.get(draft)["status"] == "paused"
        release.verb(draft, "cancel")
        release.advance(MINUTE)
    [sent] = [it["message"] for it in today.local.inbox() if it["address"] == "flaky-amended"]
    assert (sent["notification"]["title"], today.seen()) == ("Mended", {"flaky-amended": 2})
    assert [it["action"] for it in today.items(f"/v1/history?reservation_id={id}")] == ["amended"]


def test_the_release_refuses_a_newer_push_and_schedule_and_loses_neither(today, rolled_back):
    newer = {Reservation: today.book(["newer"], HOUR), Schedule: schedule_once(today, {"tokens": ["newer-run"]})}
    plain = today.book(["plain"], HOUR)
    for kind, id in newer.items():
        stamp(today, kind, id, RELEASE_FORMAT + 1)
    versions = [document_of(today, *record).version for record in newer.items()]

    with rolled_back() as release:
        release.advance(HOUR + 2 * MINUTE)
        assert release.local.scheduler.run_sweep() == 200
        assert release.call("POST", f"/v1/reservations/{newer[Reservation]}/cancel").status_code == 500
        listed = {it["id"] for it in release.items("/v1/reservations")}
        assert plain in listed and newer[Reservation] not in listed
        assert release.settings(paused=True)["paused"]
    assert today.seen() == {"plain": 1}
    assert [document_of(today, *record).version for record in newer.items()] == versions

    for kind, id in newer.items():
        stamp(today, kind, id, RELEASE_FORMAT)  # Stands for deploying a release that reads them.
    today.settings(paused=False)
    today.advance(10 * MINUTE)
    assert today.seen() == {"plain": 1, "newer": 1, "newer-run": 1}


def test_the_release_books_an_audience_only_once_it_is_complete(today, rolled_back):
    id = today.ok("POST", "/v1/audiences?incomplete=true", b"first-half\n")["id"]
    push = {"send_at": "now", "to": {"audience": id}, "message": MESSAGE}
    with rolled_back() as release:
        assert release.call("POST", "/v1/reservations", push).status_code == 500
    today.ok("PUT", f"/v1/audiences/{id}/parts/1", b"second-half\n")
    today.ok("POST", f"/v1/audiences/{id}/complete")
    with rolled_back() as release:
        release.ok("POST", "/v1/reservations", push)
        release.advance(2 * MINUTE)
    assert today.seen() == {"first-half": 1, "second-half": 1}


def test_one_newer_device_holds_up_a_whole_segment_in_the_release(today, rolled_back):
    register(today, "old", "new", tags=["mixed"])
    id = today.book({"segment": {"tags": ["mixed"]}}, MINUTE)
    stamp(today, Device, "new", RELEASE_FORMAT + 1)
    with rolled_back() as release:
        release.advance(2 * MINUTE)
    assert not today.seen()

    stamp(today, Device, "new", RELEASE_FORMAT)
    today.advance(10 * MINUTE)
    assert (today.seen(), today.get(id)["status"]) == ({"old": 1, "new": 1}, "sent")


def test_a_send_passes_to_the_release_and_back_and_reaches_everyone_once(today, rolled_back):
    everyone = [f"spread-{n}" for n in range(12)]
    id = today.book(everyone, delivery={"spread_seconds": 12 * MINUTE})
    today.advance(3 * MINUTE)
    before = len(today.seen())
    with rolled_back() as release:
        release.advance(3 * MINUTE)
        booked_there = release.book(["booked-there"], 5 * MINUTE)
    assert 0 < before < len(today.seen()) < len(everyone)

    today.advance(10 * MINUTE)
    assert today.seen() == dict.fromkeys([*everyone, "booked-there"], 1)
    assert (today.counts(id), today.counts(booked_there)) == ({"accepted": 12}, {"accepted": 1})


@pytest.mark.parametrize("saves", [0, 1])
def test_the_release_finishes_a_small_push_whose_worker_died(today, rolled_back, impatient, saves):
    """It dies with its opening stored, or after the one save that follows."""
    address, commits = f"flaky-opening-{saves}", count()
    id = today.book([address])
    with deciding(today, lambda rpc, _: Fault.BEFORE if rpc == "Commit" and next(commits) > saves else None):
        [task] = [task for task in today.local.tasks.waiting() if alarm_of(task)["id"] == id]
        assert today.local.dispatcher.deliver(task) == 500
    with rolled_back() as release:
        release.advance(10 * MINUTE)
    assert (today.seen(), today.get(id)["status"]) == ({address: 2}, "sent")


def test_the_release_erases_a_field_that_it_does_not_know_when_it_rewrites_the_record(today, rolled_back):
    """This is why a field that must not be lost raises the format, or goes in a document of its own."""
    id = today.book(["erased"], HOUR)
    edit_body(today, Reservation, id, lambda body: body["booking"].update(later=1))
    with rolled_back() as release:
        release.verb(id, "cancel")
    assert "later" not in body_of(today, Reservation, id)["booking"]


def test_the_release_cannot_open_a_record_with_a_new_field_in_its_delivery(today, rolled_back):
    """This is why a new option is stored beside `delivery`."""
    id = today.book(["unopened"], HOUR)
    edit_body(today, Reservation, id, lambda body: body["booking"]["delivery"].update(later=1))
    with rolled_back() as release:
        assert release.call("GET", f"/v1/reservations/{id}").status_code == 500
    assert today.verb(id, "cancel")["status"] == "cancelled"


def test_the_release_refuses_a_segment_with_a_new_condition_and_we_send_it(today, rolled_back):
    register(today, {"token": "chosen", "tags": ["chosen"]}, "passed-over")
    id = today.book({"segment": {"any_tags": ["chosen"]}}, MINUTE)
    with rolled_back() as release:
        release.advance(2 * MINUTE)
    assert not today.seen()
    today.advance(10 * MINUTE)
    assert (today.seen(), today.get(id)["status"]) == ({"chosen": 1}, "sent")


def test_a_scan_passes_between_releases_that_read_by_different_tags(today, rolled_back, monkeypatch):
    narrow = [f"narrow-{n}" for n in range(400)]
    register(today, *(f"wide-{n}" for n in range(2_400)), tags=["wide"])  # With those, over the release's first page.
    register(today, *narrow, tags=["wide", "narrow"])
    monkeypatch.setattr("pushahead.audiences.kinds.registry.PAGE", 100)

    def only_the_first_step(rpc, request):
        later = asks_for("devices", rpc, request) and request.structured_query.start_at.values
        return Fault.BEFORE if later else None

    for sends, (begins, ends) in enumerate(permutations([rolled_back, lambda: nullcontext(today)]), 1):
        id = today.book({"segment": {"tags": ["wide", "narrow"]}}, MINUTE)
        with begins() as first, deciding(today, only_the_first_step):
            first.advance(MINUTE + 1)
        assert 0 < body_of(today, Reservation, id)["plan"]["recipients"] < len(narrow)
        with ends() as second:
            second.advance(10 * MINUTE)
        assert (today.seen(), today.get(id)["status"]) == (dict.fromkeys(narrow, sends), "sent")


def test_what_the_release_sent_is_in_a_users_history_and_can_be_erased(today, rolled_back):
    register(today, "anns", user_id="ann")
    with rolled_back() as release:
        sent = [release.book(to, MINUTE * n) for n, to in enumerate(({"all": True}, ["anns"]), 1)]
        waiting = release.book({"users": ["ann"]}, 600 * MINUTE)
        release.advance(3 * MINUTE)
    assert {it["reservation_id"] for it in today.items("/v1/users/ann/messages") if it["sent_at"]} == set(sent)
    today.ok("DELETE", "/v1/users/ann?everything=true")
    today.advance(1_440 * MINUTE)
    assert (today.get(waiting)["status"], today.get(sent[1])["message"]) == ("cancelled", {})
    assert today.results(sent[0])[0]["user_id"] is None


def test_consent_and_a_devices_id_outlive_a_rewrite_by_the_release(today, rolled_back):
    today.settings(categories={"digest": {}})
    own = {"token": "ok-heal-own", "device_id": "heal-phone", "categories": {"digest": False}}
    register(today, own, {"token": "ok-heal-user", "user_id": "healed"}, "ok-heal-willing", tags=["heal"])
    today.ok("PATCH", "/v1/users/healed", {"categories": {"digest": False}})
    with rolled_back() as release:
        register(release, "ok-heal-own", "ok-heal-user", "ok-heal-willing", locale="ja")
    today.book({"segment": {"tags": ["heal"]}}, category="digest")
    today.advance(MINUTE)
    assert today.seen() == {"ok-heal-willing": 1}

    register(today, {"token": "ok-heal-moved", "device_id": "heal-phone"})
    [moved] = today.items("/v1/devices?device_id=heal-phone")
    assert (moved["token"], moved["locale"], moved["categories"]) == ("ok-heal-moved", "ja", {"digest": False})
    assert not today.items("/v1/devices?address=ok-heal-own")
