from copy import deepcopy
from datetime import UTC, datetime, timedelta

import pytest

from pushahead.messages.payloads import check_payload
from pushahead.messages.render import render
from tests.support.messages import SALE
from tests.support.problems import field_errors_of

NOW = datetime.fromtimestamp(1_800_000_000, UTC)
HOUR_ON = NOW + timedelta(hours=1)
TAG = "0123456789abcdef" * 2
DATA = {"data": {"post": "42"}}


def wire(message, provider="fcm", text=None, tag=None, ttl_ends=None):
    before = deepcopy(message)
    rendered = render(message, provider=provider, text=text, tag=tag, now=NOW, ttl_ends=ttl_ends)
    assert message == before
    return rendered


def size(message, kind="token", locales=None, **options):
    return check_payload(message, locales=locales, kind=kind, cap_ttl=True, **options)


def refused_field(*args, **options):
    return field_errors_of(size, *args, **options)[0].field


def data_of(length):
    return {"data": {"k": "x" * (length - 1)}}


def test_with_nothing_to_add_the_message_goes_as_it_is():
    assert wire(SALE | DATA) == SALE | DATA


def test_a_visible_notification_is_tagged_on_every_platform():
    assert wire(SALE, tag=TAG) == SALE | {
        "android": {"notification": {"tag": TAG}},
        "apns": {"headers": {"apns-collapse-id": TAG}},
        "webpush": {"notification": {"tag": TAG}},
    }


def test_the_callers_own_tags_win():
    message = SALE | {
        "android": {"notification": {"tag": "a"}},
        "apns": {"headers": {"APNS-Collapse-ID": "b"}},
        "webpush": {"notification": {"tag": "c"}},
    }
    assert wire(message, tag=TAG) == message


@pytest.mark.parametrize(
    "options",
    [{}, {"notification": {}}, {"android": {"notification": {"channelId": "c"}}}, {"apns": {"payload": {"aps": {}}}}],
)
def test_a_data_only_message_is_never_tagged(options):
    assert wire(DATA | options, tag=TAG) == DATA | options


def test_a_message_visible_on_one_platform_is_tagged_only_there():
    android = {"android": {"notification": {"title": "t"}}}
    assert wire(android, tag=TAG) == {"android": {"notification": {"title": "t", "tag": TAG}}}
    payload = {"payload": {"aps": {"alert": "t"}}}
    assert wire({"apns": payload}, tag=TAG) == {"apns": payload | {"headers": {"apns-collapse-id": TAG}}}


def test_android_v2_gets_its_own_tag_id_and_ttl_and_no_android_block():
    rendered = wire(SALE | {"androidV2": {"remoteNotification": {}}}, tag=TAG, ttl_ends=HOUR_ON)
    assert "android" not in rendered
    assert rendered["androidV2"] == {"remoteNotification": {"notification": {"tag": TAG, "id": 1}}, "ttl": "3600s"}


@pytest.mark.parametrize("v2", [{}, {"backgroundSync": {}}, {"remoteNotification": {"notification": {"id": 7}}}])
def test_android_v2_is_left_alone_without_a_notification_or_with_its_own_id(v2):
    rendered = wire(SALE | {"androidV2": v2}, tag=TAG)
    assert (rendered["androidV2"], "android" in rendered) == (v2, False)


def test_a_locale_replaces_only_the_text_that_it_has():
    assert wire(SALE, text={"title": "春"}) == {"notification": {"title": "春", "body": "Today"}}


@pytest.mark.parametrize(
    ("seconds", "ttl", "expiration"),
    [(3600.9, 3600, 1_800_003_600), (-5, 0, 1_799_999_995), (90 * 86_400, 2_419_200, 1_802_419_200)],
)
def test_a_capped_ttl_ends_at_expiry_on_every_platform(seconds, ttl, expiration):
    assert wire(DATA, ttl_ends=NOW + timedelta(seconds=seconds)) == DATA | {
        "android": {"ttl": f"{ttl}s"},
        "apns": {"headers": {"apns-expiration": str(expiration)}},
        "webpush": {"headers": {"TTL": str(ttl)}},
    }


