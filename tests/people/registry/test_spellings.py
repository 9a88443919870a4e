"""One APNs token is one device, however it is printed."""

from urllib.parse import quote

from tests.support.audiences import register, registered
from tests.support.reservations import send

HEX = "0a1b2c3d" * 8
UPPER, DESCRIBED = HEX.upper(), f"<{' '.join(['0a1b2c3d'] * 8)}>"


def pushes(product):
    return [item["address"].lower() for item in product.apns.inbox()]


def test_every_spelling_reaches_one_device(product):
    assert register(product, {"apns_token": UPPER}, {"apns_token": DESCRIBED})["count"] == 1
    send(product, {"apns_tokens": [HEX, UPPER, DESCRIBED]})
    assert pushes(product) == [HEX]
    register(product, {"apns_token": UPPER, "opted_out": True}, {"apns_token": HEX, "opted_out": False})
    assert registered(product, f"address={quote(DESCRIBED)}")[HEX]["opted_out"]
