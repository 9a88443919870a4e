from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from pushahead.cms.vendors.entries import Call
from pushahead.cms.vendors.generic import CMS, check_secret
from pushahead.values.errors import Invalid

NOW = datetime(2001, 3, 1, 9, tzinfo=UTC)  # Far from the real clock.
KEY = "b25seSBmb3IgdGVzdHMsIGFuZCBub3RoaW5nIGVsc2U="
BODY = '{"title": "橋が再開 🌉"}'
LEAST = {"id": 42, "version": 3, "published": True}


def signed(at=NOW, key=KEY):
    headers = {
        "webhook-id": "msg_1",
        "webhook-timestamp": str(int(at.timestamp())),
        "webhook-signature": Webhook(key).sign("msg_1", at, BODY),
    }
    return Call("/v1/app/hooks/news", headers, BODY.encode(), NOW)


def with_header(call, name, value):
    return call._replace(headers=call.headers | {name: value})


@pytest.mark.parametrize("secret", [KEY, f"whsec_{KEY}", KEY.rstrip("=")])
def test_what_the_standards_library_signs_is_accepted(secret):
    check_secret(secret)
    assert CMS.is_signed(signed(), secret)


def test_one_right_signature_among_several_is_enough():
    right, wrong = (signed(key=key).headers["webhook-signature"] for key in (KEY, "b3RoZXI="))
    assert CMS.is_signed(with_header(signed(), "webhook-signature", f"{wrong} v1a,abc {right}"), KEY)
    assert not CMS.is_signed(with_header(signed(), "webhook-signature", f"{wrong} v1a,abc"), KEY)


def test_a_changed_body_or_id_or_time_is_refused():
    assert not CMS.is_signed(signed()._replace(body=b"{}"), KEY)
    assert not CMS.is_signed(with_header(signed(), "webhook-id", "msg_2"), KEY)
    assert not CMS.is_signed(with_header(signed(), "webhook-timestamp", str(int(NOW.timestamp()) + 1)), KEY)


@pytest.mark.parametrize(("seconds", "is_accepted"), [(-301, False), (-300, True), (300, True), (301, False)])
def test_a_signature_is_good_for_five_minutes_either_way(seconds, is_accepted):
    assert CMS.is_signed(signed(NOW + timedelta(seconds=seconds)), KEY) is is_accepted


def test_a_sender_on_the_real_clock_is_accepted_after_the_products_clock_has_jumped():
    assert CMS.is_signed(signed(datetime.now(UTC)), KEY)
    assert not CMS.is_signed(signed(datetime.now(UTC) - timedelta(minutes=6)), KEY)


@pytest.mark.parametrize("secret", ["", "whsec_", "abcde", "合言葉", "!!!!"])
def test_a_secret_that_is_not_base64_is_refused(secret):
    with pytest.raises(Invalid, match="secret: must be base64"):
        check_secret(secret)
    assert not CMS.is_signed(signed(), secret)


def test_the_sample_is_a_post_that_is_published_at_that_moment():
    body = CMS.sample(NOW)
    entry = CMS.read({}, body)
    assert (entry.id, entry.version, entry.is_published, entry.published_at) == ("42", 1, True, NOW)
    assert entry.fields == body["entry"]
    assert {name: getattr(entry, name) for name in ("title", "summary", "url", "image")} == body["entry"]


@pytest.mark.parametrize("rest", [{}, {"publish_at": None, "entry": None}, {"publish_at": "", "entry": []}])
def test_the_time_and_the_entry_may_be_left_out(rest):
    entry = CMS.read({}, LEAST | rest)
    assert (entry.is_published, entry.published_at, entry.fields) == (True, None, {})


@pytest.mark.parametrize(("given", "version"), [("17", 17), (17.0, 17), ("2001-03-01T18:00:00+09:00", NOW)])
def test_a_version_is_a_number_or_a_time(given, version):
    assert CMS.read({}, LEAST | {"version": given}).version == version


def test_published_is_read_as_a_database_writes_it():
    assert all(CMS.read({}, LEAST | {"published": it}).is_published for it in (1, "1", "t", "True"))
    assert not any(CMS.read({}, LEAST | {"published": it}).is_published for it in (False, 0, "0", "f", "false"))


def test_a_post_is_taken_down_whatever_its_time_and_entry_hold():
    entry = CMS.read({}, LEAST | {"published": False, "publish_at": "0000-00-00 00:00:00", "entry": False})
    assert (entry.id, entry.version, entry.is_published) == ("42", 3, False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (LEAST | {"published_at": "2001-03-02T09:00:00Z"}, "published_at: is not a known field"),
        ({"id": 42, "version": 3}, "published: is required"),
        (LEAST | {"published": "draft"}, "published: must be true or false"),
        (LEAST | {"published": None}, "published: must be true or false"),
        (LEAST | {"publish_at": "2001-03-02 09:00:00"}, "publish_at: has no offset"),
        (LEAST | {"version": -1}, "version: must be a whole number"),
        (LEAST | {"id": " "}, "id: must be"),
        (LEAST | {"entry": "text"}, "entry: must be a JSON object"),
    ],
)
def test_a_body_that_is_unclear_is_refused_by_the_fields_name(body, message):
    with pytest.raises(Invalid, match=message):
        CMS.read({}, body)
