"""calls.json holds what the vendors' own libraries signed, long ago. sign.mjs makes it."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from pushahead.cms.vendors import contentful, generic, microcms, sanity
from pushahead.cms.vendors.entries import Call

SIGNED = json.loads(Path(__file__).with_name("calls.json").read_text(encoding="utf-8"))
NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)


def calls_of(name, vendor):
    def call_in(vector):
        headers = {name.lower(): value for name, value in vector["headers"].items()}
        return Call(vector["path"], headers, vector["body"].encode(), NOW)

    return [pytest.param(vendor.CMS, call_in(it), it["secret"], id=f"{name}, {it['name']}") for it in SIGNED[name]]


CONTENTFUL = calls_of("contentful", contentful)
every_call = pytest.mark.parametrize(("cms", "call", "secret"), [*CONTENTFUL, *calls_of("sanity", sanity)])


@every_call
def test_what_the_vendors_library_signed_is_accepted_however_late(cms, call, secret):
    assert cms.is_signed(call, secret)


@every_call
def test_another_secret_or_body_is_refused(cms, call, secret):
    assert not cms.is_signed(call, secret[:-1] + "x")
    assert not cms.is_signed(call._replace(body=call.body + b" "), secret)


@every_call
def test_a_signed_header_cannot_be_changed_or_left_out(cms, call, secret):
    for name, value in call.headers.items():
        others = {other: kept for other, kept in call.headers.items() if other != name}
        assert not cms.is_signed(call._replace(headers=others), secret), name
        assert not cms.is_signed(call._replace(headers=others | {name: f"{value[:2]}9{value[2:]}"}), secret), name


@every_call
def test_a_header_that_a_proxy_adds_does_no_harm(cms, call, secret):
    assert cms.is_signed(call._replace(headers=call.headers | {"x-forwarded-proto": "https"}), secret)


@pytest.mark.parametrize(("cms", "call", "secret"), CONTENTFUL)
def test_contentfuls_call_is_refused_at_another_hook_of_the_same_space(cms, call, secret):
    assert not cms.is_signed(call._replace(path=call.path.replace("news", "sport", 1)), secret)


@pytest.mark.parametrize("vendor", [contentful, generic, microcms, sanity])
def test_nonsense_in_the_headers_is_only_refused(vendor):
    usual = {
        "sanity-webhook-signature": "t=1,v1=a",
        "x-contentful-signature": "a",
        "x-contentful-signed-headers": "x-contentful-timestamp",
        "x-contentful-timestamp": "1",
        "x-microcms-signature": "a",
        "webhook-id": "a",
        "webhook-signature": "v1,a",
        "webhook-timestamp": str(int(NOW.timestamp())),
    }
    texts = ["", " ", ",", "é", "\ud800", "\0", "nan", "inf", "-1e18", "9" * 5_000, "t=\u0661,v1=é", "t=1,v1=\ud800"]
    calls = [Call("/", {}, b"", NOW)]
    calls += [Call(f"/{text}?{text}", usual | {name: text}, b"\xff", NOW) for name in usual for text in texts]
    assert not any(vendor.CMS.is_signed(call, "c2VjcmV0") for call in calls)
