import json
from datetime import UTC, datetime

import pytest
from firebase_admin import messaging
from jsonschema import Draft202012Validator

from pushahead.messages.schema import message_json_schema
from pushahead.messages.translations import clean_locales
from pushahead.messages.validation import camel_patch, clean_message
from tests.support.messages import SALE, clean, nest
from tests.support.problems import first_field_error


def codes(raw, strict=True):
    return [warning.code for warning in clean_message(raw, strict=strict)[1]]


def as_firebase_admin_encodes_it():
    android = messaging.AndroidNotification(
        title="t",
        body="b",
        icon="i",
        color="#112233",
        sound="s",
        tag="g",
        click_action="c",
        body_loc_key="bk",
        body_loc_args=["1"],
        title_loc_key="tk",
        title_loc_args=["2"],
        channel_id="ch",
        image="https://a.test/i.png",
        ticker="k",
        sticky=True,
        event_timestamp=datetime(2027, 3, 1, tzinfo=UTC),
        local_only=True,
        priority="high",
        vibrate_timings_millis=[100, 2000],
        default_vibrate_timings=True,
        default_sound=True,
        light_settings=messaging.LightSettings("#ff0000", 200, 1000),
        default_light_settings=True,
        visibility="public",
        notification_count=3,
        proxy="if_priority_lowered",
    )
    message = messaging.Message(
        topic="news",
        data={"post_id": "42"},
        notification=messaging.Notification("Sale", "Today", "https://a.test/n.png"),
        fcm_options=messaging.FCMOptions("spring"),
        android=messaging.AndroidConfig(
            collapse_key="k",
            priority="high",
            ttl=3.5,
            restricted_package_name="test.a",
            data={"a_b": "c"},
            notification=android,
            fcm_options=messaging.AndroidFCMOptions("android"),
            direct_boot_ok=True,
            bandwidth_constrained_ok=True,
            restricted_satellite_ok=True,
        ),
        apns=messaging.APNSConfig(
            headers={"apns-priority": "10"},
            payload=messaging.APNSPayload(messaging.Aps(badge=1, thread_id="t", mutable_content=True), own_key=1),
            fcm_options=messaging.APNSFCMOptions("ios", "https://a.test/a.png"),
            live_activity_token="live",
        ),
        webpush=messaging.WebpushConfig(
            headers={"TTL": "60"},
            data={"w_x": "y"},
            notification=messaging.WebpushNotification(require_interaction=True, custom_data={"own_key": 1}),
            fcm_options=messaging.WebpushFCMOptions("https://a.test/"),
        ),
    )
    encoded = json.loads(str(message))
    del encoded["topic"]
    return encoded


def test_everything_firebase_admin_can_say_is_stored_in_camel_case():
    message, warnings = clean_message(as_firebase_admin_encodes_it(), strict=True)
    assert warnings == []
    assert message == {
        "notification": {"title": "Sale", "body": "Today", "image": "https://a.test/n.png"},
        "data": {"post_id": "42"},
        "fcmOptions": {"analyticsLabel": "spring"},
        "android": {
            "collapseKey": "k",
            "priority": "HIGH",
            "ttl": "3.500000000s",
            "restrictedPackageName": "test.a",
            "data": {"a_b": "c"},
            "fcmOptions": {"analyticsLabel": "android"},
            "directBootOk": True,
            "bandwidthConstrainedOk": True,
            "restrictedSatelliteOk": True,
            "notification": {
                "title": "t",
                "body": "b",
                "icon": "i",
                "color": "#112233",
                "sound": "s",
                "tag": "g",
                "clickAction": "c",
                "bodyLocKey": "bk",
                "bodyLocArgs": ["1"],
                "titleLocKey": "tk",
                "titleLocArgs": ["2"],
                "channelId": "ch",
                "image": "https://a.test/i.png",
                "ticker": "k",
                "sticky": True,
                "eventTime": "2027-03-01T00:00:00.000000Z",
                "localOnly": True,
                "notificationPriority": "PRIORITY_HIGH",
                "vibrateTimings": ["0.100000000s", "2s"],
                "defaultVibrateTimings": True,
                "defaultSound": True,
                "lightSettings": {
                    "color": {"red": 1, "green": 0, "blue": 0, "alpha": 1},
                    "lightOnDuration": "0.200000000s",
                    "lightOffDuration": "1s",
                },
                "defaultLightSettings": True,
                "visibility": "PUBLIC",
                "notificationCount": 3,
                "proxy": "IF_PRIORITY_LOWERED",
            },
        },
        "apns": {
            "headers": {"apns-priority": "10"},
            "payload": {"aps": {"badge": 1, "thread-id": "t", "mutable-content": 1}, "own_key": 1},
            "fcmOptions": {"analyticsLabel": "ios", "image": "https://a.test/a.png"},
            "liveActivityToken": "live",
        },
        "webpush": {
            "headers": {"TTL": "60"},
            "data": {"w_x": "y"},
            "notification": {"requireInteraction": True, "own_key": 1},
            "fcmOptions": {"link": "https://a.test/"},
        },
    }
    assert clean(message) == message


