import pytest

from pushahead.audiences import uploads as audiences
from pushahead.people.erasure import daily_pass, search
from pushahead.reservations import chunks
from tests.support.audiences import CSV, register, upload
from tests.support.erasure import (
    ANN,
    BOBS,
    GREETING,
    NAME,
    PHONE,
    PRIVATE,
    SECRET,
    erase,
    erase_and_die,
    register_ann,
    register_people,
    traces,
    upload_with_names,
)
from tests.support.product import DAY, HOUR, MESSAGE, tokens
from tests.support.reservations import ALL
from tests.support.schedules import schedule
from tests.support.storage import erasures_left, holding

CROWD = tokens(110)
USERS = [f"user-{n}" for n in range(110)]
either_way = pytest.mark.parametrize("erasing", [erase, erase_and_die])


def test_pushes_to_them_alone_are_cancelled_or_blanked_at_once(product):
    own = [{"users": [ANN]}, [PHONE]]
    done = [product.book(to, **PRIVATE) for to in own]
    product.advance()
    waiting = [product.book(to, 40 * DAY, **PRIVATE) for to in own]
    shared = product.book({"users": [ANN, "bob"]}, HOUR)
    assert erase(product)["deleted"] == 1

    assert [product.get(id)["status"] for id in done + waiting] == ["sent", "sent", "cancelled", "cancelled"]
    assert not traces(product)
    (row,) = product.results(done[0])
    assert (row["address"], row["outcome"], row["user_id"]) == ("(erased)", "accepted", None)
    assert "\n(erased),accepted," in product.call("GET", f"{ALL}/{done[1]}/results?format=csv").text
    product.advance(HOUR)
    assert product.counts(shared) == {"accepted": 1}
    assert (product.get(shared)["to"], product.get(shared)["message"]) == ({"users": ["bob"]}, MESSAGE)


def test_everything_false_erases_only_the_registry(product):
    id = product.book({"users": [ANN]}, 3 * DAY)
    assert product.ok("DELETE", f"/v1/users/{ANN}?everything=false") == {"deleted": 1}
    product.advance(2 * DAY)
    assert (product.get(id)["status"], product.get(id)["to"]) == ("enqueued", {"users": [ANN]})
    assert product.call("DELETE", f"/v1/users/{ANN}?everything=perhaps").status_code == 422


@either_way
def test_nothing_that_is_still_to_be_sent_holds_them_after_two_days(product, erasing):
    uploaded = upload_with_names(product)
    targets = [[PHONE, BOBS], [PHONE, BOBS, *CROWD], {"users": [ANN, "bob"]}, {"users": [ANN, "bob", *USERS]}, uploaded]
    later = [product.book(to, 4 * DAY) for to in targets]
    draft = product.book([BOBS, PHONE], 3 * DAY, paused=True, delivery={"expires_after_seconds": 9 * DAY})
    trial = product.book({"all": True}, trial={"percent": 1e-9, "wait_seconds": 4 * DAY}, **GREETING)
    own = product.book([PHONE], trial={"percent": 1e-9, "wait_seconds": 4 * DAY}, **PRIVATE)
    product.advance()
    erasing(product)
    product.advance(2 * DAY)
    assert (traces(product), erasures_left(product), product.get(own)["status"]) == (set(), 0, "cancelled")

    product.verb(draft, "resume")
    product.advance(2 * DAY + HOUR)
    assert product.seen() == dict.fromkeys(CROWD, 1) | {BOBS: 7}
    assert [product.counts(id).get("skipped", 0) for id in (*later, draft, trial)] == [1, 1, 0, 0, 1, 1, 1]
    assert {it["reason"] for it in product.results(later[0], "outcome=skipped")} == {"WITHDRAWN"}


@pytest.mark.slow
@pytest.mark.parametrize("trouble", [None, "no time", "a bad record"])
def test_they_leave_finished_sends_and_nothing_else_changes(product, monkeypatch, trouble):
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 45)
    register(product, *({"token": it, "user_id": user} for it, user in zip(CROWD[:50], USERS, strict=False)))
    ids = [product.book(to, **GREETING) for to in ({"all": True}, {"users": [ANN, *USERS]}, upload_with_names(product))]
    ids.append(product.book([*CROWD, PHONE]))
    product.advance()
    before = [(product.get(id)["counts"], product.results(id)) for id in ids]
    erase(product)

    if trouble == "no time":
        monkeypatch.setattr(daily_pass, "WORK_SECONDS", 0)
        monkeypatch.setattr(search, "RECORDS_A_PAGE", 2)
        monkeypatch.setattr(search, "HASHES_A_QUERY", 2)
    elif trouble == "a bad record":
        with monkeypatch.context() as patch:
            patch.setattr(chunks.Chunk, "without", lambda *_: 1 / 0)
            product.advance(2 * DAY)
        assert erasures_left(product)
    product.advance(2 * DAY)

    assert (traces(product), erasures_left(product)) == (set(), 0)
    blank = {"address": "(erased)", "user_id": None}
    for id, (counts, results) in zip(ids, before, strict=True):
        assert product.get(id)["counts"] == counts
        assert product.results(id) == [it | blank if it["address"] == PHONE else it for it in results]
    register_ann(product)
    assert product.items(f"/v1/users/{ANN}/messages") == []
    assert len(product.items("/v1/users/user-7/messages")) == 3


