from datetime import UTC, datetime, timedelta

import pytest

from pushahead.cms.vendors.entries import Ignored
from pushahead.cms.vendors.sanity import CMS
from pushahead.values.errors import Invalid
from pushahead.values.times import rfc3339

NOW = datetime(2027, 3, 1, 9, tzinfo=UTC)
LONG_AGO = NOW - timedelta(days=90)
LATER = NOW + timedelta(minutes=5)


def post(*, created=NOW, updated=NOW, **more):
    return {"_id": "p1", "_type": "post", "_createdAt": rfc3339(created), "_updatedAt": rfc3339(updated), **more}


def read(operation, body):
    headers = {"sanity-operation": operation, "sanity-document-id": "p2", "sanity-transaction-time": rfc3339(LATER)}
    return CMS.read(headers, body)


def test_the_sample_is_a_post_that_is_published_at_that_moment():
    entry = CMS.read({}, CMS.sample(NOW))
    assert (entry.is_published, entry.version, entry.created_at) == (True, NOW, NOW)
    assert entry.title == entry.fields["title"] == "The harbour bridge reopens on Monday"
    assert entry.summary.startswith("Repairs")


@pytest.mark.parametrize("more", [{}, {"publishedAt": None}, {"publishedAt": rfc3339(LONG_AGO)}])
def test_the_first_publish_of_an_old_draft_is_new(more):
    entry = read("create", post(created=LONG_AGO, **more))
    assert (entry.is_published, entry.version, entry.published_at, entry.created_at) == (True, NOW, None, None)


def test_an_edit_says_how_old_the_post_may_be():
    entry = read("update", post(created=LONG_AGO))
    assert (entry.version, entry.published_at, entry.created_at) == (NOW, None, LONG_AGO)
    dated = NOW - timedelta(days=3)
    assert read("update", post(publishedAt=rfc3339(dated))).created_at == dated


@pytest.mark.parametrize("operation", ["create", "update"])
@pytest.mark.parametrize(
    ("dated", "published_at"),
    [
        ("2027-03-02T18:00:00.000+09:00", datetime(2027, 3, 2, 9, tzinfo=UTC)),
        ("2027-03-02", datetime(2027, 3, 2, tzinfo=UTC)),
        ("2027-03-01", None),
        ("2027-02-22T09:00:00Z", None),
        ("2027-02-22T08:59:59Z", datetime(2027, 2, 22, 8, 59, 59, tzinfo=UTC)),
    ],
)
def test_a_posts_own_date_counts_if_it_is_ahead_or_over_a_week_before_the_document(operation, dated, published_at):
    assert read(operation, post(publishedAt=dated)).published_at == published_at


def test_a_date_that_is_unclear_stops_a_push_but_not_its_cancelling():
    body = post(publishedAt="2027-03-02T09:00:00")
    with pytest.raises(Invalid, match="publishedAt: has no offset"):
        read("create", body)
    assert not read("delete", body).is_published


def test_an_unpublish_ties_with_the_publish_before_it_and_a_republish_outranks_it():
    entries = read("create", post()), read("delete", post()), read("create", post(updated=LATER))
    assert [(it.id, it.is_published, it.version) for it in entries] == [
        ("p1", True, NOW),
        ("p1", False, NOW),
        ("p1", True, LATER),
    ]


def test_a_delete_with_an_empty_body_is_known_by_its_headers():
    entry = read("delete", {"_id": None})
    assert (entry.id, entry.is_published, entry.version) == ("p2", False, LATER)


@pytest.mark.parametrize("operation", ["create", "update", "delete"])
@pytest.mark.parametrize(
    "changes",
    [
        {"_id": "drafts.p1"},  # Publishing deletes this one.
        {"_id": "versions.spring.p1"},
        {"_id": "image-0a1b-1200x630-jpg", "_type": "sanity.imageAsset"},
        {"_id": "_.releases.spring", "_type": None},
        {"_type": "system.group"},
    ],
)
def test_drafts_and_sanitys_own_documents_change_nothing(operation, changes):
    with pytest.raises(Ignored):
        read(operation, post() | changes)


@pytest.mark.parametrize("name", ["_id", "_updatedAt"])
def test_a_projection_that_leaves_out_the_id_or_the_time_is_refused_with_advice(name):
    with pytest.raises(Invalid, match=f"{name}: is missing; leave the webhook's Projection empty"):
        read("create", {other: value for other, value in post().items() if other != name})


def test_an_image_is_given_only_if_a_projection_has_made_it_a_url():
    assert read("create", post(image={"_type": "image", "asset": {"_ref": "image-0a1b"}})).image == ""
    assert read("create", post(image="https://example.com/a.jpg")).image == "https://example.com/a.jpg"
