"""Scheduled posts."""

import time

import pytest

from tests.cms.wordpress.steps import SCHEDULE_ANY_TIME, TITLE, age, in_tokyo
from tests.cms.wordpress.users import Reader
from tests.support.product import HOUR


def test_a_scheduled_post_is_pushed_at_its_time_with_the_address_that_it_will_have(admin, hook, site):
    admin.create("future", date=in_tokyo(HOUR), slug="in-an-hour")
    assert hook.titles(after=HOUR - 30) == []
    assert [message["data"]["link"] for message in hook.messages(after=45)] == [f"{site.url}/in-an-hour/"]


@pytest.mark.parametrize("hours", [1, 3])
def test_rescheduling_moves_the_push(admin, hook, hours):
    post = admin.create("future", date=in_tokyo(2 * HOUR))
    hook.wait()
    admin.update(post, date=in_tokyo(hours * HOUR))
    assert hook.titles(after=hours * HOUR - 30) == []
    assert hook.titles(after=45) == [TITLE]
    assert hook.titles(after=3 * HOUR) == [TITLE]


def test_publishing_a_scheduled_post_early_pushes_it_early(admin, hook, site):
    in_editor, in_code = (admin.create("future", title, date=in_tokyo(HOUR)) for title in ("In editor", "In code"))
    hook.wait()
    admin.update(in_editor, status="publish", date=in_tokyo(0))
    site.php(f"wp_publish_post({in_code});")  # This leaves its date in the future.
    assert sorted(hook.titles()) == ["In code", "In editor"]
    assert len(hook.titles(after=2 * HOUR)) == 2


def test_a_post_that_was_once_scheduled_is_news_when_it_is_published_long_after(admin, hook, site):
    post = admin.create("future", date=in_tokyo(HOUR))
    hook.wait()
    admin.update(post, status="draft")
    hook.wait()
    age(site, post, days=7)
    admin.update(post, status="publish")
    assert hook.titles() == [TITLE]


def test_crons_publishing_keeps_the_choice_and_is_no_edit(admin, hook, site):
    site.add_other_plugin(SCHEDULE_ANY_TIME)
    unticked = admin.create("future", "Unticked", date=in_tokyo(2), pushahead_send=False)
    admin.create("future", date=in_tokyo(2), content="Traffic is moving.")
    time.sleep(2.1)
    site.run_cron()
    assert hook.titles() == [TITLE]
    assert admin.rest("GET", f"posts/{unticked}")["status"] == "publish"
    before, after = hook.calls
    assert after == before | {"version": after["version"], "entry": before["entry"] | {"status": "publish"}}


def test_the_first_reader_finds_a_scheduled_post_that_cron_has_missed_but_none_that_is_not_due(admin, hook, site):
    site.add_other_plugin(SCHEDULE_ANY_TIME)
    admin.create("future", date=in_tokyo(-5), slug="overdue")
    admin.create("future", date=in_tokyo(30), slug="embargoed")
    hook.wait()
    reader = Reader(site)
    assert TITLE in reader.page("/overdue/")
    assert reader.request("GET", "/embargoed/").status_code == 404
