import pytest

from tests.support.product import DAY, HOUR, MESSAGE, MINUTE

OFF, ON = {"categories": {"offers": False}}, {"categories": {"offers": True}}
EVERYONE = {"all": True}


@pytest.fixture
def product(product):
    product.settings(ramp_seconds=0, categories={"offers": {}, "news": {}})
    return product


def register(product, **devices):
    product.ok("POST", "/v1/devices", {"devices": [{"token": token} | it for token, it in devices.items()]})


def endings(product, id):
    product.advance(MINUTE)
    return {it["address"]: it["reason"] or it["outcome"] for it in product.results(id)}


def test_a_category_that_cannot_be_honoured_is_refused(product):
    wrong = [(EVERYONE, "ofers"), (EVERYONE, " "), (EVERYONE, 7), ({"topic": "all"}, "offers")]
    for to, category in [*wrong, ({"condition": "'a' in topics"}, "offers")]:
        reply = product.call("POST", "/v1/reservations", product.body(to, category=category))
        assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "category"), category
    assert product.get(product.book(EVERYONE, DAY, category=" Offers "))["category"] == "offers"


@pytest.mark.parametrize(("default", "reached"), [(True, {"silent", "yes", "other"}), (False, {"yes"})])
def test_a_no_from_the_device_or_its_user_wins_and_the_default_decides_the_rest(product, default, reached):
    product.settings(categories={"offers": {"default": default}})
    register(product, silent={}, yes=ON, no=OFF, owned=ON | {"user_id": "u"}, other={"categories": {"news": False}})
    product.ok("PATCH", "/v1/users/u", OFF)
    preview = product.ok("POST", "/v1/preview", product.body(EVERYONE, category="offers"))
    assert (preview["head_count"], preview["exact"]) == (len(reached), True)
    assert endings(product, product.book(EVERYONE, category="offers")) == dict.fromkeys(reached, "accepted")
    assert endings(product, product.book({"users": ["u"]}, category="offers")) == {}
    assert len(endings(product, product.book(EVERYONE))) == 5


def test_a_list_or_upload_with_a_category_is_checked_against_the_registry(product):
    register(product, yes=ON, no=OFF, out={"opted_out": True}, **{"unregistered-1": {}})
    endings(product, product.book(EVERYONE, category="offers"))  # FCM says that the last of them is dead.
    listed = ["yes", "no", "out", "unregistered-1", "stranger"]
    expected = dict.fromkeys(listed, "WITHDRAWN") | {"yes": "accepted", "stranger": "accepted"}
    upload = {"audience": product.ok("POST", "/v1/audiences", "\n".join(listed).encode())["id"]}
    assert product.ok("POST", "/v1/preview", product.body(listed, category="offers"))["head_count"] == 2
    for to in (listed, upload):
        assert endings(product, product.book(to, category="offers")) == expected
    product.settings(categories={"offers": {"default": False}})
    assert endings(product, product.book(listed, category="offers")) == expected | {"stranger": "WITHDRAWN"}
    assert endings(product, product.book(["no"])) == {"no": "accepted"}


def test_a_list_cannot_reach_a_device_by_the_address_that_it_has_left(product):
    register(product, old=OFF | {"device_id": "phone"})
    register(product, new={"device_id": "phone"})
    assert endings(product, product.book(["old", "new"], category="offers")) == {"old": "WITHDRAWN", "new": "WITHDRAWN"}


def book_for_a_later_wave(product, **devices):
    """Planned already, but not to be sent for some hours."""
    register(product, **devices)
    wall = product.after(2 * HOUR)[:19]
    id = product.book(EVERYONE, category="offers", send_at=wall, time_zone="UTC", delivery={"local_time": True})
    product.advance(10 * MINUTE)
    assert product.counts(id) == {"pending": len(devices)}
    return id


def test_a_no_that_comes_before_its_wave_is_honoured(product):
    id = book_for_a_later_wave(product, stays={}, device={}, user={"user_id": "u"}, handed={})
    product.ok("PATCH", "/v1/users/u", OFF)
    register(product, device=OFF, handed={"user_id": "u"})
    product.advance(3 * HOUR)
    assert endings(product, id) == {"stays": "accepted"} | dict.fromkeys(("device", "user", "handed"), "WITHDRAWN")


def test_a_yes_that_is_taken_back_before_its_wave_is_honoured(product):
    product.settings(categories={"offers": {"default": False}})
    product.ok("POST", "/v1/users", {"users": [{"user_id": id} | ON for id in "uv"]})
    id = book_for_a_later_wave(product, stays=ON, device=ON, user={"user_id": "u"}, left={"user_id": "v"})
    product.ok("PATCH", "/v1/users/u", {"categories": {"offers": None}})
    register(product, device={"categories": {"offers": None}}, left={"user_id": None})
    product.advance(3 * HOUR)
    assert endings(product, id) == {"stays": "accepted"} | dict.fromkeys(("device", "user", "left"), "WITHDRAWN")


def test_a_default_that_is_turned_off_before_a_wave_holds_even_once_the_category_is_removed(product):
    id = book_for_a_later_wave(product, silent={}, yes=ON)
    product.settings(categories={"offers": {"default": False}})
    product.settings(categories=None)
    product.advance(3 * HOUR)
    assert endings(product, id) == {"silent": "WITHDRAWN", "yes": "accepted"}


def test_a_removed_category_still_guards_what_was_booked_with_it(product):
    register(product, silent={}, no=OFF)
    id = product.book(EVERYONE, HOUR, category="offers")
    body = {"cron": "0 9 * * *", "time_zone": "UTC", "to": {"tokens": ["silent", "no"]}, "message": MESSAGE}
    schedule = product.ok("POST", "/v1/schedules", body | {"category": "offers"})
    product.settings(categories={"offers": None})
    assert product.ok("PATCH", f"/v1/reservations/{id}", {"name": "Edited"})["category"] == schedule["category"]
    assert product.call("POST", "/v1/reservations", product.body(category="offers")).status_code == 422
    product.advance(DAY)
    assert product.seen() == {"silent": 2}


def test_unsent_of_is_no_way_round_a_no(product):
    register(product, no=OFF, relents=OFF)
    first = product.book(["no", "relents"], category="offers")
    assert set(endings(product, first).values()) == {"WITHDRAWN"}
    register(product, relents=ON)
    assert (
        product.call("POST", "/v1/reservations", product.body({"unsent_of": first}, category="news")).status_code == 422
    )
    again = product.book({"unsent_of": first}, 10)
    assert product.ok("PATCH", f"/v1/reservations/{again}", {"category": None})["category"] == "offers"
    assert endings(product, again) == {"no": "WITHDRAWN", "relents": "accepted"}
