import json

from pushahead.local.http2 import Reply
from tests.support.product import HOUR, MINUTE


def test_an_idle_timeout_is_retried_even_at_most_once(product):
    replies = [Reply(400, {}, b'{"reason": "IdleTimeout"}')]
    product.apns.script = lambda *_: replies.pop() if replies else "ok"
    id = product.book({"apns_tokens": ["ok-1"]}, delivery={"guarantee": "at_most_once"})
    product.advance(HOUR)
    assert [(result["outcome"], result["attempts"]) for result in product.results(id)] == [("accepted", 2)]


def test_voip_may_take_5120_bytes_straight_to_apple(product):
    def booked(size, push_type="voip", to="apns_tokens"):
        payload = {"aps": {}, "call": "x" * (size - len('{"aps":{},"call":""}'))}
        message = {"apns": {"headers": {"APNS-Push-Type": push_type}, "payload": payload}}
        return product.call("POST", "/v1/reservations", product.body({to: ["ok-1"]}, message=message))

    assert booked(5_120).status_code == 201
    assert "is 5,120; shorten it by 1" in booked(5_121).text
    assert "is 4,096" in booked(5_007, "alert").text and "is 4,096" in booked(5_007, to="tokens").text
    product.advance(MINUTE)
    [arrived] = product.apns.inbox()
    assert len(json.dumps(arrived["message"]["payload"], separators=(",", ":"))) == 5_120
