"""Making, reading and deleting hooks, and trying one on a sample."""

import json

import pytest

from pushahead.cms.vendors import VENDORS
from tests.support.audiences import upload
from tests.support.cms import SECRET, call_hook, hook_body, put_hook, save
from tests.support.erasure import ANN, BOBS, PHONE, erase, register_people
from tests.support.problems import error_of, refused
from tests.support.product import DAY, HOUR, tokens
from tests.support.reservations import ALL, titled, titles
from tests.support.storage import holding

NEWS = "/v1/hooks/news"
OTHER_SECRET = "b3RoZXItc2lnbmluZy1rZXk9"


def test_a_hook_is_made_replaced_and_deleted_and_its_secret_is_never_shown(product):
    made = product.call("PUT", "/v1/hooks/News", hook_body(cms=" Generic", secret=f"{SECRET}\n"))
    shown = made.json()
    assert (made.status_code, shown["url"], shown["delay_seconds"]) == (201, f"{product.url}/v1/app/hooks/news", 60)
    assert product.ok("PUT", NEWS, shown) == product.ok("GET", NEWS) == product.items("/v1/hooks")[0] == shown
    assert call_hook(product, {}).ok
    assert put_hook(product, secret=OTHER_SECRET, delay_seconds=0)["revision"] == 2
    assert [call_hook(product, {}, secret=it).status_code for it in (SECRET, OTHER_SECRET)] == [401, 200]
    refused(product.call("PUT", NEWS, hook_body(), {"If-Match": "1"}), 412, "stale_revision")
    assert product.call("DELETE", NEWS).status_code == 204
    assert [product.call("GET", NEWS).status_code, call_hook(product, {}).status_code] == [404, 404]
    history = product.items("/v1/history")
    assert [(it["action"], it["hook"], set(it["changes"])) for it in history] == [
        ("hook_deleted", "news", set()),
        ("hook_edited", "news", {"secret", "delay_seconds"}),
        ("hook_created", "news", set()),
    ]
    everything = json.dumps([shown, history, product.log_lines])
    assert SECRET not in everything and OTHER_SECRET not in everything
    put_hook(product)
    assert product.items(f"{NEWS}/deliveries") == []


def test_only_an_admin_may_see_or_change_hooks(start_product):
    product = start_product(config={"api_keys": "local:admin:local,cms:write:cms"})
    put_hook(product)
    calls = [("PUT", NEWS), ("GET", NEWS), ("DELETE", NEWS), ("GET", "/v1/hooks"), ("POST", f"{NEWS}/test")]
    calls.append(("GET", f"{NEWS}/deliveries"))
    assert {product.call(*call, key="cms").status_code for call in calls} == {403}


def test_a_hook_that_could_never_work_is_refused(product):
    title = "booking.message.notification.title"
    for fields, field in [
        ({"cms": "drupal"}, "cms"),
        ({"secret": None}, "secret"),
        ({"secret": "short"}, "secret"),
        ({"secret": "not base64 at all, é"}, "secret"),
        ({"delay_seconds": -1}, "delay_seconds"),
        ({"only_if": "{{ entry.featured }}"}, "only_if"),
        ({"only_if": "featured"}, "only_if"),
        ({"only_if": "entry.a ==="}, "only_if"),
        ({"only_if": "entry.at > 'now-30d'"}, "only_if"),
        ({"message": titled("{{ titel }}")}, title),
        ({"message": titled("{{ title")}, title),
        ({"message": titled("{% for a in entry.tags %}{% endfor %}")}, title),
        ({"message": titled("{{ entry[title] }}")}, title),
        ({"message": {"notification": {"titel": "{{ title }}"}}}, "booking.message.notification.titel"),
        ({"booking": {"send_at": "now"}}, "booking.send_at"),
        ({"booking": {"to": {"all": True}, "delivery": {"local_time": True}}}, "booking.delivery.local_time"),
        ({"booking": {"template": True}}, "booking.template"),
        ({"booking": {"to": {"users": ["{{ entry.author }}"]}}}, "booking.to.users.0"),
        ({"booking": {"to": {"all": True}, "category": "unknown"}}, "booking.category"),
        ({"booking": {"to": None}}, "booking.to"),
        ({"booking": {"name": "x" * 600_000}}, "booking"),
    ]:
        assert error_of(product.call("PUT", NEWS, hook_body(**fields))) == (422, field), fields
    assert error_of(product.call("PUT", "/v1/hooks/a:b", hook_body())) == (422, "name")
    assert product.items("/v1/hooks") == []


def test_a_test_shows_the_booking_and_stores_nothing(product):
    put_hook(product, {"notification": {"title": "{{ title }}", "body": "{{ entry.lead }}"}}, only_if="entry.featured")

    def tried(ago=0, **entry):
        body = {"id": 7, "version": 1, "published": True, "publish_at": product.after(-ago), "entry": entry}
        return product.ok("POST", f"{NEWS}/test", body)

    shown = tried(title="Tea", featured=True)
    assert (shown["action"], shown["reservation_id"], shown["booking"]["message"]) == (
        "booked",
        "news:7",
        titled("Tea"),
    )
    assert "message.notification.body" in shown["detail"]
    others = [tried(title="Tea"), tried(featured=True), tried(2 * DAY, title="Tea", featured=True)]
    assert [it["action"] for it in others] == ["cancelled", "failed", "too_old"]
    assert product.items(ALL) == product.items(f"{NEWS}/deliveries") == []


def test_each_cms_has_a_sample_that_makes_a_push(product):
    for cms in VENDORS:
        put_hook(product, titled("{{ title }}"), cms=cms)
        shown = product.ok("POST", f"{NEWS}/test")
        assert shown["action"] == "booked", (cms, shown)
        assert shown["booking"]["message"] == titled(shown["entry"]["title"])


@pytest.mark.stand_in
def test_an_erased_person_is_taken_out_of_hooks(product):
    register_people(product)
    put_hook(product, booking={"to": {"users": [f" {ANN}", "bob"]}})
    put_hook(product, name="private", booking={"to": {"tokens": [PHONE]}})
    erase(product)
    product.advance(2 * DAY)
    assert [(it["name"], it["booking"]["to"]) for it in product.items("/v1/hooks")] == [("news", {"users": ["bob"]})]
    assert not holding(product, ANN, PHONE)
    save(product, 1, product.after(0))
    product.advance(HOUR)
    assert (titles(product), product.seen()) == (["Tea"], {BOBS: 1})


def test_an_upload_that_a_hook_uses_cannot_be_deleted(product):
    audience = upload(product, tokens(2))
    put_hook(product, booking={"to": {"audience": audience}})
    status = product.call("DELETE", f"/v1/audiences/{audience}").status_code
    assert (status, save(product, 1, None)["action"]) == (409, "booked")
