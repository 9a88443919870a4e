"""The plugin in a real WordPress, against the local cloud. scripts/check-wordpress runs these."""

import re
import time
import xmlrpc.client
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from pushahead.cms.wordpress_plugin import plugin_zip
from tests.cms.wordpress.hook import SECRET, Hook
from tests.cms.wordpress.servers import PASSWORD, free_port, running_site
from tests.cms.wordpress.users import SETTINGS, Reader, User
from tests.support.product import DAY, HOUR, until
from tests.web.console.conftest import PATIENCE_MS, browser  # noqa: F401

TITLE = "Bridge reopens"
# WordPress publishes at once what is due within a minute, and a test can't wait that long.
SCHEDULE_ANY_TIME = (
    "add_filter('wp_insert_post_data', fn ($post, $given) => ['post_status' => $given['post_status']] + $post, 10, 2);"
)


@pytest.fixture(scope="module")
def site():
    with running_site() as site:
        yield site


@pytest.fixture(scope="module")
def admin(site):
    admin = User(site, "admin")
    admin.install_plugin(plugin_zip())
    return admin


@pytest.fixture(scope="module")
def author(site):
    return User(site, "author")


@pytest.fixture(autouse=True)
def hook(product_without_ramp, site, admin):
    hook = Hook(product_without_ramp.without_chores(), site)
    assert "Saved." in admin.save_settings(url=hook.url, secret=SECRET)
    yield hook
    hook.answering.set()
    complaints = site.plugin_complaints()
    site.reset()
    site.sql("DELETE FROM wp_posts; DELETE FROM wp_pushahead_posts")
    site.sql("DELETE FROM wp_options WHERE option_name = 'pushahead_error'")
    assert complaints == []


@pytest.fixture(params=["php-fpm", "mod_php"])
def either_server(request, site):
    if request.param == "mod_php":
        site.use_mod_php()


def in_tokyo(seconds):
    """As the editors write a time: on the site's clocks, with no offset."""
    return f"{datetime.now(ZoneInfo('Asia/Tokyo')) + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S}"