def test_more_erasures_than_one_pass_takes_are_all_done(product, monkeypatch):
    monkeypatch.setattr(daily_pass, "ERASURES_A_PASS", 2)
    product.book({"users": USERS}, 9 * DAY)
    for user in USERS[100:105]:
        product.ok("DELETE", f"/v1/users/{user}")
    product.advance(2 * DAY)
    assert (holding(product, *USERS[100:106]), erasures_left(product)) == ({("chunks", USERS[105])}, 0)


def test_the_variants_of_a_send_that_is_under_way_keep_their_counts(product):
    variants = {name: {"message": {"notification": {"title": name}}} for name in "ab"}
    id = product.book([PHONE, BOBS, "ok-3"], variants=variants, delivery={"spread_seconds": 6 * DAY})
    product.advance(HOUR)
    before = product.get(id)["variant_counts"]
    assert product.seen() == {PHONE: 1}
    erase(product)
    product.advance(7 * DAY)
    for row in product.results(id)[1:]:
        before[row["variant"]]["accepted"] += 1
    assert (product.counts(id), product.get(id)["variant_counts"]) == ({"accepted": 3}, before)


def test_an_upload_loses_their_rows_and_opt_outs_and_keeps_its_count(product, monkeypatch):
    monkeypatch.setattr(audiences, "SLICE_ADDRESSES", 30)  # Several slices read each chunk.
    to = upload_with_names(product, f"ok-unregistered-1,{ANN},{NAME}", *(f"{it},,Cy" for it in CROWD))
    refusing = upload(product, CROWD)
    product.ok("PUT", f"/v1/audiences/{refusing}/parts/1", f"token,opted_out\n{PHONE},true\nok-x,false".encode(), CSV)
    erase(product)
    product.advance(2 * DAY)
    assert not holding(product, ANN, PHONE, NAME, "ok-unregistered-1")

    assert product.ok("GET", f"/v1/audiences/{to['audience']}")["count"] == 113
    by_name = product.body(to, message={"notification": {"title": "{{ name }}"}}, template=True)
    assert product.ok("POST", "/v1/preview", by_name)["missing"] == {}
    ids = product.book(to, **GREETING), product.book({"audience": refusing})
    product.advance()
    assert [product.counts(id) for id in ids] == [{"accepted": 111, "skipped": 2}, {"accepted": 111}]


@pytest.mark.slow
@either_way
def test_schedules_lose_them(product, erasing):
    own = schedule(product, to={"users": [ANN]}, **PRIVATE)
    product.ok("PATCH", own, {"name": f"{SECRET}, daily"})
    shared = [schedule(product, to=to) for to in ({"users": [ANN, "bob"]}, {"tokens": [PHONE, BOBS]})]
    schedule(product, to={"users": [ANN, *USERS]})
    erasing(product)
    product.advance(2 * DAY)
    assert [product.ok("GET", it)["to"] for it in shared] == [{"users": ["bob"]}, {"tokens": 2}]
    assert (len(product.items("/v1/schedules")), traces(product), product.seen()) == (3, set(), {BOBS: 4})


@pytest.mark.parametrize("others", [[], CROWD])
def test_their_entry_in_a_shared_batch_is_blanked(product, others):
    entries = [
        {"token": [PHONE], "message": SECRET, "identifier": ANN},
        {"token": [BOBS, *others], "message": "For Bob"},
    ]
    batch = {"notifications": [it | {"platform": 2} for it in entries]}
    product.ok("POST", "/push", batch, {"Idempotency-Key": "once"})
    product.advance()
    erase(product)
    product.advance(DAY)
    assert not traces(product) and holding(product, "For Bob")


def test_a_batch_that_is_held_up_still_reaches_the_others(product):
    product.settings(paused=True)
    entries = [{"token": [to], "platform": 2, "message": text} for to, text in ((PHONE, SECRET), (BOBS, "For Bob"))]
    product.ok("POST", "/push", {"notifications": entries})
    erase(product)
    assert not traces(product)
    product.settings(paused=False)
    product.advance(HOUR)
    assert product.seen() == {BOBS: 1}


