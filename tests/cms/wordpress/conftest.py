"""One real WordPress for all the checks here, which scripts/check-wordpress runs."""

import pytest

from pushahead.cms.wordpress_plugin import plugin_zip
from tests.cms.wordpress.hook import SECRET, Hook
from tests.cms.wordpress.servers import running_site
from tests.cms.wordpress.users import User


@pytest.fixture(scope="session")
def site():
    with running_site() as site:
        yield site


@pytest.fixture(scope="session")
def admin(site):
    admin = User(site, "admin")
    admin.install_plugin(plugin_zip())
    return admin


@pytest.fixture(scope="session")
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
