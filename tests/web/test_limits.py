"""An input just past a limit is refused and changes nothing. The benchmark measures what the worst ones cost."""

import json
from itertools import islice
from itertools import product as combinations
from random import Random
from string import ascii_lowercase

import pytest
from werkzeug.test import EnvironBuilder

from pushahead.values import inputs
from pushahead.values.errors import Invalid, TooLarge
from pushahead.values.inputs import Input, checked, parse_object
from pushahead.values.tables import delimited
from pushahead.web.bounded_request import BoundedRequest
from tests.support.problems import error_of
from tests.support.product import DAY
from tests.support.storage import stored
from tests.web.console.visitor import Visitor

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def locales(count):
    return [f"en-aa{''.join(letters)}" for letters in islice(combinations(ascii_lowercase, repeat=3), count)]


@pytest.fixture
def unchanged(product):
    before = stored(product)
    yield product
    assert stored(product) == before
    assert not product.events("request.crashed")


def test_a_booking_past_a_limit_is_refused(unchanged):
    for to, expected in (
        ({"segment": {"locales": locales(5_001)}}, (422, "to.segment.locales")),
        ({"segment": {"tags": list(range(10_001))}}, (422, "to.segment.tags")),
        ({"segment": {"platforms": [0] * 20_000}}, (422, "to.segment.platforms.0")),
        ({"segment": dict.fromkeys(locales(101))}, (422, "to.segment")),
        ({"topic": " " * 1_000_000 + "a"}, (422, "to.topic")),
        ({"a" * 1_000_001: 1}, (422, "to")),
        ({"tokens": [[]] * 300_000}, (413, "too_large")),
    ):
        assert error_of(unchanged.call("POST", "/v1/reservations", unchanged.body(to))) == expected
    quiet = unchanged.body(delivery={"quiet_hours": dict.fromkeys(locales(101))})
    assert error_of(unchanged.call("POST", "/v1/reservations", quiet)) == (422, "delivery.quiet_hours")
    devices = {"devices": [dict.fromkeys(locales(101))]}
    assert error_of(unchanged.call("POST", "/v1/devices", devices)) == (422, "devices.0")


def test_repeats_collapse_and_the_largest_segment_is_stored(product):
    longest = [locale + "-abcdefgh" * 10 for locale in locales(5_000)]
    segment = {"tags": ["a", 7] * 20_000, "platforms": ["iOS", "web", "ios"] * 20_000, "locales": longest * 2}
    booked = product.get(product.book({"segment": segment}, DAY))["to"]["segment"]
    assert booked == {"tags": ["a", "7"], "platforms": ["ios", "web"], "locales": longest}


def test_any_input_model_stops_at_the_first_bad_entry():
    class Later(Input, frozen=True):
        default: list[int] = ()
        maps: dict[str, tuple[int, ...]] | None = None

    with pytest.raises(Invalid) as refused:
        checked(Later, {"default": ["a", "b"], "maps": {"a": ["a", "b"], "b": ["a"]}})
    assert [fault.field for fault in refused.value.errors] == ["default.0", "maps.a.0"]


@pytest.mark.parametrize("seed", range(20))
def test_only_punctuation_outside_text_counts_toward_the_limit(monkeypatch, seed):
    random = Random(seed)
    texts = ["".join(random.choices('{[:,"\\é', k=random.randrange(9))) for _ in range(30)]
    body = {"a": [{text: text} for text in texts]}
    monkeypatch.setattr(inputs, "_BLOCK_BYTES", 7)
    assert parse_object(json.dumps(body).encode(), max_structure=63) == body
    with pytest.raises(TooLarge):
        parse_object(json.dumps(body | {"b": 1}).encode(), max_structure=63)


def test_a_file_past_a_limit_is_refused(unchanged, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 50)  # Reading up to the real one takes seconds.
    for file, expected in (
        (b"token\n" + b"ok-1\n" * 51, (413, "too_large")),
        (b"token\nok-1" + b"\n" * 3_000_000, (413, "too_large")),
        (b"token\nok-1\n" + (b"TOKEN" + b"," * 10_000 + b"\n") * 10, (413, "too_large")),
        (b"token\nok-1" + b"," * 20_000, (422, "body")),
        (b"token\nok-1" + (b',"' + b" " * 999 + b'\n"') * 1_000, (422, "body")),
    ):
        for path in ("/v1/audiences", "/v1/devices"):
            assert error_of(unchanged.call("POST", path, file)) == expected, (path, file[:20])


def test_a_gaurun_batch_past_a_limit_is_refused(unchanged):
    entry = {"token": ["ok"], "platform": 2, "message": "Hello"}
    many = [entry | {"token": list(map(str, range(5_001)))}] * 100
    for body, message in (
        ({"notifications": many}, "number of tokens(500100) over limit(500000)"),
        ({"NOTIFICATIONS": [0] * 101}, "number of notifications(101) over limit(100)"),
        ({"notifications": [entry | {"extend": [{}] * 300_000}]}, "Request-body is malformed"),
    ):
        reply = unchanged.call("POST", "/push", body)
        assert (reply.status_code, reply.json()) == (400, {"message": message})


@pytest.mark.slow
def test_a_form_or_url_past_a_limit_is_refused(unchanged):
    admin = Visitor(unchanged.url, "local")
    for path, body, status in (
        ("sign-in", "addresses=" + "a" * 2_000_000, 413),
        ("book", "title=" + "a" * 2_000_000, 413),
        ("book", "a&" * 1_000, 413),
        ("book", "users=" + "\n" * 1_000_001, 413),
        ("book", "addresses=" + "<" * 7_000_000, 413),
        ("book", "addresses=" + "%41" * 700_001, 413),
        ("book", b"addresses=" + "é".encode() * 1_000_000, 400),
        ("book", "addresses=" + "a" * 2_000_000, 403),
    ):
        assert admin.post(f"/console/{path}", body, headers=FORM).status == status, (path, body[:20])
    for fields, status in (
        ({"title": "a" * 2_000_000}, 413),
        (dict.fromkeys(map(str, range(1_001)), "a"), 413),
        ({"users": "\r\n" * 1_000_001}, 413),
        ({"users": "🎉" + "a" * 10_000_000}, 413),
        ({"users": "東\r\n" * 1_000_000}, 403),
    ):
        parts = {name: (None, text) for name, text in fields.items()}
        assert admin.post("/console/book", {}, files=parts).status == status
    reply = unchanged.local.app.test_client().get("/v1/reservations?status=" + "a" * 100_000)
    assert reply.status_code == 413


@pytest.mark.parametrize("encoding", ["application/x-www-form-urlencoded", "multipart/form-data"])
def test_a_forms_lines_end_alike_in_both_encodings(encoding):
    builder = EnvironBuilder(method="POST", data={"body": "東\r\n🎉\r5% &"}, content_type=encoding)
    assert builder.get_request(BoundedRequest).form.to_dict() == {"body": "東\n🎉\n5% &"}
