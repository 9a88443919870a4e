from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from pushahead.audiences import uploads
from pushahead.audiences.uploads import MAX_ADDRESSES, MAX_PARTS, Audience, Part
from pushahead.client import Client, PushaheadError
from pushahead.local.faults import Fault
from pushahead.project.callers import Caller
from pushahead.values.errors import TooLarge
from tests.support.audiences import CSV, lines, upload
from tests.support.faults import once, writes_to
from tests.support.problems import error_of
from tests.support.product import DAY, HOUR, MESSAGE, tokens, until
from tests.support.reservations import send
from tests.support.schedules import schedule

LONG = [token.ljust(1_000, "x") for token in tokens(420)]
publishes_shards = partial(writes_to, "shards")


@pytest.fixture
def small_steps(monkeypatch):
    """So that LONG is planned in four steps."""
    monkeypatch.setattr(uploads, "SLICE_BYTES", 200_000)
    monkeypatch.setattr(uploads, "BUCKET_ADDRESSES", 20)


def put_part(product, id, number, addresses):
    return product.call("PUT", f"/v1/audiences/{id}/parts/{number}", lines(addresses))


def test_a_dry_run_counts_an_upload_or_a_part_and_stores_neither(product):
    assert product.ok("POST", "/v1/audiences?dry_run=true", lines(tokens(3)))["count"] == 3
    assert product.items("/v1/audiences") == []
    id = product.ok("POST", "/v1/audiences", lines(tokens(3)))["id"]
    assert product.ok("PUT", f"/v1/audiences/{id}/parts/1?dry_run=true", lines(tokens(2, start=3)))["count"] == 5
    assert product.ok("GET", f"/v1/audiences/{id}")["count"] == 3


def test_lists_and_tables_are_read_as_people_save_them(product):
    a, b, c, d, e = everyone = tokens(5)
    first = product.call("POST", "/v1/audiences?name=Spring", f"\r\n {a} \r\n\r\n{a}\r\n".encode())
    assert (first.status_code, first.json()["count"], first.json()["name"]) == (201, 2, "Spring")
    files = [
        f"\ufeffname,FCM Token\nAnn,{b}\n".encode(),
        f"Export of May\n\nregistration_id;name\n{c};Bo\n;\n".encode(),
        f"name\ttoken\r\nCy\t{d}\r\n".encode("utf-16"),
        f"氏名,トークン\r\n山田太郎,{e}\r\n".encode("shift_jis"),
    ]
    for number, file in enumerate(files):
        product.ok("PUT", f"{first.headers['Location']}/parts/{number}", file, CSV)
    send(product, {"audience": first.json()["id"]})
    assert product.seen() == Counter(everyone)


def test_an_unclear_file_is_refused_with_its_cause(product):
    reply = product.call("POST", "/v1/audiences", b"token\n**a-1**\nb-1\n", CSV)
    assert error_of(reply) == (422, "body")
    assert "row 2 has asterisks" in reply.text
    assert product.items("/v1/audiences") == []


def test_the_kind_decides_how_addresses_are_sent(product):
    send(product, {"audience": upload(product, ["ok-fid"], "?kind=fids")})
    send(product, {"audience": upload(product, ["ab" * 32], "?kind=apns_tokens")})
    assert [item["message"]["fid"] for item in product.fcm.inbox()] == ["ok-fid"]
    assert [item["address"] for item in product.apns.inbox()] == ["ab" * 32]


def test_a_part_sent_again_replaces_the_first_and_outlives_the_sweep(product):
    id = upload(product, tokens(2))
    assert put_part(product, id, 0, tokens(5, start=10)).json()["count"] == 7
    assert put_part(product, id, 0, tokens(3, start=20)).json()["count"] == 5
    product.advance(2 * DAY)
    send(product, {"audience": id})
    assert product.seen() == Counter(tokens(2) + tokens(3, start=20))


def test_parts_uploaded_side_by_side_all_count(product):
    id = upload(product, tokens(1))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda n: put_part(product, id, n, tokens(10, start=10 * n)), range(1, 13)))
    assert {reply.status_code for reply in replies} == {200}
    assert product.ok("GET", f"/v1/audiences/{id}")["count"] == 121


def test_repeats_across_parts_of_very_different_sizes_are_dropped_and_nobody_is_lost(product, small_steps):
    id = upload(product, LONG[:1])
    parts = [LONG[:340], LONG[330:390], LONG[388:] + LONG[5:9], LONG[7:8] * 3]
    for number, part in enumerate(parts):
        count = put_part(product, id, number, part).json()["count"]
    assert count == 1 + sum(map(len, parts))
    assert product.counts(send(product, {"audience": id})) == {"accepted": len(LONG)}
    assert product.seen() == Counter(LONG)


