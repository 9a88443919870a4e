from tests.support.audiences import register
from tests.support.product import MESSAGE


def booked(product, to, **fields):
    reservation = product.ok("POST", "/v1/reservations", product.body(to, **fields))
    return [warning["code"] for warning in reservation["warnings"]]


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
