"""Booking a push, and seeing what became of it."""

from collections import defaultdict
from datetime import UTC, datetime

ALL = "/v1/reservations"
HELLO = {"notification": {"title": "Hi {{ name }}"}}
VARIANTS = {name: {"message": {"notification": {"title": name}}} for name in "ab"}


def titled(title):
    return {"notification": {"title": title}}


def titles(product):
    return [item["message"]["notification"]["title"] for item in product.local.inbox()]


def send(product, to, **fields):
    """Books for now, and runs it to its end."""
    id = product.book(to, **fields)
    product.advance(30)
    assert product.get(id)["finished_at"]
    return id


def outcomes(product, id):
    return {result["address"]: (result["outcome"], result["reason"]) for result in product.results(id)}


def arrivals(product):
    """The minutes in which each address's requests reached FCM."""
    minutes = defaultdict(list)
    for arrival in product.fcm.requests:
        minutes[arrival.address].append(datetime.fromtimestamp(arrival.at // 60 * 60, UTC))
    return dict(minutes)


def reached(product, to, **fields):
    """Sends now, and gives the address of each request that FCM saw."""
    before = len(product.fcm.requests)
    send(product, to, **fields)
    return sorted(arrival.address for arrival in product.fcm.requests[before:])


def titles_by_address(product):
    return {item["address"]: item["message"]["notification"]["title"] for item in product.local.inbox()}


def starts_at(product, id):
    return datetime.fromisoformat(product.get(id)["starts_at"])
