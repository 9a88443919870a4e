"""What a booking is warned of, and what it is not."""

import pytest

from pushahead.booking.admission import admit, read_target
from pushahead.booking.bodies import patched, read_input
from pushahead.booking.inputs import ReservationInput
from tests.support.audiences import register
from tests.support.messages import SALE, nest
from tests.support.problems import field_errors_of, warning_codes
from tests.support.product import DAY, HOUR, MESSAGE


def admitted(message=SALE, **fields):
    given, _ = read_input(ReservationInput, {"send_at": "now", "to": {"all": True}, "message": message} | fields, None)
    return admit(given, read_target(given.to)[0], "UTC", has_apns=False)


def codes(message=SALE, **fields):
    return [warning.code for warning in admitted(message, **fields)[1]]


@pytest.mark.parametrize(
    "body",
    [
        "Fish & chips",
        "a < b",
        "<3",
        "a<b and c>d",
        "R&D; Q&A;",
        "<Sale> >_<",
        "<ann@a.test>",
        "/?a=1&copy=2",
        "春" * 900,
    ],
)
def test_ordinary_text_has_no_warning(body):
    assert codes({"notification": {"body": body}, "data": {"html": "<b>Hi</b>"}}) == []


def test_ordinary_platform_options_have_no_warning():
    aps = {"badge": 0, "sound": {"critical": 1, "name": "a", "volume": 0.5}, "mutable-content": 1, "category": "A"}
    headers = {"apns-push-type": "alert", "apns-id": "123e4567-e89b-12d3-a456-426614174000", "apns-expiration": "0"}
    web = {"badge": "/b.png", "vibrate": [1, 2], "actions": [{"action": "a", "title": "A"}], "renotify": True}
    assert codes(SALE | {"apns": {"headers": headers, "payload": {"aps": aps}}, "webpush": {"notification": web}}) == []


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        ("notification.body", "Fish &amp; chips", "html_in_text"),
        ("notification.title", "it&#8217;s", "html_in_text"),
        ("android.notification.body", "<em>back</em>", "html_in_text"),
        ("apns.payload.aps.alert", "a<br />b", "html_in_text"),
        ("apns.payload.aps.alert.subtitle", '<img src="a">', "html_in_text"),
        ("apns.headers.apns-push-type", "silent", "apns_header_invalid"),
        ("apns.headers.Apns-Id", "order-1", "apns_header_invalid"),
        ("apns.headers.apns-expiration", "1803866400000", "apns_header_invalid"),
        ("apns.headers", {"apns-push-type": "background", "apns-priority": "10"}, "apns_header_invalid"),
        ("apns.payload.aps.badge", "1", "platform_value_invalid"),
        ("apns.payload.aps.mutable-content", "1", "platform_value_invalid"),
        ("apns.payload.aps.alert.loc-args", "a", "platform_value_invalid"),
        ("webpush.notification.requireInteraction", "true", "platform_value_invalid"),
        ("webpush.notification.actions", ["Open"], "platform_value_invalid"),
        ("data.json", '"' * 2_500, "apns_payload_too_large"),
    ],
)
def test_a_likely_mistake_is_accepted_with_a_warning(path, value, code):
    assert codes(SALE | nest(path, value)) == [code]


def test_html_is_found_in_a_translation():
    assert "locales.ja.body" in admitted(locales={"ja": {"body": "春&nbsp;"}})[1][0].message


@pytest.mark.parametrize("path", ["data", "android", "apns.headers", "apns.payload.aps", "apns.payload.aps.alert"])
def test_an_empty_array_is_an_empty_map(path):
    assert admitted(SALE | nest(path, []), locales=[], delivery=[]) == admitted(SALE | nest(path, {}))


def test_an_empty_array_in_a_patch_is_an_empty_map_too():
    shown = {"message": {"data": {"a": "b"}}, "delivery": {"max_retries": 1}, "locales": {"ja": {"title": "春"}}}
    assert patched(ReservationInput, shown, {"message": {"data": []}, "delivery": [], "locales": []}) == shown


def test_every_legacy_field_is_named_with_its_place():
    legacy = {"notification": {"title": "t", "sound": "default"}, "priority": "high", "time_to_live": 60}
    errors = field_errors_of(admitted, legacy)
    assert [it.field for it in errors] == ["message.notification.sound", "message.priority", "message.time_to_live"]
    for error, place in zip(errors, ["aps.sound", "android.priority", "android.ttl"], strict=True):
        assert place in error.message
    assert "android.ttl" in field_errors_of(lambda: admitted(time_to_live=60))[0].message


