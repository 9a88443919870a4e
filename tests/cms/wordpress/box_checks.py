"""The "Send a push" box."""

import xmlrpc.client

import pytest
from playwright.sync_api import expect

from tests.cms.wordpress.servers import PASSWORD
from tests.cms.wordpress.steps import TITLE, in_tokyo
from tests.cms.wordpress.users import Reader
from tests.support.product import HOUR
from tests.web.console.conftest import PATIENCE_MS, browser  # noqa: F401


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
