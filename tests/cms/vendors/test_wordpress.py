from datetime import UTC, datetime

import pytest

from pushahead.cms.vendors.entries import Call, Ignored
from pushahead.cms.vendors.wordpress import CMS
from pushahead.values.errors import Invalid

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
POST = CMS.sample(NOON)
# From PHP: hash_hmac('sha256', '{"ping":true}', 'sécret')
SIGNATURE = "sha256=ed3c242098de180c786f9782fb81acfafcd7d7409ff5c1e78c8b5af821164c2e"


def call(signature, body=b'{"ping":true}'):
    return Call("/v1/app/hooks/news", {"x-pushahead-signature": signature} if signature else {}, body, NOON)


def test_it_accepts_what_php_signs():
    assert CMS.is_signed(call(SIGNATURE), "sécret")


@pytest.mark.parametrize("forged", [call(None), call("sha256=é"), call(SIGNATURE[:-1]), call(SIGNATURE, b"{}")])
def test_it_refuses_any_other_signature(forged):
    assert not CMS.is_signed(forged, "sécret")


def test_a_published_post_has_its_time_and_texts():
    entry = CMS.read({}, POST)
    assert (entry.id, entry.version, entry.is_published, entry.published_at) == ("42", POST["version"], True, NOON)
    assert entry.fields == POST["entry"]
    for name in ("title", "summary", "url", "image"):
        assert getattr(entry, name) == POST["entry"][name]


def test_the_plugins_plain_text_is_not_decoded_again():
    title = 'Tea &amp; {{ cake }} <b> <3 "x"'
    assert CMS.read({}, POST | {"entry": {"title": title}}).title == title


def test_a_post_that_wants_no_push_needs_only_its_id_and_version():
    entry = CMS.read({}, {"id": 42, "version": 7, "published": False})
    assert (entry.id, entry.version, entry.is_published) == ("42", 7, False)


def test_a_test_of_the_connection_changes_nothing():
    with pytest.raises(Ignored, match="connection"):
        CMS.read({}, {"ping": True})


@pytest.mark.parametrize("field", ["id", "version", "published", "publish_at", "entry"])
@pytest.mark.parametrize("value", [None, "", [], 1.5])
def test_an_unreadable_part_is_named(field, value):
    with pytest.raises(Invalid, match=f"^{field}: "):
        CMS.read({}, POST | {field: value})


def test_a_version_is_never_a_time():
    with pytest.raises(Invalid, match="version: must be a whole number"):
        CMS.read({}, POST | {"version": "2027-03-01T12:00:00Z"})