def test_the_published_schema_describes_what_is_stored():
    Draft202012Validator.check_schema(message_json_schema())
    validator = Draft202012Validator(message_json_schema())
    validator.validate(clean(as_firebase_admin_encodes_it()))
    assert not validator.is_valid({"android": {"ttl": "1h"}})


@pytest.mark.parametrize("path", ["data", "android.data", "androidV2.data", "webpush.data"])
def test_data_values_become_their_json_text(path):
    given = {"id": 21465, "vip": True, "price": 1.5, "gone": None, "s": "", "tags": ["春", None], "o": {"a": 1}}
    stored = {"id": "21465", "vip": "true", "price": "1.5", "s": "", "tags": '["春",null]', "o": '{"a":1}'}
    assert clean(nest(path, given)) == nest(path, stored)


def test_nulls_are_left_out():
    assert clean({**SALE, "token": None, "android": {"ttl": None}, "apns": None}) == {**SALE, "android": {}}


@pytest.mark.parametrize(
    ("path", "given", "stored"),
    [
        ("android.priority", "Normal", "NORMAL"),
        ("android.notification.notificationPriority", "max", "PRIORITY_MAX"),
        ("android.notification.notificationCount", "3", 3),
        ("android.notification.sticky", "false", False),
        ("android.ttl", "2419200s", "2419200s"),
        ("android.ttl", "0s", "0s"),
        ("apns.headers.apns-priority", 10, "10"),
        ("apns.headers.apns-collapse-id", "x" * 64, "x" * 64),
        ("apns.payload.own_key", None, None),
    ],
)
def test_a_value_with_one_clear_meaning_is_accepted(path, given, stored):
    assert clean(SALE | nest(path, given)) == SALE | nest(path, stored)


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("token", "t"),
        ("fid", "f"),
        ("topic", "t"),
        ("condition", "c"),
        ("name", "n"),
        ("notification", "Sale"),
        ("notification.title", 5),
        ("notification.title", "cut \ud83c"),
        ("data", ["a"]),
        ("data.from", "x"),
        ("data.n", float("inf")),
        ("data.n", float("nan")),
        pytest.param("data.n", 10**5000, id="huge"),
        ("webpush.data.message_type", "x"),
        ("android.ttl", "2419201s"),
        ("android.ttl", "-1s"),
        ("android.ttl", 3600),
        ("androidV2.ttl", "1h"),
        ("android.notification.color", "red"),
        ("android.notification.sticky", 1),
        ("android.notification.notification_count", 2**31),
        ("android.notification.eventTime", "2027-02-30T00:00:00Z"),
        ("android.notification.bodyLocArgs", "one"),
        ("android.notification.lightSettings.color.red", 255),
        ("fcmOptions.analyticsLabel", "spring sale"),
        ("fcmOptions.analyticsLabel", "x" * 51),
        ("webpush.fcmOptions.link", "http://a.test/"),
        ("webpush.headers.topic", "x" * 33),
        ("webpush.headers.TTL", "-1"),
        ("webpush.headers.Urgency", "urgent"),
        ("apns.headers.apns-collapse-id", "春" * 22),
        ("apns.headers.Apns-Priority", "high"),
        ("apns.headers.apns-expiration", "tomorrow"),
        ("apns.headers.apns-topic", "a\r\nb: c"),
        ("apns.headers.apns topic", "a"),
        ("apns.payload.aps", "Sale"),
        ("apns.payload.aps.alert", 5),
    ],
)
def test_what_fcm_would_refuse_is_refused_by_its_field(path, value, strict):
    assert first_field_error(clean, SALE | nest(path, value), strict).field == f"message.{path}"


@pytest.mark.parametrize(
    ("raw", "field"),
    [
        ({"data": {"google.sent_time": "1"}}, "message.data.google.sent_time"),
        ({"data": {"gcm.notification.title": "1"}}, "message.data.gcm.notification.title"),
        ({"android": {"collapseKey": "a", "collapse_key": "a"}}, "message.android.collapseKey"),
        ({"android": {}, "android_v2": {}}, "message.androidV2"),
        ({"webpush": {"headers": {"TTL": "1", "ttl": "2"}}}, "message.webpush.headers.ttl"),
        (nest("android.notification.lightSettings", {}), "message.android.notification.lightSettings.color"),
        ({"data": {"a": "x" * 33_000}}, "message"),
        ({"data": {"a": [0] * 1_000_000}}, "message"),
    ],
)
def test_fields_that_clash_or_overflow_are_refused(raw, field):
    assert first_field_error(clean, SALE | raw).field == field


@pytest.mark.parametrize(
    "raw", [None, [], "hi", {}, {"data": {"a": None}}, {"notification": {"title": ""}}, {"android": {"ttl": "1s"}}]
)
def test_a_message_with_nothing_to_deliver_is_refused(raw):
    assert first_field_error(clean, raw).field == "message"


