"""The local FCM's topics: who is subscribed, and whom a push would reach."""

import json
from contextlib import closing
from io import BytesIO
from urllib.parse import quote

import pycurl
import pytest

from pushahead.local.conditions import BadCondition, matching
from tests.support.problems import invalid_fields

MEMBERS = {"a": {"a", "ab", "abc"}, "b": {"ab", "bc", "abc"}, "c": {"c", "bc", "abc"}}
A, B, C = (f"'{topic}' in topics" for topic in "abc")


def reached(condition):
    return matching(condition, lambda topic: MEMBERS.get(topic, set()), set().union(*MEMBERS.values()))


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (f"{A} && !({B})", "a"),
        (f"!{A} && {B}", "bc"),
        (f"!({A} || {B})", "c"),
        (f"!!{A}", "a ab abc"),
        (f"{A} || ({B} && {C})", "a ab abc bc"),
        (f"{A} || {B} && {C}", "abc bc"),
        (f'{A}&&{A}&&{A}&&{B}&&!("empty" in topics) ', "ab abc"),
        pytest.param("(" * 2000 + C + ")" * 2000, "c bc abc", id="deep"),
    ],
)
def test_a_condition_is_read_brackets_first_and_then_from_left_to_right(condition, expected):
    assert reached(condition) == set(expected.split())


@pytest.mark.parametrize(
    "condition",
    [" ", "a", "()", f"{A} {B}", f"{A} &&", f"({A}", f"{A})", f"{A} & {B}", f"{A}!", "'a b' in topics", "'' in topics"],
)
def test_a_malformed_condition_is_refused(condition):
    with pytest.raises(BadCondition):
        reached(condition)


def test_fcm_answers_400_to_a_sixth_topic(product):
    senders = product.local.cloud.senders
    five, six = (senders.validate({}, "condition", " || ".join([A] * count)) for count in (5, 6))
    assert (five.verdict.name, six.verdict.name, six.reason) == ("ACCEPTED", "REJECTED", "INVALID_ARGUMENT")


def test_the_inbox_says_whom_each_push_reached_when_it_arrived(product):
    for path in ("a/ann", "a/bob", "b/bob"):
        product.ok("PUT", f"/_local/topics/{path}")
    for to in ({"topic": "a"}, {"condition": f"{A} && !({B})"}, {"topic": "empty"}, ["ok-1"]):
        product.book(to)
        product.advance()
    product.ok("DELETE", "/_local/topics/a/ann")
    assert [(it.get("reaches"), it.get("reaches_count")) for it in product.ok("GET", "/_local/inbox")["items"]] == [
        (["ann", "bob"], 2),
        (["ann"], 1),
        ([], 0),
        (None, None),
    ]


def test_a_large_topic_is_counted_whole_and_listed_in_part(product):
    addresses = [f"ok-{number:03}" for number in range(150)]
    for address in addresses:
        product.fcm.topics.change("news", address, subscribe=True)
    product.book({"topic": "news"})
    product.advance()
    [item] = product.local.inbox()
    assert (item["reaches"], item["reaches_count"]) == (addresses[:100], 150)


def test_subscriptions_survive_a_restart(start_product):
    first, odd = start_product(), "x:y/z 端"
    for address in (odd, odd, "leaves"):
        first.ok("PUT", f"/_local/topics/news/{quote(address, safe='')}")
    first.local.cloud.senders.set_subscriptions("news", {"leaves": False, "joins": True})
    first.local.stop()
    assert start_product().ok("GET", "/_local/topics/news")["items"] == ["joins", odd]


def test_the_routes_refuse_a_topic_that_fcm_would(product):
    for method, ending in (("GET", ""), ("PUT", "/ann"), ("DELETE", "/ann")):
        assert invalid_fields(product.call(method, f"/_local/topics/two%20words{ending}")) == ["topic"]


def test_the_two_calls_are_answered_as_by_google(product):
    def call(method, ending, bearer="anonymous"):
        body, curl = BytesIO(), pycurl.Curl()
        url = f"{product.fcm.start()}/v1/projects/p/registrations/ann/topicSubscriptions{ending}"
        for option, value in {
            pycurl.URL: url,
            pycurl.CUSTOMREQUEST: method,
            pycurl.HTTPHEADER: [f"authorization: Bearer {bearer}"],
            pycurl.CAINFO: str(product.fcm.certificate),
            pycurl.PROXY: "",
            pycurl.WRITEDATA: body,
        }.items():
            curl.setopt(option, value)
        with closing(curl):
            curl.perform()
        return json.loads(body.getvalue()).get("error", {}).get("status", "OK")

    assert call("POST", "?topic_name=news", bearer="") == "UNAUTHENTICATED"
    assert [call("POST", "?topic_name=news") for _ in range(2)] == ["OK", "ALREADY_EXISTS"]
    assert [call("POST", ending) for ending in ("", "?topic_name=a&b=c")] == ["INVALID_ARGUMENT"] * 2
    assert (call("POST", "/news"), product.fcm.subscribers("news")) == ("NOT_FOUND", {"ann"})
    assert [call("DELETE", f"/news{query}") for query in ("", "", "?allow_missing=true")] == ["OK", "NOT_FOUND", "OK"]