def seconds_taken(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def published_before_connecting(admin, hook, **fields):
    assert "Disconnected." in admin.save_settings(url="")
    post = admin.create(**fields)
    admin.save_settings(url=hook.url, secret=SECRET)
    return post


def age(site, post, days):
    """As if all that has happened to the post had been that many days ago."""
    site.sql(f"""
        UPDATE wp_posts SET post_date = post_date - INTERVAL {days} DAY WHERE ID = {post};
        UPDATE wp_posts SET post_date_gmt = post_date - INTERVAL 9 HOUR WHERE ID = {post} AND post_date_gmt > 0;
        UPDATE wp_pushahead_posts SET live_since = live_since - {days * DAY} WHERE post_id = {post} AND live_since
    """)


def quick_edit_with_date(admin, post, **fields):
    """The form always sends the date that it shows, and from then on a draft keeps that date."""
    date = re.split("[-T:]", admin.rest("GET", f"posts/{post}")["date"])
    parts = dict(zip(("aa", "mm", "jj", "hh", "mn", "ss"), date, strict=True))
    admin.quick_edit(post, edit_date="true", **parts, **fields)


# Publishing


def test_publishing_pushes_once_after_the_delay(admin, hook, site, either_server):
    post = admin.create(content="<p>Traffic is moving.</p>")
    assert hook.titles(after=30) == []
    is_ticked, status = admin.box(post)
    saved_at = re.fullmatch(r"As of the save at (.+): The push is booked\.", status)[1]
    assert is_ticked and in_tokyo(-30) < saved_at.replace(" ", "T") <= in_tokyo(0)
    [message] = hook.messages()
    assert message["notification"] == {"title": TITLE, "body": "Traffic is moving."}
    assert message["data"]["link"] == admin.rest("GET", f"posts/{post}")["link"]


@pytest.mark.parametrize("role", ["admin", "author"])  # WordPress escapes what an author writes.
def test_text_arrives_as_the_reader_sees_it(request, hook, role):
    title = 'Tea & {{ cake }} <3 "x" 🍰'
    content = """<!-- wp:paragraph --><p>Sco<b>nes</b>&nbsp;&amp;amp; jam</p><!-- /wp:paragraph -->[gallery]
        <!-- wp:paragraph --><p>1 &lt; 2<br>お茶</p><!-- /wp:paragraph -->
        <!-- wp:more --><!--more--><!-- /wp:more --><!-- wp:paragraph --><p>For subscribers</p><!-- /wp:paragraph -->"""
    request.getfixturevalue(role).create(title=title, content=content)
    assert hook.messages()[0]["notification"] == {"title": title, "body": "Scones &amp; jam 1 < 2 お茶"}


def test_a_summary_has_the_posts_words_but_no_embeds_or_shortcodes(admin, hook):
    def as_list(*items):
        blocks = "".join(f"<!-- wp:list-item --><li>{item}</li><!-- /wp:list-item -->" for item in items)
        return f"<!-- wp:list --><ul>{blocks}</ul><!-- /wp:list -->"

    prose = "[Updated] It is open [sic] [1], says https://example.com/a"
    summaries = {
        as_list("One" + as_list("Two"), "Three"): "One Two Three",
        "https://example.com/film?v=1\r\n\r\nOpen.<p>https://example.com/song</p>": "Open.",
        '[vc_row][box][form-7 id="1"]Open.[vc_separator][/box][/vc_row]': "Open.",
        prose: prose,
    }
    for content in summaries:
        admin.create(content=content)
    assert sorted(message["notification"]["body"] for message in hook.messages()) == sorted(summaries.values())


def test_the_entry_has_what_is_saved_after_the_post_itself(admin, hook, site):
    hook.define(only_if="entry.categories contains '速報'")
    category, tag = admin.rest("POST", "categories", name="速報"), admin.rest("POST", "tags", name="Roads")
    image = site.php("return wp_insert_attachment(['post_mime_type' => 'image/png'], 'bridge.png');")
    admin.create(title="Not breaking")
    terms = {"categories": [category["id"]], "tags": [tag["id"]]}
    admin.create(slug="bridge", excerpt="In <i>short</i>", sticky=True, featured_media=image, **terms)
    assert hook.titles() == [TITLE]
    assert hook.calls[-1]["entry"] == {
        "title": TITLE,
        "summary": "In short",
        "url": f"{site.url}/bridge/",
        "image": f"{site.url}/wp-content/uploads/bridge.png",
        "type": "post",
        "slug": "bridge",
        "status": "publish",
        "categories": ["速報"],
        "tags": ["roads"],
        "author": "News & Views",
        "sticky": True,
    }


def test_an_edit_mends_a_waiting_push_and_never_sends_another(admin, hook):
    post = admin.create(title="Bridge reopnes")
    hook.wait()
    admin.update(post, title=TITLE)
    assert hook.titles() == [TITLE]
    admin.update(post, title="Bridge is open", date=in_tokyo(0))
    admin.update(post, status="draft")
    admin.update(post, status="publish")
    assert hook.titles(after=HOUR) == [TITLE]
    assert "only once" in admin.box(post)[1]


TAKING_BACK = {
    "unpublish": lambda admin, post: admin.update(post, status="draft"),
    "make private": lambda admin, post: admin.update(post, status="private"),
    "add a password": lambda admin, post: admin.update(post, password="members"),
    "untick": lambda admin, post: admin.update(post, pushahead_send=False),
    "trash": lambda admin, post: admin.rest("DELETE", f"posts/{post}"),
    "delete": lambda admin, post: admin.rest("DELETE", f"posts/{post}?force=true"),
}


@pytest.mark.parametrize("way", TAKING_BACK)
def test_taking_a_post_back_cancels_its_push(admin, hook, way):
    published, scheduled = admin.create(), admin.create("future", date=in_tokyo(HOUR))
    admin.create(title="Left alone")
    hook.wait()
    for post in (published, scheduled):
        TAKING_BACK[way](admin, post)
    assert hook.titles(after=2 * HOUR) == ["Left alone"]
    assert [call["entry"] for call in hook.calls[3:]] == [{}, {}]


def test_a_post_that_was_taken_back_is_pushed_when_it_returns(admin, hook, site):
    post = admin.create(title="Too soon")
    hook.wait()
    admin.rest("DELETE", f"posts/{post}")
    assert hook.titles() == []
    age(site, post, days=7)
    admin.update(post, status="draft")
    admin.update(post, status="publish", title=TITLE)
    assert hook.titles() == [TITLE]


@pytest.mark.parametrize("hidden", [{"status": "private"}, {"password": "review"}])
def test_a_post_that_was_hidden_for_days_is_news_when_it_goes_public(admin, hook, site, hidden):
    post, ticked_later = admin.create(**hidden), admin.create(title="Ticked later", pushahead_send=False, **hidden)
    for each in (post, ticked_later):
        age(site, each, days=2)
        admin.update(each, content="Reviewed")
        admin.update(each, status="publish", password="")
    admin.update(ticked_later, pushahead_send=True)
    assert sorted(hook.titles()) == [TITLE, "Ticked later"]


def test_a_draft_is_news_though_a_quick_edit_has_given_it_an_old_date(admin, hook, site):
    edited, published = admin.create("draft", "Edited"), admin.create("draft", "Published")
    quick_edit_with_date(admin, edited, _status="draft")
    for post in (edited, published):
        age(site, post, days=2)
    admin.update(edited, status="publish")
    quick_edit_with_date(admin, published, _status="publish")
    assert sorted(hook.titles()) == ["Edited", "Published"]


def test_a_draft_whose_wrong_date_was_mended_is_news(admin, hook):
    post = admin.create("draft", date=in_tokyo(-365 * DAY))
    admin.update(post, status="publish", date=in_tokyo(0))
    assert hook.titles() == [TITLE]


# Scheduling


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


# What gets no push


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


# The box


def test_the_classic_editors_box_starts_ticked_and_can_be_unticked(admin, hook):
    hook.define(delay_seconds=0)
    admin.submit_classic(admin.classic_form(), post_title=TITLE, publish="Publish")
    unticked = admin.submit_classic(admin.classic_form(), post_title="Quiet", publish="Publish", pushahead_send=None)
    assert hook.titles() == [TITLE] and {call["entry"]["title"] for call in hook.calls} == {TITLE}
    assert "pushahead_send" not in admin.classic_form(unticked)


def test_ticking_the_box_after_publishing_sends_the_push(admin, hook):
    post = admin.create(pushahead_send=False)
    admin.submit_classic(admin.classic_form(post), pushahead_send="1")
    assert hook.titles() == [TITLE]
    assert "The push is booked." in admin.page(f"post.php?post={post}&action=edit&classic")


def publish_by_xml_rpc(admin, post):
    request = xmlrpc.client.dumps((1, "admin", PASSWORD, post, {"post_status": "publish"}), "wp.editPost")
    admin.page("/xmlrpc.php", "POST", data=request)


WITHOUT_THE_BOX = {
    "quick edit": lambda admin, post: admin.quick_edit(post, _status="publish"),
    "bulk edit": lambda admin, post: admin.bulk_edit([post], _status="publish"),
    "rest": lambda admin, post: admin.update(post, status="publish"),
    "xml-rpc": publish_by_xml_rpc,
}


@pytest.mark.parametrize("way", WITHOUT_THE_BOX)
def test_a_save_without_the_box_keeps_the_choice(admin, hook, way):
    for post in (admin.create("draft"), admin.create("draft", "Unticked", pushahead_send=False)):
        WITHOUT_THE_BOX[way](admin, post)
        assert admin.rest("GET", f"posts/{post}")["status"] == "publish"
    assert hook.titles() == [TITLE]


def test_a_save_that_another_plugin_crashes_still_follows_the_box(admin, hook, site):
    ticked, unticked = admin.create("draft"), admin.create("draft", "Unticked")
    site.add_other_plugin("add_action('publish_post', function () { exit('{}'); });")
    admin.update(ticked, status="publish")
    admin.update(unticked, status="publish", pushahead_send=False)
    assert hook.titles() == [TITLE]


@pytest.mark.parametrize("priority", [1, 99])
def test_a_save_that_another_plugin_refuses_can_stop_a_push_but_not_start_one(admin, hook, site, priority):
    ticked, unticked = (admin.create("future", date=in_tokyo(HOUR)) for _ in range(2))
    admin.update(unticked, pushahead_send=False)
    hook.wait()
    site.add_other_plugin(f"add_filter('rest_pre_insert_post', fn () => new WP_Error('checklist'), {priority});")
    for post in (ticked, unticked):
        with pytest.raises(AssertionError, match="checklist"):
            admin.update(post, pushahead_send=post == unticked)
        assert admin.box(post)[0] is False
    assert hook.titles(after=2 * HOUR) == []


def test_the_box_drops_a_failure_once_it_is_undone(admin, hook):
    post = admin.create("future", date=in_tokyo(HOUR))
    for title, expected in [(TITLE, "is booked"), ("Long " * 1000, "could not book"), (TITLE, "is booked")]:
        admin.update(post, title=title)
        hook.wait()
        assert expected in admin.box(post)[1]


def test_readers_see_nothing_of_the_box(admin, site):
    assert "pushahead" not in Reader(site).page(f"/wp-json/wp/v2/posts/{admin.create()}")


def test_the_block_editor_saves_the_box_with_the_post(browser, admin, hook, site):  # noqa: F811
    def publish(title, *, is_ticked):
        page.goto(f"{site.url}/wp-admin/post-new.php")
        page.get_by_role("textbox", name="Add title").fill(title)
        expect(page.get_by_label("Send a push")).to_be_checked()
        page.get_by_label("Send a push").set_checked(is_ticked)
        page.get_by_role("button", name="Publish", exact=True).click()
        panel = page.get_by_role("region", name="Editor publish")
        expect(panel.get_by_label("Send a push")).to_be_checked(checked=is_ticked)
        with page.expect_response(lambda reply: "meta-box-loader" in reply.url):
            panel.get_by_role("button", name="Publish", exact=True).click()
        page.get_by_role("button", name="Close panel").click()
        page.wait_for_function("!wp.data.select('core/edit-post').isSavingMetaBoxes()")
        expect(page.get_by_label("Send a push")).to_be_checked(checked=is_ticked)

    hook.define(delay_seconds=0)
    # A meta box makes the editor save twice, and here the second save is slow.
    site.add_other_plugin("add_action('add_meta_boxes', fn () => add_meta_box('seo', 'SEO', '__return_null'));")
    site.add_other_plugin("isset($_GET['meta-box-loader']) && sleep(1);")
    site.php("update_user_meta(1, 'wp_persisted_preferences', ['core/edit-post' => ['welcomeGuide' => false]]);")
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.route(lambda url: not url.startswith(site.url), lambda route: route.abort())
        context.add_cookies([{"name": it.name, "value": it.value, "url": site.url} for it in admin.session.cookies])
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        publish("Quiet", is_ticked=False)
        assert hook.titles(after=0) == [] and hook.calls == []
        publish(TITLE, is_ticked=True)
        expect(page.get_by_text("The push is booked.")).to_be_visible()
    assert hook.titles() == [TITLE] and errors == []


# Trouble


def test_a_short_outage_loses_nothing_even_without_cron(admin, hook, either_server):
    deleted = admin.create(title="Deleted")
    hook.wait()
    hook.is_down = True
    admin.create()
    admin.rest("DELETE", f"posts/{deleted}?force=true")
    until(lambda: len(hook.calls) >= 4)
    page = admin.settings_page()
    assert TITLE in page and f"Deleted post {deleted}" in page and "Pushahead is unavailable (503)." in page
    hook.is_down = False
    assert hook.titles() == [TITLE]
    assert "Nothing is waiting." in admin.settings_page()


def test_after_a_long_outage_cron_tries_again_and_ever_less_often(admin, hook, site):
    def run_cron_after(tries):
        site.sql(f"UPDATE wp_pushahead_posts SET tries = {tries}, due_at = UNIX_TIMESTAMP() + 60")
        until(lambda: not site.sql("SELECT 1 FROM information_schema.processlist WHERE id != CONNECTION_ID()"))
        site.sql("UPDATE wp_pushahead_posts SET due_at = UNIX_TIMESTAMP()")
        site.php("wp_schedule_single_event(time() - 1, 'pushahead_retry', [microtime()]);")
        site.run_cron()
        return int(*site.sql("SELECT due_at - UNIX_TIMESTAMP() FROM wp_pushahead_posts"))

    assert site.php("return wp_get_scheduled_event('pushahead_retry')->interval;") == 60
    hook.is_down = True
    admin.create()
    until(lambda: hook.calls)
    assert 120 < run_cron_after(tries=7) <= 128
    assert 290 < run_cron_after(tries=2000) <= 300
    hook.is_down = False
    run_cron_after(tries=2001)
    assert hook.titles() == [TITLE]


def test_saves_stay_quick_while_pushahead_hangs(admin, hook, either_server):
    hook.answering.clear()
    taken_back = admin.create(title="Taken back")
    until(lambda: hook.calls)
    # More saves than PHP-FPM has workers.
    times = [seconds_taken(lambda: admin.create(title="Saved")) for _ in range(6)]
    admin.update(taken_back, status="draft")
    assert max(times) < 3 and min(times) < 0.9 and len(hook.calls) == 1
    hook.answering.set()
    assert hook.titles() == ["Saved"] * 6


def test_a_cancel_does_not_wait_for_a_bulk_edit(admin, hook, site):
    old = [admin.create(date=in_tokyo(-30 * DAY)) for _ in range(2)]
    scheduled = [admin.create("future", date=in_tokyo(HOUR)) for _ in range(3)]
    taken_back = admin.create()
    hook.wait()
    hook.calls.clear()
    hook.answering.clear()
    admin.bulk_edit(scheduled, _status="-1", comment_status="closed")
    until(lambda: hook.calls)
    admin.update(taken_back, status="draft")
    admin.bulk_edit(old, _status="-1", comment_status="closed")
    hook.answering.set()
    assert hook.titles() == []
    assert len(hook.calls) == 6 and hook.calls[1]["id"] == taken_back


def test_a_call_that_times_out_is_repeated_and_pushes_once(admin, hook, site):
    site.add_other_plugin("add_filter('http_request_args', fn ($request) => ['timeout' => 1] + $request);")
    hook.answering.clear()
    admin.create()
    until(lambda: len(hook.calls) == 2)
    hook.answering.set()
    assert hook.titles() == [TITLE] and hook.calls[0] == hook.calls[1]
    assert "timed out" in admin.settings_page()


def test_saves_at_the_same_moment_lose_nothing(admin, hook):
    edited = admin.create(title="Edit")
    with ThreadPoolExecutor(4) as editors:
        saves = [editors.submit(admin.create, title=f"Post {n}") for n in range(6)]
        saves += [editors.submit(admin.update, edited, title=f"Edit {n}") for n in range(6)]
    assert all(save.result() for save in saves)
    last = admin.rest("GET", f"posts/{edited}")["title"]["rendered"]
    assert sorted(hook.titles()) == [last, *(f"Post {n}" for n in range(6))]


def test_a_cancel_still_wins_after_the_database_is_restored(admin, hook, site):
    post = admin.create()
    hook.wait()
    [backup] = site.sql("SELECT version FROM wp_pushahead_posts")
    for title in ("Second", "Third"):
        admin.update(post, title=title)
    hook.wait()
    site.sql(f"UPDATE wp_pushahead_posts SET version = {backup}")
    admin.update(post, status="draft")
    assert hook.titles() == []


def test_a_save_works_though_the_plugin_fails(admin, hook, site):
    site.sql("DROP TABLE wp_pushahead_posts")
    post = admin.create()
    assert admin.rest("GET", f"posts/{post}")["status"] == "publish"
    assert "The database failed" in admin.box(post)[1] and "Press Save to repair it." in admin.settings_page()
    admin.save_settings()
    admin.update(post, title="Repaired")
    assert hook.titles() == ["Repaired"]


def test_a_post_that_cannot_be_read_does_not_hold_up_the_others(admin, hook, site):
    throw = "function ($url, $post) { return $post->post_title === 'Bad' ? intdiv(1, 0) : $url; }"
    site.add_other_plugin(f"add_action('shutdown', fn () => add_filter('post_link', {throw}, 10, 2));")
    bad = admin.create(title="Bad")
    admin.create()
    until(lambda: hook.calls)
    assert "Division by zero" in admin.settings_page()
    admin.update(bad, title="Mended")
    assert sorted(hook.titles()) == [TITLE, "Mended"]


# Settings


def test_pasted_settings_are_trimmed_and_the_secret_is_kept_but_never_shown(admin, hook):
    admin.save_settings(url=f" {hook.url}\n", secret=f"\u200b{SECRET}\u00a0 ")
    assert "The connection works." in admin.press_test()
    admin.save_settings(secret="")
    assert "Not saved. Paste the hook's whole URL" in admin.save_settings(url="news")
    assert "The connection works." in admin.press_test()
    assert "long enough" not in admin.page(SETTINGS)
    assert hook.titles() == []


def test_testing_the_connection_names_what_is_wrong(admin, hook, site):
    for url, secret, expected in [
        (hook.url, "wrong", "Check that the secret"),
        (f"{hook.url}-typo", SECRET, "no hook at this URL"),
        (f"{site.url}/index.php", SECRET, "did not come from a Pushahead hook"),
        (f"http://127.0.0.1:{free_port()}/v1/app/hooks/news", SECRET, "could not be reached"),
    ]:
        admin.save_settings(url=url, secret=secret)
        assert expected in admin.press_test()


def test_changing_the_hook_warns_of_the_posts_that_may_be_pushed_twice(admin, hook):
    admin.create(date=in_tokyo(-30 * DAY))
    hook.wait()
    assert "twice" not in admin.save_settings(url=f"{hook.url}-2") + admin.save_settings(url=hook.url)
    admin.create("future", date=in_tokyo(HOUR))
    admin.create()
    hook.wait()
    assert "twice" not in admin.save_settings(secret=SECRET)
    assert re.search(r"pushed twice.*: 2\. Cancel", admin.save_settings(url=f"{hook.url}-2"))
    admin.save_settings(url="")
    assert "pushed twice" in admin.save_settings(url=f"{hook.url}-3", secret=SECRET)


def test_mending_the_secret_sends_what_was_waiting(admin, hook):
    admin.save_settings(secret="wrong")
    admin.create()
    until(lambda: "Check that the secret" in admin.settings_page())
    admin.save_settings(secret=SECRET)
    assert hook.titles() == [TITLE]


def test_a_push_that_pushahead_cannot_book_is_shown(admin, hook):
    post = admin.create(title="Long " * 1000)
    assert hook.titles() == []
    assert "could not book the push" in admin.box(post)[1] and "could not book the push" in admin.settings_page()


def test_only_an_admin_on_the_settings_page_can_change_them(admin, author, site):
    assert author.request("GET", SETTINGS).status_code == 403
    site.add_other_plugin("add_action('wp_ajax_nonce', fn () => exit(wp_create_nonce('pushahead_save')));")
    for user, nonce in ((author, author.page("admin-ajax.php?action=nonce")), (admin, "stale")):
        form = {"url": "", "_wpnonce": nonce}
        assert user.request("POST", "admin-post.php?action=pushahead_save", data=form).status_code == 403
    assert "The connection works." in admin.press_test()


def test_uninstalling_leaves_nothing_behind(admin, hook, site):
    def traces():
        options = "SELECT option_name FROM wp_options WHERE CONCAT(option_name, option_value) LIKE '%pushahead\\_%'"
        meta = "SELECT DISTINCT meta_key FROM wp_postmeta WHERE meta_key LIKE '%pushahead%'"
        return site.sql(f"{options}; {meta}; SHOW TABLES LIKE '%pushahead%'")

    admin.create(title="Long " * 1000)
    hook.wait()
    assert len(traces()) == 5
    admin.remove_plugin()
    left = traces()
    admin.install_plugin(plugin_zip())
    admin.save_settings(url=hook.url, secret=SECRET)
    assert left == []
