from datetime import datetime
from urllib.parse import quote

import pytest

from pushahead.audiences import uploads as audiences
from pushahead.audiences.kinds import registry
from pushahead.people.devices import Device
from pushahead.reservations import chunks, directories
from pushahead.results import messages
from tests.support.audiences import register, upload
from tests.support.clock import skip
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import send

PHONE, TABLET = tokens(2, start=900)


@pytest.fixture
def product(product):
    return product.without_chores()


def history(product, user_id="ann", query=""):
    return product.items(f"/v1/users/{user_id}/messages?{query}")


def sent(product, user_id="ann", query=""):
    return [(item["reservation_id"], item["address"]) for item in history(product, user_id, query)]


@pytest.fixture
def small_pieces(monkeypatch):
    """So that a hundred recipients make several steps, chunks and pages."""
    monkeypatch.setattr(chunks, "CHUNK_RECIPIENTS", 10)
    monkeypatch.setattr(registry, "PAGE", 10)
    monkeypatch.setattr(audiences, "SLICE_ADDRESSES", 30)
    monkeypatch.setattr(directories, "LINES_A_PAGE", 25)


@pytest.mark.slow
@pytest.mark.stand_in
def test_every_kind_of_audience_is_found_in_a_few_reads(product, small_pieces):
    product.settings(ramp_seconds=0, max_per_second=100_000)
    everyone = tokens(120)
    people = [{"token": it, "user_id": f"user-{n}", "tags": ["news"]} for n, it in enumerate(everyone)]
    register(product, *people)
    uploaded = upload(product, everyone)
    cancelled = product.verb(product.book(everyone, HOUR), "cancel")["id"]
    users = {"users": [it["user_id"] for it in people]}
    kinds = [{"all": True}, {"segment": {"tags": ["news"]}}, users, everyone, {"audience": uploaded}]
    ids = [send(product, to) for to in kinds]

    for n in (0, 57, 119):
        before = product.local.usage.totals()["reads"]
        assert sent(product, f"user-{n}") == [(id, everyone[n]) for id in reversed(ids)]
        assert product.local.usage.totals()["reads"] - before <= 5 + 4 * len(ids)
    again = send(product, {"unsent_of": cancelled})
    assert sent(product, "user-57")[0] == (again, everyone[57])


@pytest.mark.stand_in
def test_one_offs_are_found_and_other_peoples_cost_nothing(product):
    dead = tokens(1, "unregistered")[0]
    register(product, PHONE, dead, user_id="ann")
    by_user, by_token = send(product, {"users": ["ann"]}, name="Receipt"), send(product, [PHONE, *tokens(2)])
    product.ok("POST", "/push", {"notifications": [{"token": [PHONE], "platform": 2, "message": "Hello"}]})
    product.advance()

    def reads():
        before = product.local.usage.totals()["reads"]
        history(product)
        return product.local.usage.totals()["reads"] - before

    batch, listed, *own = history(product)
    assert (batch["name"], listed["reservation_id"]) == ("Gaurun batch: 1 android", by_token)
    assert {(it["reservation_id"], it["name"], it["address"], it["outcome"], it["reason"]) for it in own} == {
        (by_user, "Receipt", PHONE, "accepted", None),
        (by_user, "Receipt", dead, "failed", "UNREGISTERED"),
    }
    alone = reads()
    for other in tokens(5, start=10):
        product.book([other])
    product.advance()
    assert reads() == alone


def test_a_phone_shows_only_what_it_got_under_this_user(product):
    register(product, PHONE, user_id="ann")
    anns = [send(product, to) for to in ({"users": ["ann"]}, {"all": True}, [PHONE])]
    register(product, PHONE, user_id="bob")
    bobs = send(product, [PHONE])
    register(product, PHONE, user_id="bob")
    assert sent(product, "bob") == [(bobs, PHONE)]
    assert sent(product, "ann") == [(anns[0], PHONE)]


@pytest.mark.parametrize("sends_a_page", [1, 320])
def test_pages_are_newest_first_even_when_sends_overlap(product, monkeypatch, sends_a_page):
    monkeypatch.setattr(messages, "SENDS_AT_ONCE", 1)
    monkeypatch.setattr(messages, "SENDS_A_PAGE", sends_a_page)
    register(product, PHONE, TABLET, user_id="ann")
    slow = product.book([PHONE, TABLET], delivery={"spread_seconds": 2 * HOUR})
    product.advance(600)
    between = [send(product, [PHONE]) for _ in range(3)]
    product.advance(HOUR)
    expected = [(slow, TABLET), *((id, PHONE) for id in reversed(between)), (slow, PHONE)]
    for limit in (1, 2, 100):
        found = product.items("/v1/users/ann/messages", limit)
        assert [(it["reservation_id"], it["address"]) for it in found] == expected
    last, *_, first = (datetime.fromisoformat(it["sent_at"]) for it in found)
    assert (last - first).total_seconds() == pytest.approx(HOUR, abs=15)


def test_the_period_is_thirty_days_unless_given(product):
    register(product, PHONE, user_id="ann")
    began, old = quote(product.after(0)), send(product, [PHONE])
    skip(product, 31 * DAY)
    middle, new = quote(product.after(0)), send(product, [PHONE])
    assert sent(product) == [(new, PHONE)]
    assert sent(product, query=f"from={began}") == [(new, PHONE), (old, PHONE)]
    assert sent(product, query=f"from={began}&until={middle}") == [(old, PHONE)]
    assert sent(product, "nobody") == sent(product, query="until=0001-01-02T00:00:00Z") == []
    for query, field in (("from=soon", "from"), (f"from={middle}&until={began}", "from"), ("cursor=x", "cursor")):
        reply = product.call("GET", f"/v1/users/ann/messages?{query}")
        assert reply.status_code == 422 and field in reply.text


@pytest.mark.stand_in
def test_a_device_with_no_user_is_found_in_a_few_reads(product, small_pieces, monkeypatch):
    monkeypatch.setattr(registry, "PAGE", 200)  # One step of planning, so that every shard could hold it.
    monkeypatch.setattr(directories, "LINES_A_PAGE", 200)
    product.settings(ramp_seconds=0, max_per_second=100_000)
    everyone, cloud = tokens(120), product.local.cloud
    register(product, *everyone)
    id = send(product, {"all": True})
    owned = [cloud.store.get(Device, everyone[57])]

    before = product.local.usage.totals()["reads"]
    page = messages.messages("", cloud, start=None, until=None, limit=10, cursor=None, owned=owned)
    assert [(it.reservation_id, it.address) for it in page.items] == [(id, everyone[57])]
    assert product.local.usage.totals()["reads"] - before <= 5 + 4


def test_a_push_to_an_address_that_their_phone_has_left_is_found(product):
    register(product, {"token": PHONE, "device_id": "phone", "user_id": "ann"})
    id = send(product, [PHONE, *tokens(2)])
    register(product, {"token": TABLET, "device_id": "phone"})
    assert sent(product) == [(id, PHONE)]
