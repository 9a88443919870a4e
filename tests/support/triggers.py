"""Making triggers and telling events."""

from tests.support.audiences import register
from tests.support.reservations import titles
from tests.support.tasks import run_next_task

NIGHT = {"time_zone": "UTC", "delivery": {"quiet_hours": {"from": "00:00", "to": "08:00"}}}


def saying(title, **fields):
    return {"message": {"notification": {"title": title}}, **fields}


def put_trigger(product, name, on, title="Hello", **fields):
    return product.ok("PUT", f"/v1/triggers/{name}", {"on": on} | saying(title) | fields)


def event(name, user_id="ann", **fields):
    return {"name": name, "user_id": user_id, **fields}


def tell(product, name, user_id="ann", **fields):
    return tell_all(product, event(name, user_id, **fields))


def tell_all(product, *events):
    return product.ok("POST", "/v1/events", {"events": list(events)})


def phone_of(user_id):
    return f"ok-phone-of-{user_id}"


def give_phones(product, *user_ids, **fields):
    register(product, *({"token": phone_of(it), "user_id": it} for it in user_ids), **fields)


def pushed(product, after_seconds=5):
    """Moves the clock, and gives every title that has reached FCM, in order."""
    product.advance(after_seconds)
    return titles(product)


def counts_of(product, name):
    """Those that are not zero."""
    counts = product.ok("GET", f"/v1/triggers/{name}")["counts"]
    return {name: count for name, count in counts.items() if count and name != "total"}


def waiting_for(product, user_id="ann"):
    return [(it["trigger"], it["key"]) for it in product.ok("GET", f"/v1/users/{user_id}")["waiting"]]


def gathered_and_stopped(product):
    """Makes the send for what is due next, and holds it with the project-wide stop. Returns its id."""
    run_next_task(product)
    product.settings(paused=True)
    assert pushed(product, 60) == []
    (send,) = product.items("/v1/reservations?origin=trigger")
    return send["id"]