def test_a_number_as_a_time_is_refused_with_the_text_to_send():
    (error,) = field_errors_of(lambda: admitted(send_at=1_803_866_400))
    assert (error.field, error.code, "2027-03-01T02:00:00Z" in error.message) == ("send_at", "wrong_type", True)


def test_an_audience_of_nobody_is_warned_of_before_and_after(product):
    register(product, {"token": "ok-1", "user_id": "1", "tags": ["news"], "attributes": []})
    nobodies = [{"segment": {"tags": ["news", "nwes"]}}, {"users": ["2"]}, {"segment": {"tags": ["late"]}}]
    ids = [product.book(to, HOUR) for to in [*nobodies, {"users": ["1"]}, {"segment": {"tags": ["news"]}}]]
    assert [warning_codes(product.get(id)) for id in ids] == [["nobody_matches"]] * 3 + [[]] * 2
    register(product, {"token": "ok-2", "tags": ["late"]})
    product.advance(HOUR + 60)
    assert [warning_codes(product.finished(id)) for id in ids] == [["nobody_matches", "nobody_reached"]] * 2 + [[]] * 3
    assert "already gone" in product.call("PATCH", f"/v1/reservations/{ids[-1]}", {"name": "a"}).json()["detail"]


def test_an_expiration_before_the_send_is_warned_of(product):
    message = SALE | nest("apns.headers.apns-expiration", int(product.now().timestamp()) + DAY)
    found = [warning_codes(product.get(product.book(in_seconds=wait, message=message))) for wait in (HOUR, 2 * DAY)]
    assert found == [[], ["apns_expiration_past"]]


@pytest.mark.parametrize(
    ("path", "value", "code"),
    [
        ("notification.body", "Fish &amp; chips", "html_in_text"),
        ("apns.payload.aps.badge", "1", "platform_value_invalid"),
        ("notification.body", '"' * 2_500, "apns_payload_too_large"),
        ("apns.headers.apns-expiration", 1_700_000_000, "apns_expiration_past"),
    ],
    ids=["html", "platform", "size", "expiration"],
)
def test_a_variant_is_warned_of_like_a_plain_message_but_not_for_what_it_inherits(product, path, value, code):
    own = product.book(in_seconds=DAY, variants={"a": {}, "b": {"message": nest(path, value)}})
    [warning] = product.get(own)["warnings"]
    assert (warning["code"], warning["message"].partition(":")[0]) == (code, "In variants.b")
    inherited = product.book(in_seconds=DAY, message=SALE | nest(path, value), variants={"a": {}, "b": {}})
    assert warning_codes(product.get(inherited)) == [code]


def test_a_patch_that_spells_one_locale_twice_is_refused(product):
    id = product.book(in_seconds=DAY, locales={"ja": {"title": "春"}})
    answer = product.call(
        "PATCH", f"/v1/reservations/{id}", {"locales": {"ja": {"title": "夏"}, "JA": {"title": "秋"}}}
    )
    assert "is a second entry for ja" in answer.json()["detail"]
    assert product.get(id)["locales"] == {"ja": {"title": "春"}}


def test_an_empty_array_in_the_settings_removes_nothing(product):
    assert list(product.settings(categories={"news": []})["categories"]) == ["news"]
    assert list(product.settings(categories=[])["categories"]) == ["news"]


def booked(product, to, **fields):
    reservation = product.ok("POST", "/v1/reservations", product.body(to, **fields))
    return warning_codes(reservation)


def test_a_list_loses_its_placeholders_and_warns_once_of_each_kind(product):
    expo = "ExponentPushToken[abc]"
    assert booked(product, ["null", "ok-1", "(null)", expo]) == ["placeholder", "wrong_token_kind"]
    assert booked(product, ["ok-2"], time_zone="GMT+09:00") == []
    product.advance(30)
    assert product.seen().keys() == {"ok-1", "ok-2", expo}


def test_a_mistyped_language_and_an_abbreviated_zone_warn(product):
    register(product, "ok-1", locale="es_MX")
    locales = {"jp": {"title": "春"}, "es-419": {"title": "Hola"}}
    assert booked(product, {"all": True}, locales=locales, time_zone="EST") == [
        "zone_ignores_summer_time",
        "unknown_language",
    ]
    product.advance(30)
    assert "Hola" in str(product.fcm.inbox())


def test_a_schedule_takes_an_offset(product):
    body = {"cron": "0 9 * * *", "time_zone": "UTC+5:30", "to": {"tokens": ["ok-1"]}, "message": MESSAGE}
    schedule = product.ok("POST", "/v1/schedules", body)
    assert (schedule["time_zone"], schedule["warnings"]) == ("+05:30", [])
    assert "T03:30:00Z" in str(schedule)
