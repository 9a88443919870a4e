"""The recorded calls are from a real Strapi 5. Strapi 4's are written from its source."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from pushahead.cms.vendors.entries import Call, Ignored
from pushahead.cms.vendors.strapi import CMS
from pushahead.values.errors import Invalid
from tests.support.cms import put_hook
from tests.support.recorded_calls import calls_of, deliver, pushed_soon, recording
from tests.support.reservations import titled

SECRET = "a-secret-of-thirty-two-letters-x"
STEPS = recording("strapi-5.61")
RECORDED_UNTIL = datetime(2026, 12, 31, 14, 58, tzinfo=UTC)
SAMPLE = CMS.sample(RECORDED_UNTIL)


def at(seconds):
    return None if seconds is None else (RECORDED_UNTIL + timedelta(seconds=seconds)).isoformat()


def sample(**fields):
    return SAMPLE | {"entry": SAMPLE["entry"] | fields}


def from_strapi_4(event, sent, updated, **times):
    entry = {"id": 7, "createdAt": at(0), "updatedAt": at(updated)} | {name: at(it) for name, it in times.items()}
    return CMS.read({}, {"event": f"entry.{event}", "createdAt": at(sent), "model": "article", "entry": entry})


def pushes(product, story, order=list, **hook):
    put_hook(product, titled("{{ title }}"), cms="strapi", secret=SECRET, **hook)
    steps = recording("strapi-5.61", later_by=product.now() - RECORDED_UNTIL)
    for headers, body in order(calls_of(steps, story)):
        deliver(product, headers | {"Authorization": f"Bearer {SECRET}"}, json.dumps(body).encode())
    return pushed_soon(product)


@pytest.mark.parametrize(
    ("header", "is_accepted"),
    [
        *((header, True) for header in (f"Bearer {SECRET}", f"bearer  {SECRET} ", SECRET)),
        *((header, False) for header in (None, "Bearer", "Bearer é", f"Basic {SECRET}", f"Bearer {SECRET.upper()}")),
    ],
)
def test_the_secret_comes_as_a_bearer_or_bare(header, is_accepted):
    call = Call("/v1/app/hooks/news", {"authorization": header} if header else {}, b"{}", RECORDED_UNTIL)
    assert CMS.is_signed(call, SECRET) == is_accepted


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("story", "titles"),
    [
        ("trigger upload create_draft publish save_draft discard", ["Tea & caks"]),
        ("publish edit publish_ja unpublish", ["お茶とケーキ"]),
        ("publish edit unpublish republish", ["Tea & cake"]),
        ("republish delete create_note edit_note delete_note", []),
        ("create_note edit_note", ["A note, mended"]),
    ],
)
def test_a_story_gives_the_right_pushes_in_either_order(product, story, titles, order):
    assert pushes(product, story, order) == titles


def test_an_entry_older_than_the_hook_is_not_pushed_when_nothing_says_if_it_is_new(product):
    assert pushes(product, "edit_old publish_old_draft edit_old_note") == []


def test_first_published_at_tells_an_old_draft_and_a_duplicate_from_an_old_article(product):
    story = " ".join(f"{it}_with_first_published_at" for it in ("edit_old", "publish_old_draft", "publish_duplicate"))
    assert pushes(product, story) == ["Copy", "Old draft"]


def test_a_condition_can_choose_the_content_type(product):
    assert pushes(product, "create_note edit", only_if='entry.model == "article"') == ["Tea & cake"]


def test_a_bulk_publish_beats_an_unpublish_that_was_sent_after_it():
    (_, unpublish), publish = calls_of(STEPS, "bulk_unpublish bulk_publish")
    assert CMS.read({}, unpublish | {"createdAt": at(0)}).version < CMS.read(*publish).version


def test_an_old_published_at_means_an_old_article():
    entry = CMS.read({}, sample(publishedAt=at(-200_000), firstPublishedAt=None))
    assert entry.published_at.isoformat() == at(-200_000)


def test_strapi_4_keeps_the_time_of_publishing_through_an_edit():
    edited = from_strapi_4("update", 31, 30, publishedAt=10)
    assert (edited.id, edited.is_published, edited.published_at.isoformat()) == ("article:7", True, at(10))


def test_strapi_4_is_ordered_though_its_bulk_actions_leave_updated_at_alone():
    story = [
        from_strapi_4("create", 1, 0, publishedAt=None),
        from_strapi_4("publish", 11, 0, publishedAt=10),
        from_strapi_4("unpublish", 20, 0, publishedAt=None),
        from_strapi_4("update", 31, 30, publishedAt=3600),  # Through its API, which takes any time.
        from_strapi_4("update", 41, 40, publishedAt=None),
    ]
    assert [it.is_published for it in story] == [False, True, False, True, False]
    assert sorted({it.version for it in story}) == [it.version for it in story]


def test_in_strapi_4_a_type_with_no_drafts_is_published_from_creation_to_deletion():
    edited, deleted = from_strapi_4("update", 31, 30), from_strapi_4("delete", 40, 30)
    assert (edited.is_published, edited.published_at, deleted.is_published) == (True, RECORDED_UNTIL, False)
    assert deleted.version > edited.version


def test_the_image_is_the_cover_if_a_phone_can_fetch_it():
    assert CMS.read({}, SAMPLE).image == "https://example.com/uploads/bridge.jpg"
    on_disk = CMS.read(*STEPS["publish"][-1])
    assert (on_disk.summary, on_disk.image) == ("Café opens at nine.", "")


@pytest.mark.parametrize("change", [{"entry": None}, {"uid": "plugin::users-permissions.user"}])
def test_a_null_entry_and_a_user_are_ignored(change):
    with pytest.raises(Ignored):
        CMS.read({}, SAMPLE | change)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "event"),
        (SAMPLE | {"entry": []}, "entry"),
        (sample(documentId=None), "entry.documentId"),
        (sample(publishedAt="soon"), "entry.publishedAt"),
    ],
)
def test_an_unreadable_entry_is_refused_by_its_field(body, field):
    with pytest.raises(Invalid) as refusal:
        CMS.read({}, body)
    assert refusal.value.errors[0].field == field