def test_a_cap_lowers_the_callers_ttl_but_never_raises_it():
    def lasting(ttl, expiration):
        return DATA | {
            "android": {"ttl": f"{ttl}s"},
            "apns": {"headers": {"Apns-Expiration": str(expiration)}},
            "webpush": {"headers": {"ttl": str(ttl)}},
        }

    assert wire(lasting(0, 0), ttl_ends=HOUR_ON) == lasting(0, 0)
    assert wire(lasting(9999, 1_900_000_000), ttl_ends=HOUR_ON) == lasting(3600, 1_800_003_600)


def test_a_notification_goes_to_apns_as_an_alert():
    message = DATA | {"notification": {"title": "Sale", "body": "Today", "image": "https://a.test/i.png"}}
    assert wire(message, "apns", text={"body": "今日"}, tag=TAG, ttl_ends=HOUR_ON) == {
        "headers": {
            "apns-push-type": "alert",
            "apns-priority": "10",
            "apns-collapse-id": TAG,
            "apns-expiration": "1800003600",
        },
        "payload": {
            "aps": {"alert": {"title": "Sale", "body": "今日"}, "mutable-content": 1},
            "fcm_options": {"image": "https://a.test/i.png"},
            "post": "42",
        },
    }


def test_data_goes_to_apns_as_a_background_push():
    assert wire(DATA, "apns", tag=TAG) == {
        "headers": {"apns-push-type": "background", "apns-priority": "5"},
        "payload": {"aps": {"content-available": 1}, "post": "42"},
    }


def test_clearing_the_badge_is_an_alert_to_apns():
    assert wire({"apns": {"payload": {"aps": {"badge": 0}}}}, "apns") == {
        "headers": {"apns-push-type": "alert", "apns-priority": "10"},
        "payload": {"aps": {"badge": 0}},
    }


def test_the_callers_apns_block_is_merged_over_ours_and_only_apns_headers_go():
    own = {
        "headers": {"APNS-Priority": "5", "Authorization": "x"},
        "payload": {"aps": {"alert": {"title": "Own"}, "sound": "default"}, "post": 43},
    }
    assert wire(SALE | DATA | {"apns": own}, "apns") == {
        "headers": {"apns-push-type": "alert", "apns-priority": "5"},
        "payload": {"aps": {"alert": {"title": "Own", "body": "Today"}, "sound": "default"}, "post": 43},
    }


@pytest.mark.parametrize(
    ("kind", "limit"), [("token", 4096), ("fid", 4096), (None, 4096), ("topic", 2048), ("condition", 2048)]
)
def test_keys_and_values_count_up_to_the_limit(kind, limit):
    assert size(data_of(limit), kind) == limit
    assert refused_field(data_of(limit + 1), kind) == "message"


def test_size_is_in_utf8_bytes():
    assert size({"data": {"春": "🌸"}}) == 7


def test_each_platform_is_measured_on_its_own():
    assert size(data_of(3000) | {"android": data_of(3900), "webpush": data_of(3500)}) == 3900


def test_a_notification_that_fits_only_without_our_tag_is_refused():
    message = {"notification": {"body": "x" * 4070}}
    assert size(message, tagged=False) == 4082
    assert refused_field(message) == "message"


def test_the_largest_locale_counts_and_is_named():
    assert size(SALE, locales={"ja": {"body": "春" * 1000}, "fr": {"body": "b"}}) == 3048
    assert refused_field(SALE, locales={"fr": {"body": "b"}, "ja": {"body": "春" * 1400}}) == "locales.ja"


def test_apns_counts_the_whole_body():
    assert size(data_of(3900), "apns_token") == 3937
    assert size(data_of(4090), None) == 4090
    assert refused_field(data_of(4090), None, apns=True) == "message"


def test_a_data_key_called_aps_is_refused_only_for_direct_apns():
    message = {"data": {"aps": "x"}}
    assert size(message, None) == 4
    assert refused_field(message, "apns_token") == refused_field(message, None, apns=True) == "message.data.aps"


def test_a_message_that_apns_cannot_carry_is_refused():
    assert refused_field({"android": DATA}, "apns_token") == "message"
    message = SALE | {"apns": {"headers": {"apns-collapse-id": "春"}}}
    assert refused_field(message, "apns_token") == "message.apns.headers.apns-collapse-id"


def test_a_message_over_32_kb_is_refused_even_if_its_payload_is_small():
    assert refused_field(DATA | {"android": {"restrictedPackageName": "x" * 33_000}}) == "message"
