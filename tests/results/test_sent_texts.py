"""A person's messages have the words that they were sent, and nobody else's."""

import pytest

from tests.support.audiences import CSV, register
from tests.support.clock import skip
from tests.support.product import HOUR, MINUTE
from tests.support.reservations import ALL, send, titled, titles
from tests.web.console.visitor import Visitor


@pytest.fixture
def product(product):
    return product.without_chores()


def texts(product, user_id):
    return [(it["title"], it["body"], it["text_unknown"]) for it in product.items(f"/v1/users/{user_id}/messages")]


def test_each_person_has_their_own_variant_locale_and_values_as_they_were_then(product):
    for n in range(6):
        register(product, f"ok-{n}", user_id=f"u{n}", locale=("en", "ja")[n % 2], attributes={"name": f"N{n}"})
    variants = {"a": {}, "b": {"message": {"notification": {"body": "B {{ user_id }}"}}}}
    message, locales = {"notification": {"title": "Hi {{ name }}", "body": "A"}}, {"ja": {"title": "{{ name }}さん"}}
    send(product, {"all": True}, message=message, locales=locales, variants=variants, template=True)
    register(product, "ok-0", user_id="u0", locale="ja", attributes={"name": "Renamed"})
    got = {it["address"]: it["message"]["notification"] for it in product.fcm.inbox()}
    for n in range(6):
        assert texts(product, f"u{n}") == [(got[f"ok-{n}"]["title"], got[f"ok-{n}"]["body"], None)]
    assert "N1さん" in Visitor(product.url, "local").get("/console/people").press("Search", text="u1").text


def test_a_platforms_own_text_and_a_batchs_own_entry_are_shown(product):
    for user_id, platform in (("ann", "android"), ("bob", "ios"), ("cy", None)):
        register(product, f"ok-{user_id}", user_id=user_id, platform=platform)
    send(product, {"all": True}, message={"notification": {"title": "All", "body": "B"}, "android": titled("Droid")})
    assert [texts(product, it) for it in ("ann", "bob", "cy")] == [
        [("Droid", "B", None)],
        [("All", "B", None)],
        [(None, "B", "device")],
    ]
    batch = [{"token": [f"ok-{name}"], "platform": 2, "message": f"For {name}"} for name in ("bob", "ann")]
    product.ok("POST", "/push", {"notifications": batch})
    product.advance()
    assert "bob" not in str(texts(product, "ann"))


def test_an_uploads_row_about_someone_else_is_not_shown(product):
    register(product, "ok-1", user_id="ann")
    upload = product.ok("POST", "/v1/audiences?keep=user_id,code", b"token,user_id,code\nok-1,bob,SECRET\n", CSV)
    send(product, {"audience": upload["id"]}, message=titled("{{ code }}"), template=True)
    assert "SECRET" not in str(texts(product, "ann"))


def test_an_amendment_leaves_each_with_the_text_of_their_time_unless_that_is_unknown(product):
    product.fcm.script = lambda address, attempt: "unavailable" if (address, attempt) == ("ok-1", 1) else "ok"
    for n in range(4):
        register(product, f"ok-{n}", user_id=f"u{n}")
    id = product.book([f"ok-{n}" for n in range(4)], message=titled("First"), delivery={"spread_seconds": 4 * HOUR})
    product.advance(30 * MINUTE)
    for title, wait in (("Second", 30 * MINUTE + 1), ("Third", 90 * MINUTE), ("Fourth", 2 * HOUR)):
        product.ok("POST", f"{ALL}/{id}/amend", {"message": titled(title)})
        product.advance(wait)
    assert titles(product) == ["First", "Third", "Third", "Fourth"]
    assert [texts(product, f"u{n}")[0][::2] for n in range(4)] == [
        ("First", None),
        (None, "amended"),
        ("Third", None),
        ("Fourth", None),
    ]


def test_a_persons_messages_have_no_text_from_before_they_had_the_address(product):
    register(product, "shared", user_id="ann")
    register(product, "own", user_id="bo", device_id="phone")
    skip(product, HOUR)
    product.book(["shared"], message={"notification": {"title": "Ann, your test result is ready"}})
    product.advance(HOUR)
    register(product, "shared", user_id="bo", device_id="phone")
    assert [it["title"] for it in product.items("/v1/users/bo/messages")] == []
