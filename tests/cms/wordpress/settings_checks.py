"""The settings page, and uninstalling."""

import re

from pushahead.cms.wordpress_plugin import plugin_zip
from tests.cms.wordpress.hook import SECRET
from tests.cms.wordpress.servers import free_port
from tests.cms.wordpress.steps import (
    TITLE,
    in_tokyo,
)
from tests.cms.wordpress.users import SETTINGS
from tests.support.product import DAY, HOUR, until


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
