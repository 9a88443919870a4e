"""Booking a push with a trial."""

from tests.support.product import HOUR, MINUTE


def trial(then="continue", percent=25):
    return {"percent": percent, "wait_seconds": HOUR, "then": then}


def tried(product, to, **fields):
    product.settings(ramp_seconds=0)
    id = product.book(to, **fields)
    product.advance(MINUTE)
    return id