def test_the_first_booking_seals_it_but_a_preview_or_an_error_does_not(product):
    id = upload(product, tokens(2))
    product.ok("POST", "/v1/preview", product.body({"audience": id}))
    assert product.call("POST", "/v1/reservations", product.body({"audience": id}, message={})).status_code == 422
    assert put_part(product, id, 1, tokens(1, start=2)).status_code == 200
    booked = [product.book({"audience": id}, HOUR) for _ in range(2)]
    assert error_of(put_part(product, id, 2, tokens(1, start=3))) == (409, "sealed")
    assert product.get(booked[0])["counts"]["complete"] is False
    product.advance(2 * HOUR)
    assert product.seen() == Counter(tokens(3) * 2)


@pytest.mark.stand_in
def test_a_part_that_races_the_first_booking_is_refused(product):
    id = upload(product, tokens(2))
    once(product, partial(writes_to, "audiences"), lambda: product.book({"audience": id}) and None)
    assert error_of(put_part(product, id, 1, tokens(1, start=2))) == (409, "sealed")
    product.advance(30)
    assert product.seen() == Counter(tokens(2))


def test_it_can_be_deleted_only_when_nothing_unfinished_uses_it(product):
    id = upload(product, tokens(2))
    path = f"/v1/audiences/{id}"
    booked = product.book({"audience": id}, HOUR)
    assert error_of(product.call("DELETE", path)) == (409, "in_use")
    product.advance(2 * HOUR)
    recurring = schedule(product, to={"audience": id})
    assert error_of(product.call("DELETE", path)) == (409, "in_use")
    product.ok("DELETE", recurring)
    assert product.call("DELETE", path).status_code == 204
    assert [product.call(method, path).status_code for method in ("GET", "DELETE")] == [404, 404]
    assert product.items("/v1/audiences") == []
    assert error_of(product.call("POST", "/v1/reservations", product.body({"audience": id}))) == (422, "to.audience")
    product.advance(2 * DAY)
    assert sorted(result["address"] for result in product.results(booked)) == tokens(2)


@pytest.mark.stand_in
def test_a_booking_that_races_a_delete_keeps_its_audience(product):
    id = upload(product, tokens(2))
    send(product, {"audience": id})
    once(product, partial(writes_to, "audiences"), lambda: product.book({"audience": id}, 2 * DAY) and None)
    assert error_of(product.call("DELETE", f"/v1/audiences/{id}")) == (409, "in_use")
    product.advance(3 * DAY)
    assert product.seen() == Counter(tokens(2) * 2)


def test_booking_again_checks_that_the_audience_still_exists(product):
    id = upload(product, tokens(2))
    body = product.body({"audience": id}, HOUR)
    product.ok("PUT", "/v1/reservations/post-1", body)
    product.verb("post-1", "cancel")
    product.advance(30)
    product.ok("DELETE", f"/v1/audiences/{id}")
    assert error_of(product.call("PUT", "/v1/reservations/post-1", body, {"If-Match": "*"})) == (422, "to.audience")


def test_a_key_makes_one_audience(product):
    def post(file):
        return product.call("POST", "/v1/audiences", file, {"Idempotency-Key": "k"})

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(post, [lines(tokens(3))] * 3 + [b"token\r\n" + lines(tokens(3))]))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 200, 201]
    (audience,) = product.items("/v1/audiences")
    assert {reply.json()["id"] for reply in replies} == {audience["id"]}
    assert error_of(post(lines(tokens(4)))) == (409, "idempotency_key_reused")
    product.ok("DELETE", f"/v1/audiences/{audience['id']}")
    assert post(lines(tokens(3))).status_code == 410


def test_audiences_are_listed_newest_first_in_pages(product):
    ids = [upload(product, tokens(1)) for _ in range(3)]
    first = product.ok("GET", "/v1/audiences?limit=2")
    second = product.ok("GET", f"/v1/audiences?limit=2&cursor={first['next_cursor']}")
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]
    assert second["next_cursor"] is None


