"""The client's calls about users and their devices."""

import pytest

from pushahead import PushaheadError
from tests.support.product import DAY, HOUR, MESSAGE

ANN = "team/ann ö?@example.com"  # It has to survive being part of a path.


def test_a_user_is_changed_by_name_and_reaches_their_devices(client, product):
    client.register_devices([{"token": "ok-1", "user_id": ANN}, {"token": "ok-2", "user_id": "bo"}])
    client.update_user(ANN, attributes={"plan": "gold", "points": 3}, categories={"news": False})
    changed = client.update_user(ANN, attributes={"points": None})
    assert changed == client.get_user(ANN)
    assert (changed["user_id"], changed["attributes"], changed["categories"]) == (
        ANN,
        {"plan": "gold"},
        {"news": False},
    )
    assert [device["token"] for device in changed["devices"]] == ["ok-1"]

    silver = [{"user_id": it, "attributes": {"plan": "silver"}} for it in (ANN, "cy", "di")]
    assert client.update_users(iter(silver), part_size=2) == {"count": 3, "created": 2, "updated": 1}
    where = [{"attribute": "plan", "op": "=", "value": "silver"}]
    client.book(send_at="now", to={"segment": {"where": where}}, message=MESSAGE)
    product.advance()
    assert product.seen() == {"ok-1": 1}


def test_a_users_messages_are_listed_and_only_a_full_erasure_cancels_their_pushes(client, product):
    client.register_devices([{"token": "ok-1", "user_id": ANN}])
    sent, waiting = (product.book({"users": [ANN]}, in_seconds) for in_seconds in (None, DAY))
    product.advance(HOUR)
    assert [(it["reservation_id"], it["outcome"]) for it in client.user_messages(ANN)] == [(sent, "accepted")]
    assert list(client.user_messages(ANN, since=product.now())) == []
    assert list(client.user_messages(ANN, until=product.after(-2 * HOUR))) == []

    client.erase_user(ANN, everything=False)
    with pytest.raises(PushaheadError, match="404"):
        client.get_user(ANN)
    assert client.get(waiting)["status"] == "enqueued"
    client.erase_user(ANN)
    assert client.get(waiting)["status"] == "cancelled"


def test_a_device_is_found_and_erased_by_its_address_or_its_id(client):
    client.register_devices({"token": f"ok-{n}", "device_id": f"phone-{n}"} for n in range(3))
    assert [it["device_id"] for it in client.devices(address="ok-1")] == ["phone-1"]
    assert [it["token"] for it in client.devices(device_id="phone-2")] == ["ok-2"]
    assert [client.erase_device(address="ok-1") for _ in range(2)] == [True, False]
    assert client.erase_device(device_id="phone-2")
    assert [it["token"] for it in client.devices()] == ["ok-0"]


def test_a_dry_run_stores_nothing(client, product):
    assert client.register_devices([{"token": "ok-1"}], dry_run=True)["created"] == 1
    assert client.update_users([{"user_id": "ann"}], dry_run=True)["created"] == 1
    assert list(client.devices()) == []
    assert product.call("GET", "/v1/users/ann").status_code == 404
