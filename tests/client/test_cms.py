"""Sync and hooks, through the client."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from firebase_admin import messaging
from werkzeug import Response

from pushahead import PushaheadError
from tests.support.cms import SECRET, save, wanted
from tests.support.product import HOUR
from tests.support.reservations import titled

LOST = "lose the reply"


def test_a_sync_takes_datetimes_and_a_firebase_message(client, product):
    saved = product.now()

    def sync(title, version):
        message = messaging.Message(notification=messaging.Notification(title=title), fid="ok-1")
        booking = {"send_at": saved + timedelta(hours=1), "message": message}
        return client.sync("post-1", version=version, booking=booking)["action"]

    assert sync("Tae", saved.astimezone(ZoneInfo("Asia/Tokyo"))) == "booked"
    assert sync("Tea", saved + timedelta(microseconds=1)) == "edited"
    assert sync("Tae", saved) == "outdated"
    product.advance(HOUR + 1)
    assert [(it["address"], it["message"]["notification"]) for it in product.local.inbox()] == [
        ("ok-1", {"title": "Tea"})
    ]


def test_only_an_explicit_none_cancels(client, product):
    client.sync("post-1", version=1, booking=wanted("Tea", product.after(HOUR)))
    for arguments, error in [
        ({"version": 2}, TypeError),
        ({"booking": None}, TypeError),
        ({"version": 2, "booking": False}, TypeError),
        ({"version": 2, "booking": {}}, PushaheadError),
        ({"version": None, "booking": None}, PushaheadError),
        ({"version": datetime.now(UTC).replace(tzinfo=None), "booking": None}, ValueError),
    ]:
        with pytest.raises(error):
            client.sync("post-1", **arguments)
    assert client.get("post-1")["status"] == "enqueued"
    assert client.sync("post-1", version=2, booking=None)["reservation"]["status"] == "cancelled"


def test_a_retried_sync_neither_pushes_twice_nor_undoes_a_later_save(client, front, product):
    front.script = [LOST]
    assert client.sync("post-1", version=1, booking=wanted("Tea", "now"))["action"] == "unchanged"

    def unpublished_meanwhile(forward):
        forward()
        product.ok("POST", "/v1/reservations/post-2/sync", {"version": 2, "booking": None})
        return Response(status=502)

    front.script = [unpublished_meanwhile]
    assert client.sync("post-2", version=1, booking=wanted("Coffee", "now"))["action"] == "outdated"
    product.advance(1)
    assert [it["message"]["notification"]["title"] for it in product.local.inbox()] == ["Tea"]


def test_a_hook_is_made_tested_replaced_and_deleted(client, front, product):
    booking = {"message": messaging.Message(notification=messaging.Notification(title="{{ title }}"), topic="news")}
    front.script = [LOST]
    hook = client.put_hook("news", cms="generic", secret=SECRET, booking=booking)
    assert (hook["revision"], hook["booking"]["to"]) == (1, {"topic": "news"})
    assert client.test_hook("news")["action"] == "booked"
    body = {"id": 7, "version": 1, "published": True, "entry": {"title": "Tea"}}
    assert client.test_hook("news", body)["booking"]["message"] == titled("Tea")

    replaced = client.put_hook("news", cms="generic", booking=booking, delay_seconds=5, if_revision=1)
    assert [replaced] == [client.get_hook("news")] == list(client.hooks()) and replaced["delay_seconds"] == 5
    delivery = save(product, 1, product.after(0))  # Signed with the first secret.
    assert list(client.hook_deliveries("news")) == [delivery]
    with pytest.raises(PushaheadError, match="stale_revision"):
        client.delete_hook("news", if_revision=1)
    front.script = [LOST]
    client.delete_hook("news")
    assert list(client.hooks()) == []
