"""A CMS's side: syncing a post, and calling a hook."""

import json
from datetime import UTC, datetime, timedelta, timezone

from standardwebhooks import Webhook

from tests.support.audiences import register
from tests.support.product import HOUR, tokens
from tests.support.reservations import titled, titles

POST = "post-42"
SECRET = "whsec_" + "c2lnbmluZy1rZXk9" * 2
TOKYO = timezone(timedelta(hours=9))
EVERYONE = {"to": {"all": True}}


def wanted(title, send_at, **fields):
    return {"send_at": send_at, "to": {"tokens": tokens(1)}, "message": titled(title), **fields}


def sync(product, version, booking, id=POST):
    return product.ok("POST", f"/v1/reservations/{id}/sync", {"version": version, "booking": booking})


def action(product, version, booking, id=POST):
    return sync(product, version, booking, id)["action"]


def hook_body(message=None, booking=None, **fields):
    message = message or titled("{{ entry.title }}")
    booking = {"to": {"topic": "news"}, "message": message, **(booking or {})}
    return {"cms": "generic", "secret": SECRET, "booking": booking, **fields}


def put_hook(product, message=None, name="news", **fields):
    return product.ok("PUT", f"/v1/hooks/{name}", hook_body(message, **fields))


def signed(body, secret=SECRET):
    now = datetime.now(UTC)
    signature = Webhook(secret).sign("msg_1", now, body.decode())
    return {"webhook-id": "msg_1", "webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signature}


def call_hook(product, body, name="news", secret=SECRET):
    """As a generic sender."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return product.call("POST", f"/v1/app/hooks/{name}", body, signed(body, secret), key=None)


def save(product, version, publish_at, entry=None, *, published=True, id="42", name="news"):
    body = {"id": id, "version": version, "published": published, "publish_at": publish_at}
    reply = call_hook(product, body | {"entry": {"title": "Tea"} if entry is None else entry}, name)
    assert reply.status_code == 200, reply.text
    return reply.json()


def in_tokyo(product, seconds):
    return (product.now() + timedelta(seconds=seconds)).astimezone(TOKYO).replace(microsecond=0).isoformat()


def started_for_nobody_yet(product, held_by):
    """Its push is `sending`, and its one recipient is over an hour from getting it. Returns a booking's maker."""
    register(product.without_chores(), {"token": "ok-1", "time_zone": "Asia/Tokyo"})
    if held_by == "local_time":
        delivery, ahead = {"local_time": True}, 6 * HOUR
    else:
        delivery = {"quiet_hours": {"from": in_tokyo(product, 0)[11:16], "to": in_tokyo(product, 6 * HOUR)[11:16]}}
        ahead = HOUR

    def booking(seconds):
        return wanted("Embargoed", in_tokyo(product, seconds), **EVERYONE, time_zone="Asia/Tokyo", delivery=delivery)

    sync(product, 1, booking(ahead))
    product.advance(2 * HOUR)
    assert (product.get(POST)["status"], titles(product)) == ("sending", [])
    return booking
