"""Someone who said no gets no push, however it is addressed."""

from collections import Counter

import pytest

from pushahead.people.consent import suppression
from pushahead.reservations import chunks
from tests.support.audiences import register, upload
from tests.support.faults import deciding
from tests.support.product import DAY, HOUR, MESSAGE, MINUTE, tokens
from tests.support.reservations import outcomes, reached, send

WITHDRAWN = ("skipped", "WITHDRAWN")
WAYS_TO_SAY_NO = {
    "device": lambda product: register(product, "ok-no", opted_out=True),
    "user": lambda product: product.ok("PATCH", "/v1/users/ann", {"opted_out": True}),
    "batch": lambda product: product.ok("POST", "/v1/users", {"users": [{"user_id": "ann", "opted_out": True}]}),
    "erasure": lambda product: product.ok("DELETE", "/v1/users/ann?everything=false"),
}


@pytest.mark.parametrize("way", WAYS_TO_SAY_NO)
def test_no_kind_of_audience_reaches_them(product, way):
    both = ["ok-no", "ok-yes"]
    register(product, {"token": "ok-no", "user_id": "ann"}, {"token": "ok-yes", "user_id": "bo"})
    product.settings(categories={"news": {}})
    missed, audience = product.book(both, HOUR), upload(product, both)
    product.verb(missed, "cancel")
    at = product.after(HOUR)
    schedule = {"cron": f"{int(at[14:16])} {int(at[11:13])} * * *", "time_zone": "UTC", "message": MESSAGE}
    product.ok("POST", "/v1/schedules", schedule | {"to": {"tokens": both}})
    WAYS_TO_SAY_NO[way](product)

    for to in (both, {"fids": both}, {"audience": audience}):
        for fields in ({}, {"category": "news"}):
            assert outcomes(product, send(product, to, **fields)) == {"ok-no": WITHDRAWN, "ok-yes": ("accepted", None)}
    for to in ({"all": True}, {"users": ["ann", "bo"]}, {"unsent_of": missed}, both + tokens(20)):
        send(product, to)
    product.ok("POST", "/push", {"notifications": [{"token": both, "platform": 2, "message": "hello"}]})
    product.advance(2 * HOUR)
    assert (product.seen()["ok-no"], product.seen()["ok-yes"]) == (0, 12)


def test_an_apns_token_is_refused_in_any_spelling(product):
    register(product, {"apns_token": "ab" * 32}, opted_out=True)
    send(product, {"apns_tokens": ["AB" * 32]})
    product.ok("POST", "/push", {"notifications": [{"token": [f"<{'AB' * 32}>"], "platform": 1, "message": "hello"}]})
    product.advance(30)
    assert product.apns.inbox() == []


def test_a_list_under_way_and_a_retry_notice_a_no(product):
    everyone = tokens(12)
    id = product.book(["unavailable-1", *everyone], delivery={"spread_seconds": 1200})
    product.advance(5)
    register(product, "unavailable-1", everyone[-1], opted_out=True)
    product.advance(HOUR)
    assert outcomes(product, id)[everyone[-1]] == WITHDRAWN
    assert product.seen() == dict.fromkeys(["unavailable-1", *everyone[:-1]], 1)


def test_a_follow_up_of_a_follow_up_does_not_reach_an_erased_device(product):
    register(product, "ok-1", opted_out=True)
    follow_up = send(product, {"unsent_of": send(product, ["ok-1", "mismatch-1"])})
    product.ok("DELETE", "/v1/devices?address=ok-1")
    assert reached(product, {"unsent_of": follow_up}) == ["mismatch-1"]


def test_a_preview_counts_those_who_would_get_it(product):
    register(product, "ok-no", opted_out=True)
    register(product, "ok-old", "ok-new", device_id="d")
    preview = product.ok("POST", "/v1/preview", product.body(["ok-no", "ok-old", "ok-new", "ok-1"]))
    assert (preview["head_count"], preview["exact"]) == (2, True)


def test_a_page_of_the_suppression_list_that_was_emptied_forgets_nobody(product, monkeypatch):
    monkeypatch.setattr(suppression, "MOST_A_PAGE", 1)
    everyone = tokens(600)
    register(product, *everyone[:400], opted_out=True)
    register(product, "ok-old", "ok-new", device_id="d")
    product.ok("DELETE", f"/v1/devices?address={everyone[0]}")
    product.advance(DAY + MINUTE)
    strangers = suppression.SuppressionList(product.local.cloud.store).of([digit * 12 for digit in "0123"])
    assert suppression.Suppression.LOOK_UP in strangers.values()
    assert reached(product, [*everyone, "ok-old"]) == [*everyone[400:], "ok-new"]


def reads_of(product, to):
    """The documents that a send asks for by name, counted by collection."""
    asked = Counter()

    def count(rpc, request):
        if rpc == "BatchGetDocuments":
            asked.update(name.split("/")[-2] for name in request.documents)

    id = product.book(to)
    with deciding(product, count):
        product.advance(5)
    assert product.get(id)["finished_at"]
    return asked


@pytest.mark.stand_in
def test_a_list_costs_no_read_for_each_address(product, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 400)
    everyone = tokens(600)
    assert reads_of(product, everyone)["flags"] == 0
    register(product, *everyone[::3], opted_out=True)
    assert reads_of(product, everyone[:1])["flags"] == 1
    reads = reads_of(product, everyone)
    assert reads["flags"] <= 256 and reads["devices"] == 0
