"""The recorded calls are from a real Ghost, with webhooks for Post created, Post updated and Post deleted."""

import hmac
import json
from datetime import UTC, datetime, timedelta

import pytest

from pushahead.cms.vendors.entries import Call, Ignored
from pushahead.cms.vendors.ghost import CMS
from pushahead.values.errors import Invalid
from tests.support.cms import put_hook
from tests.support.recorded_calls import RECORDED, calls_of, deliver, pushed_soon, recording
from tests.support.reservations import titled

SECRET = "a-secret-of-thirty-two-letters-x"
REAL = json.loads((RECORDED / "ghost-6.65-signed.json").read_text())
STEPS = recording("ghost-6.65")
RECORDED_UNTIL = datetime(2026, 12, 31, 14, 54, 15, tzinfo=UTC)


def digest(signed):
    return hmac.new(SECRET.encode(), signed, "sha256").hexdigest()


def is_signed(signature, body=REAL["body"], secret=SECRET):
    headers = {"x-ghost-signature": signature} if signature else {}
    return CMS.is_signed(Call("/v1/app/hooks/news", headers, body.encode(), datetime(2040, 1, 1, tzinfo=UTC)), secret)


def entries(story):
    return [CMS.read(*call) for call in calls_of(STEPS, story)]


def sample(previous=None, **fields):
    post = CMS.sample(RECORDED_UNTIL)["post"]["current"] | fields
    return {"post": {"current": post} | ({} if previous is None else {"previous": previous})}


def pushes(product, story, order, **hook):
    put_hook(product, titled("{{ title }}"), cms="ghost", secret=SECRET, **hook)
    steps = recording("ghost-6.65", later_by=product.now().replace(microsecond=0) - RECORDED_UNTIL)
    for headers, body in order(calls_of(steps, story)):
        sent_ms, data = headers["x-ghost-signature"].rpartition("=")[2], json.dumps(body).encode()
        deliver(product, {"X-Ghost-Signature": f"sha256={digest(data + sent_ms.encode())}, t={sent_ms}"}, data)
    return pushed_soon(product)


def test_it_accepts_what_ghost_signed_however_long_ago():
    assert is_signed(REAL["signature"])


def test_it_accepts_an_older_ghosts_signature_of_the_body_alone():
    assert is_signed(f"sha256={digest(REAL['body'].encode())}, t=1666000000000")


def test_it_refuses_any_other_signature():
    signature = REAL["signature"]
    assert not is_signed(signature, secret="another")
    assert not is_signed(signature, REAL["body"] + " ")
    for forged in (None, "sha256=é, t=1", f"{signature}0", signature.partition(",")[0], signature + "9" * 5000):
        assert not is_signed(forged)


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("story", "titles"),
    [
        ("create_draft save_draft publish edit", ["Tea & cake"]),
        ("publish edit edit_tags unpublish", []),
        ("publish unpublish republish", ["Tea & cake"]),
        ("republish delete", []),
        ("schedule_again scheduler_publishes", ["The night market"]),
        ("create_draft save_draft send_as_email create_page create_paid", ["Paid"]),
    ],
)
def test_a_story_gives_the_right_pushes_in_either_order(product, story, titles, order):
    assert pushes(product, story, order) == titles


@pytest.mark.parametrize("order", [list, reversed])
def test_a_tag_added_after_publishing_can_meet_the_condition(product, order):
    only_if = 'entry.primary_tag.slug == "news"'
    assert pushes(product, "publish edit edit_tags", order, only_if=only_if) == ["Tea & cake"]


@pytest.mark.parametrize(
    ("story", "titles"), [("schedule_again", []), ("schedule_again scheduler_publishes", ["The night market"])]
)
def test_a_condition_can_hold_a_scheduled_post_until_it_is_live(product, story, titles):
    assert pushes(product, story, list, only_if='entry.status == "published"') == titles


def test_a_scheduled_post_follows_its_time():
    story = entries("schedule reschedule unschedule schedule_again scheduler_publishes")
    assert [it.is_published and f"{it.published_at:%X}" for it in story] == [
        *("15:53:38", "16:53:39", False),
        *("14:53:48", "14:53:48"),
    ]
    assert sorted({it.version for it in story}) == [it.version for it in story]


def test_saves_within_one_second_keep_their_order():
    _, draft, *changes = entries("same_second")
    assert [it.is_published for it in changes] == [True, False, True]
    assert draft.version < changes[0].version < changes[2].version
    assert changes[0].version < changes[1].version


def test_with_no_headers_only_leaving_the_site_matches_a_publish_of_the_same_second():
    published, unpublished, draft = (
        CMS.read({}, body)
        for body in (sample(), sample({"status": "published"}, status="draft"), sample({}, status="draft"))
    )
    assert draft.version < published.version == unpublished.version


def test_a_deletion_beats_a_save_that_was_sent_after_it():
    (_, saved), deletion = calls_of(STEPS, "republish delete")
    late = {"x-ghost-signature": f"sha256={'0' * 64}, t={(RECORDED_UNTIL + timedelta(hours=1)).timestamp():.0f}000"}
    assert CMS.read(late, saved).version < CMS.read(*deletion).version


def test_a_post_that_is_scheduled_only_as_an_email_is_not_published():
    assert not CMS.read({}, sample(status="scheduled", email_only=True)).is_published


def test_the_summary_has_only_what_a_visitor_can_read():
    story = entries("publish create_paid create_with_free_preview create_with_gated_block")
    assert [it.summary for it in story] == ["Café opens at nine.", "", "Free part.", "For all."]
    assert CMS.read({}, sample(visibility="paid", custom_excerpt="A teaser")).summary == "A teaser"
    assert CMS.read({}, sample(excerpt="One.\n\nTwo.")).summary == "One. Two."


def test_the_sample_has_every_text():
    entry = CMS.read({}, CMS.sample(RECORDED_UNTIL))
    assert (entry.is_published, entry.published_at) == (True, RECORDED_UNTIL)
    assert all((entry.title, entry.summary, entry.url, entry.image))


@pytest.mark.parametrize("body", [{}, {"event": "site.changed"}, {"member": {"current": {"id": "1"}}}, {"tag": {}}])
def test_anything_but_a_post_is_ignored(body):
    with pytest.raises(Ignored):
        CMS.read({}, body)


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"post": []}, "post"),
        ({"post": {}}, "post.previous.id"),
        (sample(status=None), "post.current.status"),
        (sample(updated_at="soon"), "post.current.updated_at"),
        (sample(status="draft", updated_at="0001-01-01T00:00:00Z"), "post.current.updated_at"),
    ],
)
def test_an_unreadable_post_is_refused_by_its_field(body, field):
    with pytest.raises(Invalid) as refusal:
        CMS.read({}, body)
    assert refusal.value.errors[0].field == field
