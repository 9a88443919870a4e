"""The bodies have the shapes that @contentful/node-apps-toolkit gives as types for each event."""

from datetime import UTC, datetime, timedelta

import pytest

from pushahead.cms.vendors.contentful import CMS
from pushahead.cms.vendors.entries import Ignored
from pushahead.values.errors import Invalid
from pushahead.values.times import rfc3339

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=90)
FIELDS = {"title": {"en-US": "The bridge reopens"}}


def sys(created, updated, **more):
    return {"type": "Entry", "id": "e1", "createdAt": rfc3339(created), "updatedAt": rfc3339(updated), **more}


def publish(at=NOW, *, first=NOW, revision=1, **more):
    return {"sys": sys(first, at, revision=revision, publishedVersion=6, **more), "fields": FIELDS}


def tombstone(at=NOW):
    return {"sys": sys(at, at, type="DeletedEntry", revision=1, deletedAt=rfc3339(at))}


def draft(**more):
    return {"sys": sys(LONG_AGO, NOW, version=8, publishedCounter=0) | more, "fields": FIELDS}


def topic(event, *, is_signed=True):
    names = "x-contentful-signed-headers,x-contentful-timestamp" + (",x-contentful-topic" if is_signed else "")
    return {"x-contentful-topic": f"ContentManagement.{event}", "x-contentful-signed-headers": names}


@pytest.fixture(params=["signed topic", "unsigned topic", "no headers"])
def read(request):
    def read(event, body):
        headers = topic(event, is_signed=request.param == "signed topic")
        return CMS.read({} if request.param == "no headers" else headers, body)

    return read


def test_the_sample_is_a_first_publish_at_that_moment(read):
    entry = read("Entry.publish", CMS.sample(NOW))
    assert (entry.is_published, entry.version, entry.published_at) == (True, NOW, NOW)
    assert entry.title == entry.fields["fields"]["title"]["en-US"] == "The harbour bridge reopens on Monday"
    assert entry.summary.startswith("Repairs")


def test_the_first_publish_of_an_old_draft_is_new(read):
    assert read("Entry.publish", publish(first=LONG_AGO)).published_at == NOW


def test_an_edit_keeps_the_time_of_the_first_publish(read):
    entry = read("Entry.publish", publish(first=LONG_AGO, revision=2))
    assert (entry.version, entry.published_at) == (NOW, LONG_AGO)


def test_a_stated_time_of_the_first_publish_is_preferred(read):
    first = NOW - timedelta(seconds=30)
    body = publish(first=LONG_AGO, revision=2, firstPublishedAt=rfc3339(first))
    assert read("Entry.publish", body).published_at == first


def test_each_event_outranks_the_one_before_it(read):
    times = [NOW + timedelta(milliseconds=step) for step in range(5)]
    entries = [
        read("Entry.publish", publish(times[0])),
        read("Entry.unpublish", tombstone(times[1])),
        read("Entry.publish", publish(times[2], revision=2)),
        read("Entry.archive", draft(archivedAt=rfc3339(times[3]), archivedVersion=7)),
        read("Entry.delete", tombstone(times[4])),
    ]
    assert [entry.version for entry in entries] == times
    assert [entry.is_published for entry in entries] == [True, False, True, False, False]
    assert {entry.id for entry in entries} == {"e1"}


@pytest.mark.parametrize(
    ("event", "body"),
    [
        ("Entry.create", draft(version=1)),
        ("Entry.auto_save", draft()),
        ("Entry.save", draft(publishedCounter=1, publishedVersion=6, firstPublishedAt=rfc3339(NOW))),
        ("Entry.unarchive", draft()),
        ("Asset.publish", publish(type="Asset")),
        ("Asset.delete", {"sys": tombstone()["sys"] | {"type": "DeletedAsset"}}),
        ("ContentType.publish", publish(type="ContentType") | {"fields": [{"id": "title"}]}),
    ],
)
def test_drafts_and_all_but_entries_change_nothing(read, event, body):
    with pytest.raises(Ignored):
        read(event, body)


@pytest.mark.parametrize(("event", "body"), [("Entry.publish", publish()), ("Entry.unpublish", tombstone())])
def test_a_copy_of_the_live_environment_neither_books_nor_cancels(read, event, body):
    def made_in(name):
        return body | {"sys": body["sys"] | {"environment": {"sys": {"id": name}}}}

    assert read(event, made_in("master")).id == "e1"
    with pytest.raises(Ignored, match="environment master-copy"):
        read(event, made_in("master-copy"))


@pytest.mark.parametrize(
    ("event", "body"), [("Entry.publish", draft()), ("Entry.publish", tombstone()), ("Entry.unpublish", publish())]
)
def test_an_unsigned_topic_is_not_believed_against_the_body(event, body):
    with pytest.raises(Ignored):
        CMS.read(topic(event, is_signed=False), body)


def test_a_signed_topic_is_believed():
    assert CMS.read(topic("Entry.publish"), draft()).is_published
    assert not CMS.read(topic("Entry.unpublish"), publish()).is_published


def test_an_id_and_a_time_are_enough(read):
    least = {"sys": {"id": "e1", "updatedAt": rfc3339(NOW)}}
    entry = read("Entry.publish", least | {"fields": FIELDS})
    assert (entry.is_published, entry.version, entry.published_at) == (True, NOW, None)
    assert not read("Entry.unpublish", least).is_published


def test_the_texts_are_all_in_the_first_locale_where_they_have_it():
    fields = {
        "title": {"ja": "橋が再開", "en-US": "The bridge reopens"},
        "excerpt": {"en-US": "Two weeks early", "ja": "2週間早く"},
        "url": {"en-US": "https://example.com/bridge"},
        "image": {"ja": {"sys": {"type": "Link", "linkType": "Asset", "id": "a1"}}},
    }
    entry = CMS.read({}, publish() | {"fields": fields})
    assert (entry.title, entry.summary, entry.image) == ("橋が再開", "2週間早く", "")
    assert entry.url == "https://example.com/bridge"


@pytest.mark.parametrize("body", [{"entryId": "e1"}, {"sys": {"id": "e1"}, "fields": FIELDS}])
def test_a_customised_payload_is_refused_with_advice(read, body):
    with pytest.raises(Invalid, match="default payload"):
        read("Entry.publish", body)