@pytest.mark.parametrize(("parts", "each"), [(10, MAX_ADDRESSES // 10), (MAX_PARTS, 1)])
def test_a_full_audience_takes_a_replacement_but_nothing_more(parts, each):
    part = Part(list_id="a", bounds=(0, 1), count=each, size_bytes=163 * each)
    parts = dict.fromkeys(range(parts), part)
    full = Audience(id="a", kind="token", created_at="2027-01-01T00:00:00Z", created_by=Caller(name="cms"), parts=parts)
    assert full.with_part(0, part).count == full.count
    with pytest.raises(TooLarge):
        full.with_part(5_000, part.but(count=1))


def test_an_audience_that_cannot_be_sent_before_expiry_is_refused(product):
    delivery = {"max_per_second": 1, "expires_after_seconds": 10}
    body = product.body({"audience": upload(product, tokens(50))}, delivery=delivery)
    assert error_of(product.call("POST", "/v1/reservations", body)) == (422, "delivery.expires_after_seconds")


@pytest.mark.stand_in
def test_planning_carries_on_after_an_outage_and_lost_replies(product, small_steps):
    id = product.book({"audience": upload(product, LONG)})
    steps = []

    def decide(rpc, request):
        if not (publishes_shards(rpc, request) and writes_to("reservations", rpc, request)):
            return None
        if (shard := request.writes[1].update.name) not in steps:
            steps.append(shard)
            return Fault.AFTER if len(steps) != 2 else Fault.BEFORE
        failed = any(task.attempts for task in product.local.tasks.waiting())
        return Fault.BEFORE if len(steps) == 2 and not failed else None

    product.local.faults.decide = decide
    product.advance(120)
    assert len(steps) == 4
    assert product.counts(id) == {"accepted": len(LONG)}
    assert product.seen() == Counter(LONG)


@pytest.mark.stand_in
def test_a_second_planner_between_steps_adds_nobody_twice(product, small_steps):
    id = product.book({"audience": upload(product, LONG)})
    (task,) = product.local.tasks.waiting()
    overtaken = once(product, publishes_shards, lambda: product.local.dispatcher.deliver(task) and None, after=1)
    product.local.dispatcher.deliver(task)
    product.advance(30)
    assert overtaken()
    assert product.counts(id) == {"accepted": len(LONG)}
    assert product.seen() == Counter(LONG)


@pytest.mark.stand_in
def test_sending_begins_before_planning_ends_and_a_cancel_then_leaves_everyone_an_outcome(product, small_steps):
    id = product.book({"audience": upload(product, LONG)})
    midway = {}

    def cancel_once_sending():
        until(product.seen)
        midway.update(product.verb(id, "cancel")["counts"])

    once(product, partial(writes_to, "chunks"), cancel_once_sending, after=1)
    product.advance(120)
    assert midway["complete"] is False
    finished, results = product.get(id), product.results(id)
    assert (finished["status"], finished["counts"]["complete"]) == ("cancelled", True)
    assert sorted(result["address"] for result in results) == LONG
    assert {result["outcome"] for result in results} == {"accepted", "skipped"}
    assert Counter(result["address"] for result in results if result["outcome"] == "accepted") == product.seen()


def test_an_audience_is_refused_until_it_is_completed(product):
    audience = product.ok("POST", "/v1/audiences?incomplete=true", b"ok-1\n")
    path, push = f"/v1/audiences/{audience['id']}", {"to": {"audience": audience["id"]}, "message": MESSAGE}
    assert product.ok("PUT", f"{path}/parts/1", b"ok-2\n")["incomplete"]
    with Client(product.url, "local") as client:
        for attempt in (
            lambda: client.book(send_at="now", **push),
            lambda: client.preview(send_at="now", **push),
            lambda: client.create_schedule(cron="0 9 * * *", time_zone="UTC", **push),
        ):
            with pytest.raises(PushaheadError, match=r"to\.audience.*incomplete"):
                attempt()
        for _ in range(2):
            assert not product.ok("POST", f"{path}/complete")["incomplete"]
        client.book(send_at="now", **push)
    product.advance(120)
    assert product.seen() == {"ok-1": 1, "ok-2": 1}


def test_the_client_keeps_an_audience_incomplete_until_its_last_part(product):
    states = []

    def watched():
        for address in tokens(6):
            states.extend(it["incomplete"] for it in product.items("/v1/audiences"))
            yield address

    with Client(product.url, "local") as client:
        audience = client.upload_audience(watched(), part_size=2)
    assert set(states) == {True}
    assert (audience["count"], audience["incomplete"]) == (6, False)


@pytest.mark.slow
def test_an_upload_with_more_slices_than_buckets_reaches_everyone_once(product_without_ramp, monkeypatch):
    monkeypatch.setattr(uploads, "LARGE_SLICE_ADDRESSES", 2)
    product, everyone = product_without_ramp, tokens(400)
    id = upload(product, everyone[:300])
    assert put_part(product, id, 1, everyone[200:]).ok
    assert product.local.cloud.store.get(Audience, id).slices == 128
    assert product.counts(send(product, {"audience": id})) == {"accepted": 400}
    assert product.seen() == dict.fromkeys(everyone, 1)


def test_an_upload_that_was_stored_with_no_limit_of_its_own_keeps_the_slices_that_its_plan_counts_in():
    part = {"list_id": "a", "bounds": [0, 1], "count": MAX_ADDRESSES, "size_bytes": 1}
    stored = {"id": "a", "kind": "token", "created_at": "2027-01-01T00:00:00Z", "created_by": {"name": "cms"}}
    assert Audience.model_validate(stored | {"parts": {0: part}}).slices == 64