@either_way
def test_follow_ups_of_their_own_push_go_with_it(product, erasing):
    first = product.verb(product.book([PHONE], HOUR), "cancel")["id"]
    second = product.book({"unsent_of": first}, HOUR, **PRIVATE)
    product.verb(second, "cancel")
    product.advance()
    third = product.book({"unsent_of": second}, **PRIVATE)
    product.advance()
    to_nobody = product.book({"unsent_of": third}, **PRIVATE)
    waiting = product.book({"unsent_of": second}, 5 * DAY, **PRIVATE, template=True)
    product.advance()
    erasing(product)
    product.advance(DAY)
    register_ann(product)
    product.advance(5 * DAY)
    assert [product.get(id)["status"] for id in (third, to_nobody, waiting)] == ["sent", "sent", "cancelled"]
    assert (holding(product, SECRET), product.seen()) == (set(), {PHONE: 1})


def test_an_upload_of_only_their_address_counts_as_a_push_to_them_alone(product):
    product.book({"audience": upload(product, [PHONE])}, **PRIVATE)
    product.advance()
    erase(product)
    product.advance(DAY)
    assert not traces(product)


def test_a_push_to_the_token_that_they_had_before_is_theirs(product):
    done = product.book([PHONE], **PRIVATE)
    product.advance()
    waiting = product.book([PHONE], 5 * DAY, **PRIVATE)
    register(product, {"token": "ok-refreshed-1", "device_id": "anns-phone"})
    erase(product)
    product.advance(6 * DAY)
    assert [product.get(id)["status"] for id in (done, waiting)] == ["sent", "cancelled"]
    assert (traces(product), holding(product, "ok-refreshed-1"), product.seen()) == (set(), set(), {PHONE: 1})


@pytest.mark.parametrize("user_id", [None, "cy"])
def test_a_device_is_erased_as_wholly_as_a_user(product, user_id):
    register(product, {"token": "ok-lone-1", "user_id": user_id, "attributes": {"name": "Cyril"}})
    done = [product.book(["ok-lone-1"], **PRIVATE), product.book({"users": ["cy", "bob"]}, **GREETING)]
    done.append(product.book({"all": True}, **GREETING))
    product.advance()
    counts, waiting = list(map(product.counts, done)), product.book(["ok-lone-1"], 3 * DAY, **PRIVATE)
    assert product.ok("DELETE", "/v1/devices?address=ok-lone-1") == {"deleted": 1}
    assert (product.get(waiting)["status"], holding(product, SECRET)) == ("cancelled", set())
    product.advance(2 * DAY)
    assert (holding(product, "ok-lone-1", "Cyril"), list(map(product.counts, done))) == (set(), counts)


def test_a_notice_that_is_still_waiting_loses_their_text(start_with_receivers, webhook):
    product, webhook.status = register_people(start_with_receivers()), 503
    for to, name in (([PHONE], SECRET), ([PHONE, BOBS], "Sale")):
        product.book(to, name=name, message={"notification": {"title": name}})
    product.advance()
    erase(product)
    daily_pass.run(product.local.cloud)
    assert (traces(product), ("notices", "Sale") in holding(product, "Sale")) == (set(), True)


def test_the_next_owner_never_gets_what_was_meant_for_them(product):
    id = product.book({"users": [ANN, "bob"]}, delivery={"spread_seconds": DAY})
    product.advance(1)
    product.verb(id, "cancel")
    product.advance(60)
    assert [it["outcome"] for it in product.results(id)] == ["accepted", "skipped"]
    (unsent,) = product.results(id, "outcome=skipped")
    product.ok("DELETE", f"/v1/users/{unsent['user_id']}")
    product.advance(DAY)
    register(product, unsent["address"], user_id="carol")
    again = product.book({"unsent_of": id})
    product.advance()
    assert (product.get(again)["status"], product.counts(again)) == ("sent", {})


def test_a_topic_with_the_name_of_their_id_is_left_alone(product):
    id = product.book({"topic": "news"}, 3 * DAY)
    product.ok("DELETE", "/v1/users/news")
    product.advance(4 * DAY)
    assert product.counts(id) == {"accepted": 1}


@pytest.mark.stand_in
def test_other_peoples_small_pushes_cost_a_pass_nothing(product):
    def reads():
        before = product.local.usage.totals()["reads"]
        daily_pass.run(product.local.cloud)
        return product.local.usage.totals()["reads"] - before

    assert reads() == 1
    erase(product)
    alone = reads()
    for other in CROWD[:5]:
        product.book([other]), product.book({"users": ["bob"]})
    product.advance()
    assert reads() == alone
