"""Defaults that depend on the settings, or on what else a booking says."""

import pytest

from tests.support.audiences import register, upload
from tests.support.problems import error_of, warning_codes
from tests.support.product import DAY, HOUR
from tests.support.reservations import HELLO, titles
from tests.support.schedules import schedule, schedule_body
from tests.support.tasks import run_next_task


@pytest.fixture
def product(product_without_ramp):
    return product_without_ramp


def post(product, *args, **fields):
    return product.call("POST", "/v1/reservations", product.body(*args, **fields))


def test_a_category_can_be_required_of_every_push_that_could_have_one(product):
    product.settings(categories={"orders": {}})
    earlier, daily = product.book(["early"], HOUR), schedule(product)
    product.settings(require_category=True)
    for to in (["a"], {"all": True}, {"users": ["u"]}):
        assert error_of(post(product, to)) == (422, "category")
    assert error_of(product.call("POST", "/v1/schedules", schedule_body())) == (422, "category")
    assert error_of(product.call("POST", "/v1/preview", product.body())) == (422, "category")
    assert error_of(product.call("PATCH", daily, {"name": "Daily"})) == (422, "category")
    order = product.book(["unavailable-1"], category="orders", delivery={"max_retries": 0})
    product.book({"topic": "news"})
    product.book({"condition": "'a' in topics"})
    product.ok("POST", "/push", {"notifications": [{"token": ["gaurun"], "platform": 2, "message": "Sold"}]})
    product.ok("POST", f"/v1/reservations/{earlier}/amend", {"message": {"notification": {"title": "Mended"}}})
    product.advance(DAY)
    assert set(product.seen()) == {"early", "ok-1", "unavailable-1", "news", "'a' in topics", "gaurun"}
    assert product.get(product.book({"unsent_of": order}))["category"] == "orders"


def test_a_push_that_is_given_an_expiry_cannot_reach_a_phone_after_it(product):
    for delivery, ttl in [
        ({}, None),
        ({"expires_after_seconds": 600}, 600),
        ({"expires_after_seconds": DAY}, DAY),
        ({"expires_after_seconds": 600, "cap_ttl": None}, 600),
        ({"expires_after_seconds": 600, "cap_ttl": False}, None),
        ({"expires_after_seconds": None}, None),
        ({"cap_ttl": True}, DAY),
    ]:
        id = product.book(delivery=delivery)
        run_next_task(product)
        sent = product.local.inbox()[-1]["message"].get("android", {}).get("ttl")
        assert (product.get(id)["status"], product.get(id)["delivery"]["cap_ttl"]) == ("sent", bool(ttl)), delivery
        assert (sent and int(sent[:-1])) == (ttl and pytest.approx(ttl, abs=10)), delivery


def test_an_edit_turns_cap_ttl_on_only_by_giving_an_expiry(product):
    def after(path, patch):
        return product.ok("PATCH", path, patch)["delivery"]["cap_ttl"]

    expiry = {"delivery": {"expires_after_seconds": 900}}
    for path in (f"/v1/reservations/{product.book(in_seconds=HOUR)}", schedule(product)):
        assert [after(path, it) for it in ({"name": "a"}, expiry, {"name": "b"})] == [False, True, True]
        assert [after(path, it) for it in ({"delivery": {"cap_ttl": False}}, {"name": "c"}, expiry)] == [False] * 3
    path = f"/v1/reservations/{product.book(in_seconds=HOUR)}"
    assert not product.ok("PUT", path, product.ok("GET", path) | {"name": "d"})["delivery"]["cap_ttl"]


def test_a_tag_with_no_template_field_is_refused_for_a_wide_audience(product):
    register(product, "a", tags=["vip"], user_id="u")
    finished = product.book(["unregistered-1"])
    product.advance(1)
    wide = [
        {"all": True},
        {"segment": {"tags": ["vip"]}},
        {"audience": upload(product, ["a"])},
        {"unsent_of": finished},
    ]
    for to in wide:
        assert error_of(post(product, to, message=HELLO)) == (422, "message.notification.title")
    daily = schedule_body(to={"all": True}, message=HELLO)
    assert error_of(product.call("POST", "/v1/schedules", daily)) == (422, "message.notification.title")
    for to in (["a"], {"users": ["u"]}, {"topic": "news"}):
        assert "template_not_set" in warning_codes(post(product, to, message=HELLO).json())
    product.book({"all": True}, message=HELLO, template=False)
    product.advance(1)
    assert titles(product) == ["Hi {{ name }}"] * 4


def test_that_goes_for_every_title_and_body_but_not_for_data(product):
    android = {"android": {"notification": {"body": "{% if a %}b{% endif %}"}}}
    for field, fields in {
        "locales.ja.body": {"locales": {"ja": {"body": "{{ name }}様"}}},
        "variants.b.message.notification.title": {"variants": {"a": {}, "b": {"message": HELLO}}},
        "message.android.notification.body": {"message": android},
    }.items():
        assert error_of(post(product, {"all": True}, **fields)) == (422, field)
    data = {"json": '{"a": {"b": 1}}', "mustache": "{{ a }}"}
    assert post(product, {"all": True}, message={"data": data}).status_code == 201


def test_an_edit_or_amendment_cannot_bring_in_a_tag_but_keeps_one_that_was_meant(product):
    plain = f"/v1/reservations/{product.book({'all': True}, HOUR)}"
    own_words = f"/v1/reservations/{product.book({'users': ['u']}, HOUR, message=HELLO)}"
    for method, path, patch in [
        ("PATCH", plain, {"message": HELLO}),
        ("POST", f"{plain}/amend", {"message": HELLO}),
        ("PATCH", own_words, {"to": {"all": True}}),
    ]:
        assert error_of(product.call(method, path, patch)) == (422, "message.notification.title")
    product.ok("PATCH", plain, {"message": HELLO, "template": False})
    product.ok("PATCH", plain, {"name": "Renamed"})
    amended = product.ok("POST", f"{plain}/amend", {"message": {"notification": {"body": "New"}}})
    assert (amended["message"]["notification"]["title"], amended["template"]) == ("Hi {{ name }}", False)


def test_an_explicit_cap_ttl_false_survives_an_edit_of_the_expiry(product):
    path = f"/v1/reservations/{product.book(in_seconds=HOUR, delivery={'cap_ttl': False})}"
    assert not product.ok("PATCH", path, {"delivery": {"expires_after_seconds": 900}})["delivery"]["cap_ttl"]


def test_taking_the_expiry_away_takes_the_cap_that_it_brought(product):
    path = f"/v1/reservations/{product.book(in_seconds=HOUR, delivery={'expires_after_seconds': 600})}"
    assert not product.ok("PATCH", path, {"delivery": {"expires_after_seconds": None}})["delivery"]["cap_ttl"]


def test_an_amendment_can_say_that_its_braces_are_meant(product):
    path = f"/v1/reservations/{product.book({'all': True}, HOUR)}/amend"
    assert error_of(product.call("POST", path, {"message": HELLO, "template": True})) == (422, "template")
    assert product.ok("POST", path, {"message": HELLO, "template": False})["revision"] == 2


def test_a_list_at_a_local_time_that_has_passed_in_the_projects_zone_is_refused(product):
    product.settings(time_zone="Asia/Tokyo")
    assert error_of(post(product, ["a"], 2 * HOUR, delivery={"local_time": True})) == (422, "send_at")
