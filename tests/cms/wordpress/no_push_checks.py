"""What gets no push."""

import pytest

from tests.cms.wordpress.hook import SECRET
from tests.cms.wordpress.steps import SCHEDULE_ANY_TIME, TITLE, age, in_tokyo, published_before_connecting
from tests.support.product import DAY, HOUR


def test_drafts_autosaves_pages_and_hidden_posts_are_never_mentioned(admin, hook):
    draft = admin.create("draft")
    admin.rest("POST", f"posts/{draft}/autosaves", title="Half a thought")
    admin.update(draft, status="pending")
    admin.rest("DELETE", f"posts/{draft}?force=true")
    admin.create("private")
    protected = admin.create(password="members", content="Only for members")
    admin.rest("POST", "pages", status="publish", title="About us")
    assert hook.titles() == [] and hook.calls == []
    assert "gets no push" in admin.box(protected)[1]


def test_a_page_is_pushed_if_its_box_is_ticked(admin, hook):
    admin.rest("POST", "pages", status="publish", title="Election results", pushahead_send=True)
    assert hook.titles() == ["Election results"]


def test_an_autosave_of_a_published_post_changes_nothing(admin, hook):
    post = admin.create()
    admin.rest("POST", f"posts/{post}/autosaves", title="Half a thought")
    assert hook.titles() == [TITLE] and len(hook.calls) == 1


def test_editing_an_article_from_before_the_connection_pushes_nothing(admin, hook):
    post = published_before_connecting(admin, hook)
    assert "pushahead_send" not in admin.classic_form(post)
    admin.update(post, title="Bridge is open", date=in_tokyo(0))
    admin.update(post, status="draft")
    admin.update(post, status="publish")
    assert hook.titles() == [] and admin.box(post) == (False, "")


def test_a_backdated_article_stays_old(admin, hook):
    post = admin.create(date=in_tokyo(-30 * DAY))
    admin.update(post, date=in_tokyo(0))
    admin.update(post, status="draft")
    admin.update(post, status="publish")
    assert hook.titles() == []
    assert "over a day" in admin.box(post)[1]


def test_backdating_a_post_at_any_stage_stops_its_push(admin, hook):
    last_month = in_tokyo(-30 * DAY)
    for status in ("draft", "private", "publish"):
        at_once, beforehand = admin.create(status), admin.create(status)
        admin.update(at_once, status="publish", date=last_month)
        admin.update(beforehand, date=last_month)
        admin.update(beforehand, status="publish")
    assert hook.titles() == []


def test_an_old_article_that_is_hidden_and_shown_again_pushes_nothing(admin, hook, site):
    for status in ("publish", "private"):  # The second was hidden before the connection too.
        post = published_before_connecting(admin, hook, status=status)
        age(site, post, days=90)
        admin.update(post, status="private")
        admin.update(post, status="publish", pushahead_send=True)
    assert hook.titles() == [] and "over a day" in admin.box(post)[1]


@pytest.mark.parametrize("first_edit", [{"content": "A typo mended"}, {"status": "draft"}])
def test_an_old_article_that_went_public_while_the_plugin_was_off_pushes_nothing(admin, hook, site, first_edit):
    post = admin.create("future", date=in_tokyo(HOUR))
    admin.update(post, status="draft")
    hook.wait()
    admin.rest("POST", "plugins/pushahead/pushahead", status="inactive")
    admin.update(post, status="publish", date=in_tokyo(0))
    admin.rest("POST", "plugins/pushahead/pushahead", status="active")
    age(site, post, days=90)
    admin.update(post, **first_edit)
    admin.update(post, status="publish")
    assert hook.titles() == []


def test_a_post_scheduled_before_the_connection_is_pushed_when_it_is_published(admin, hook, site):
    site.add_other_plugin(SCHEDULE_ANY_TIME)
    published_before_connecting(admin, hook, status="future", date=in_tokyo(-1))
    site.run_cron()
    assert hook.titles() == [TITLE]


def test_an_import_pushes_nothing_even_when_it_is_edited(admin, hook, site):
    fields = "['post_title' => 'Imported', 'post_status' => 'publish', 'meta_input' => ['_pushahead_send' => '1']]"
    post = site.php(f"define('WP_IMPORTING', true); return wp_insert_post({fields});")
    admin.update(post, title="Imported and tidied")
    assert hook.titles() == []


COPYING = {
    "another address": "define('WP_HOME', 'http://127.0.0.1');",
    "the same address": "define('WP_ENVIRONMENT_TYPE', 'staging');",
}


@pytest.mark.parametrize("copied_to", COPYING)
def test_a_copy_of_the_site_pushes_nothing_until_it_is_given_the_secret(admin, hook, site, copied_to):
    site.add_other_plugin(COPYING[copied_to])
    post = admin.create()
    assert "sends no pushes" in admin.box(post)[1] and "sends no pushes" in admin.press_test()
    assert "Not saved." in admin.save_settings()
    site.run_cron()
    assert hook.calls == []
    admin.save_settings(secret=SECRET)
    assert hook.titles() == [TITLE]


def test_a_copy_is_known_by_the_address_in_its_database(admin, hook, site):
    site.sql("UPDATE wp_options SET option_value = 'http://127.0.0.1' WHERE option_name = 'home'")
    answer = admin.press_test()
    site.sql(f"UPDATE wp_options SET option_value = '{site.url}' WHERE option_name = 'home'")
    assert "sends no pushes" in answer


def test_a_site_whose_address_follows_the_language_is_no_copy(admin, hook, site):
    site.add_other_plugin("""add_filter('option_home', fn ($home) => is_admin() ? $home : "$home/fr", 99);""")
    site.php("wp_insert_post(['post_title' => 'Le pont', 'post_status' => 'publish']);")
    admin.create()
    assert sorted(hook.titles()) == [TITLE, "Le pont"]