@pytest.mark.parametrize(
    "raw",
    [nest("androidV2.backgroundSync", {}), nest("apns.payload.aps.badge", 0), nest("webpush.notification.title", "t")],
)
def test_content_for_one_platform_is_enough(raw):
    assert clean_message(raw, strict=True) == (raw, [])


def test_deep_nesting_is_refused():
    assert clean(nest("apns.payload" + ".a" * 30, 1))
    assert "32 levels" in first_field_error(clean, nest("apns.payload" + ".a" * 31, 1)).message
    assert "32 levels" in first_field_error(clean, nest("data" + ".a" * 5000, 1)).message


def test_an_unknown_field_is_refused_with_a_guess_unless_strict_is_off():
    raw = {"notification": {"body": "b", "titel": "t"}}
    error = first_field_error(clean, raw)
    assert error.field == "message.notification.titel"
    assert "did you mean title?" in error.message
    assert (clean(raw, False), codes(raw, False)) == (raw, ["unknown_field"])


def test_an_unknown_enum_value_is_refused_unless_strict_is_off():
    raw = SALE | {"android": {"priority": "urgent"}}
    assert first_field_error(clean, raw).field == "message.android.priority"
    assert (clean(raw, False), codes(raw, False)) == (raw, ["unknown_value"])


def test_priority_ten_is_refused_only_for_a_data_only_message():
    urgent = {"data": {"a": "b"}, "apns": {"headers": {"apns-priority": "10"}}}
    assert first_field_error(clean, urgent).field == "message.apns.headers.apns-priority"
    assert codes(urgent | SALE) == []
    assert codes({"apns": urgent["apns"] | {"payload": {"aps": {"alert": "Sale"}}}}) == []
    assert codes(urgent | {"apns": {"headers": {"apns-priority": "10", "apns-push-type": "voip"}}}) == []


@pytest.mark.parametrize(
    ("raw", "code"),
    [
        ({"data": {"googleId": "1"}}, "risky_data_key"),
        ({"data": {"collapse_key": "1"}}, "risky_data_key"),
        ({"notification": {"image": "http://a.test/i.png"}}, "image_not_https"),
        ({"notification": {}, "data": {"a": "b"}}, "empty_notification"),
        ({"androidV2": {"backgroundSync": {}, "remoteNotification": {}}}, "android_kinds_mixed"),
        (SALE | nest("apns.headers.apns-expiration", "3600"), "apns_expiration_past"),
        (SALE | nest("apns.payload.aps.mutableContent", True), "aps_key_misspelt"),
        (nest("apns.payload.aps.content-available", 1), "apns_priority_unset"),
    ],
)
def test_a_risk_is_only_a_warning(raw, code):
    assert clean(raw) == raw
    assert codes(raw) == [code]


def test_a_patch_is_respelt_with_its_nulls_and_the_callers_keys_kept():
    patch = {"android": {"collapse_key": None, "data": {"a_b": 1}, "new_thing": 1}, "fcm_options": 5}
    assert camel_patch(patch) == {"android": {"collapseKey": None, "data": {"a_b": 1}, "new_thing": 1}, "fcmOptions": 5}
    assert camel_patch(None) is None


def test_a_patch_with_both_spellings_keeps_both():
    patch = {"fcm_options": {}, "fcmOptions": None}
    assert camel_patch(patch) == patch


def test_locales_are_stored_by_their_normal_form():
    raw = {"ja_jp": {"title": "春", "body": None}, "iw": {"body": "b"}, "fr": None}
    assert clean_locales(raw, SALE) == {"ja-JP": {"title": "春"}, "he": {"body": "b"}}


@pytest.mark.parametrize(
    ("raw", "field"),
    [
        (["ja"], "locales"),
        ({f"en-{n:03}": {"title": "t"} for n in range(101)}, "locales"),
        ({"japanese": {"title": "t"}}, "locales.japanese"),
        ({"ja": "t"}, "locales.ja"),
        ({"ja": {}}, "locales.ja"),
        ({"ja": {"title": 1}}, "locales.ja.title"),
        ({"ja": {"title": "t", "image": "i"}}, "locales.ja.image"),
        ({"ja": {"title": "t"}, "JA": {"title": "u"}}, "locales.JA"),
    ],
)
def test_malformed_locales_are_refused(raw, field):
    assert first_field_error(clean_locales, raw, SALE).field == field


@pytest.mark.parametrize(
    "message",
    [
        {"data": {"a": "b"}},
        SALE | nest("android.notification.title", "t"),
        SALE | nest("androidV2.remoteNotification.notification.bodyLocKey", "k"),
        SALE | nest("apns.payload.aps.alert", "t"),
        SALE | nest("apns.payload.aps.alert.body", "t"),
        SALE | nest("webpush.notification.body", "t"),
    ],
)
def test_locales_that_would_have_no_effect_are_refused(message):
    assert first_field_error(clean_locales, {"ja": {"title": "春"}}, message).field == "locales"
