"""A look-up finds a recipient in every way that can be known, and otherwise says that it can't tell."""

import pytest

from tests.support.audiences import CSV, register, upload
from tests.support.product import DAY, tokens

OLD, NEW, APPLE = *tokens(1, "mismatch"), *tokens(1, start=7), "ab" * 32
CANT_TELL = "We can't tell whether it was for them"


@pytest.fixture
def product(product):
    return product.without_chores()


def look_up(visitor, id, text):
    return visitor.get(f"/console/reservations/{id}/results").press("Look up", text=text)


def found(visitor, id, text):
    rows = look_up(visitor, id, text).one(id="results").all("tr")[1:]
    return [(row.one("code")["title"], row.all("td")[1].text) for row in rows]


def sent(product, to):
    id = product.book(to)
    product.advance(60)
    return id


@pytest.mark.parametrize(("is_upload", "others"), [(True, 150), pytest.param(False, 2_600, marks=pytest.mark.slow)])
def test_a_recipient_of_bare_addresses_is_found_by_user_or_refreshed_token(product, admin, is_upload, others):
    register(product, OLD, user_id="ann", device_id="phone")
    addresses = [*tokens(others, start=100), OLD]
    id = sent(product, {"audience": upload(product, addresses)} if is_upload else addresses)
    assert found(admin, id, "ann") == [(OLD, "Failed")]
    register(product, NEW, user_id="ann", device_id="phone")
    for text in ("ann", NEW, OLD, "phone"):
        assert found(admin, id, text) == [(OLD, "Failed")], text
    for query in ("user_id=ann", f"address={NEW}", f"user_id=ann&address={OLD}"):
        assert [it["address"] for it in product.results(id, query)] == [OLD], query
    assert product.results(id, f"user_id=ann&address={addresses[0]}") == []
    assert "Failed" in admin.find("ann").one(id="pushes").text
    download = next(it["href"] for it in look_up(admin, id, "ann").all("a") if it.text == "CSV")
    assert admin.csv(download).text.splitlines()[1].startswith(f"{OLD},failed")


def test_an_apns_token_is_found_in_any_spelling(product, admin):
    id = sent(product, {"apns_tokens": [APPLE]})
    for text in (APPLE.upper(), f"<{APPLE[:8]} {APPLE[8:]}>"):
        assert [address for address, _ in found(admin, id, text)] == [APPLE]
        assert len(product.results(id, f"address={text}")) == 1


def test_a_user_is_found_by_the_column_that_an_upload_kept(product, admin):
    table = f"token,user_id\n{OLD},ann\n{NEW},bo".encode()
    id = sent(product, {"audience": product.ok("POST", "/v1/audiences?keep=user_id", table, CSV)["id"]})
    assert found(admin, id, "ann") == [(OLD, "Failed")]
    assert [it["address"] for it in product.results(id, "user_id=bo")] == [NEW]


def test_a_token_that_was_registered_afresh_leads_to_its_users_other_devices(product, admin):
    register(product, OLD, user_id="ann")
    id = sent(product, {"all": True})
    register(product, NEW, user_id="ann")
    assert found(admin, id, NEW) == [(OLD, "Failed")]
    assert "A device of the same user" in look_up(admin, id, NEW).text


def test_a_push_from_before_the_phone_was_theirs_is_not_called_theirs(product, admin):
    register(product, NEW, user_id="ann")
    id = sent(product, [NEW])
    register(product, NEW, user_id="bo")
    assert product.results(id, "user_id=bo") == []
    assert "may have been someone else's then" in look_up(admin, id, "bo").one(id="results").text


def test_only_a_send_that_recorded_its_users_rules_someone_out(product, admin):
    register(product, NEW, user_id="ann")
    register(product, OLD, user_id="bo")
    listed, topic, to_bo = (sent(product, to) for to in (tokens(1), {"topic": "news"}, {"users": ["bo"]}))
    ahead = product.book({"all": True}, in_seconds=DAY)
    for id, text, heading in (
        (listed, "ann", CANT_TELL),
        (listed, "stranger", CANT_TELL),
        (topic, "ann", CANT_TELL),
        (to_bo, "stranger", CANT_TELL),
        (ahead, "ann", "We can't tell yet"),
        (to_bo, "ann", "Not among this push's recipients"),
    ):
        assert look_up(admin, id, text).one(id="no-rows").one("h2").text == heading


def test_a_look_up_that_found_them_on_an_earlier_page_does_not_end_by_denying_it(product, admin, monkeypatch):
    monkeypatch.setattr("pushahead.results.outcomes.SHARDS_A_PAGE", 1)
    monkeypatch.setattr("pushahead.web.console.pushes.results.SHORT_PAGES", 1)
    register(product, {"token": NEW, "user_id": "ann"}, {"apns_token": APPLE, "user_id": "bo"})
    id = sent(product, {"all": True})
    first = look_up(admin, id, product.results(id)[0]["user_id"])
    assert "Accepted" in first.one(id="results").text
    assert first.press("Keep looking").one(id="no-rows").text == "No more"
