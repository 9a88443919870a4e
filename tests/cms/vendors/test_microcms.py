from datetime import UTC, datetime, timedelta

import pytest

from pushahead.cms.vendors.entries import Call, Ignored
from pushahead.cms.vendors.microcms import CMS
from pushahead.values.errors import Invalid
from pushahead.values.times import rfc3339

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=90)
LATER, LAST = NOW + timedelta(seconds=10), NOW + timedelta(seconds=20)


def value(updated=NOW, *, published=NOW, revised=None, title="橋が再開"):
    times = {"createdAt": LONG_AGO, "updatedAt": updated, "publishedAt": published, "revisedAt": revised or updated}
    return {name: rfc3339(time) for name, time in times.items() if time} | {"title": title}


def content(*status, published=None, draft=None, id="c1"):
    return {"id": id, "status": list(status), "publishValue": published, "draftValue": draft}


def read(old, new, **more):
    kind = "edit" if old and new else "new" if new else "delete"
    body = {"service": "example", "api": "news", "id": (new or old)["id"], "type": kind}
    return CMS.read({}, body | {"contents": {"old": old, "new": new}} | more)


DRAFT = content("DRAFT", draft=value(LONG_AGO, published=None))
LIVE = content("PUBLISH", published=value())
LIVE_WITH_DRAFT = content("PUBLISH", "DRAFT", published=value(LATER, revised=NOW), draft=value(LATER, title="下書き"))


def test_the_signature_is_the_bodys_hmac_in_hex():
    # printf '{"title":"橋が再開"}' | openssl dgst -sha256 -hmac only-for-tests
    headers = {"x-microcms-signature": "2b77ddf368c81cd00e5a93a383d55ab3c4965a593d2906e1a5ab13b08d3c20c3"}
    call = Call("/v1/app/hooks/news", headers, '{"title":"橋が再開"}'.encode(), NOW)
    assert CMS.is_signed(call, "only-for-tests")
    assert not CMS.is_signed(call, "another")
    assert not CMS.is_signed(call._replace(body=call.body + b" "), "only-for-tests")


def test_the_sample_is_a_post_that_is_published_at_that_moment():
    entry = CMS.read({}, CMS.sample(NOW))
    assert (entry.is_published, entry.version, entry.published_at) == (True, NOW, NOW)
    assert entry.title == entry.fields["title"] == "The harbour bridge reopens on Monday"
    assert entry.summary.startswith("Repairs")
    assert entry.image == entry.fields["eyecatch"]["url"]


def test_the_first_publish_of_an_old_draft_is_new():
    entry = read(DRAFT, LIVE)
    assert (entry.is_published, entry.version, entry.published_at, entry.created_at) == (True, NOW, NOW, None)


def test_an_edit_keeps_the_time_of_publishing():
    old, new = (content("PUBLISH", published=value(at, published=LONG_AGO)) for at in (LONG_AGO, NOW))
    entry = read(old, new)
    assert (entry.version, entry.published_at) == (NOW, LONG_AGO)


def test_with_no_time_of_publishing_only_an_edit_may_be_of_an_old_post():
    undated = content("PUBLISH", published=value(published=None))
    assert (read(DRAFT, undated).created_at, read(undated, undated).created_at) == (None, LONG_AGO)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (None, DRAFT),
        (DRAFT, DRAFT),
        (content("CLOSED"), DRAFT),
        (LIVE, LIVE_WITH_DRAFT),
        (LIVE_WITH_DRAFT, LIVE_WITH_DRAFT),
    ],
)
def test_saving_a_draft_changes_nothing(old, new):
    with pytest.raises(Ignored):
        read(old, new)


def test_a_drafts_text_counts_only_once_it_is_published():
    discarded = read(LIVE_WITH_DRAFT, content("PUBLISH", published=value(LAST, revised=NOW)))
    published = read(LIVE_WITH_DRAFT, content("PUBLISH", published=value(LAST, title="下書き")))
    assert (discarded.title, published.title) == ("橋が再開", "下書き")


def test_a_change_to_the_published_value_counts_though_a_draft_stays_beside_it():
    mended = LIVE_WITH_DRAFT | {"publishValue": value(LAST, title="橋が月曜に再開")}
    assert read(LIVE_WITH_DRAFT, mended).title == "橋が月曜に再開"


@pytest.mark.parametrize(
    ("down", "version"),
    [
        (content("DRAFT", draft=value(LATER)), LATER),
        (content("CLOSED", published=value(LATER)), LATER),
        (content("CLOSED"), NOW),
        (None, NOW),
    ],
)
def test_taking_a_post_down_is_never_below_its_publish_and_a_republish_outranks_it(down, version):
    entries = read(DRAFT, LIVE), read(LIVE, down), read(down, content("PUBLISH", published=value(LAST)))
    assert [(it.is_published, it.version) for it in entries] == [(True, NOW), (False, version), (True, LAST)]
    assert len({entry.id for entry in entries}) == 1


def test_the_same_id_in_another_api_is_another_post():
    assert (read(None, LIVE).id, read(None, LIVE, api="blog").id) == ("news.c1", "blog.c1")


def test_changing_a_published_id_edits_the_push_that_it_has():
    renamed = content("PUBLISH", published=value(LATER) | {"id": "bridge"}, id="bridge")
    entry = read(LIVE, renamed)
    assert (entry.id, entry.fields["id"]) == ("news.c1", "bridge")
    assert read(DRAFT, renamed).id == "news.bridge"


@pytest.mark.parametrize("kind", ["edit", "delete"])
def test_a_change_to_an_api_changes_nothing(kind):
    with pytest.raises(Ignored, match="about an API"):
        CMS.read({}, {"service": "example", "api": "news", "id": None, "type": kind, "contents": None})


def test_an_id_and_a_status_and_a_time_are_enough():
    new = {"status": ["PUBLISH"], "publishValue": {"publishedAt": rfc3339(NOW)}}
    entry = CMS.read({}, {"id": "c1", "contents": {"new": new}})
    assert (entry.id, entry.is_published, entry.version, entry.published_at) == ("c1", True, NOW, NOW)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (DRAFT, LIVE | {"status": "PUBLISH"}, "contents.new.status: must be a list"),
        (DRAFT, content("PUBLISH"), "contents.new.publishValue: is missing"),
        (content("PUBLISH"), None, "contents: has no publishValue or draftValue with an updatedAt"),
    ],
)
def test_a_body_that_is_unclear_is_refused_by_the_fields_name(old, new, message):
    with pytest.raises(Invalid, match=message):
        read(old, new)
