import re

import pytest
from playwright.sync_api import expect
from werkzeug import Response

from pushahead.local.cloud import Served
from pushahead.local.faults import Fault
from tests.support.faults import deciding
from tests.web.console.browsing import PHONE, ZONE, check_looks, open_page, press
from tests.web.console.conftest import PATIENCE_MS
from tests.web.console.team.steps import ADMIN, EDITOR, another_instance, put_member, start_with

pytestmark = pytest.mark.slow


@pytest.fixture
def new_page(browser):
    """A browser of its own each time. Refusals are the subject here, so only a script's error fails the test."""
    contexts, errors = [], []

    def new_page(url, cookies=(), **options):
        contexts.append(context := browser.new_context(base_url=url, timezone_id=ZONE, **options))
        context.set_default_timeout(PATIENCE_MS)
        context.add_cookies(list(cookies))
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert errors == []


def go_to_provider(page, path="/console"):
    page.goto(path)
    page.get_by_role("link", name="Sign in with").click()
    page.wait_for_url("**/oauth2/authorize*")


def authorize(page, subject):
    page.locator("input[name=sub]").fill(subject)
    press(page, "Authorize")
    return page


def signed_in(page, subject, path="/console"):
    go_to_provider(page, path)
    return authorize(page, subject)


def status_of(page, path="/console/schedules"):
    return page.goto(path).status


def test_an_admin_lets_a_member_in_and_the_history_names_them(team, provider, new_page):
    admin = signed_in(new_page(team.url, viewport=PHONE), provider.account("a", ADMIN), "/console/members")
    admin.get_by_label("Email address").fill("Editor@example.com")
    admin.get_by_role("radio", name=re.compile("^Editor")).check()
    press(admin, "Add member")
    expect(admin.locator("li", has_text=EDITOR)).to_contain_text("Has not signed in")

    id = team.book(in_seconds=3_600)
    editor = signed_in(new_page(team.url), provider.account("e", EDITOR), f"/console/reservations/{id}")
    press(editor, "Pause")
    expect(editor.locator("#history")).to_contain_text(f"Paused by {EDITOR}")
    admin.reload()
    expect(admin.locator("li", has_text=EDITOR)).to_contain_text("Last signed in")
    check_looks(admin)


def test_an_unverified_address_and_a_stranger_stay_out(team, provider, new_page):
    page = new_page(team.url, viewport=PHONE)
    for subject, words in (
        (provider.account("unverified", ADMIN, verified=False), "has not verified"),
        (provider.account("stranger", "stranger@example.com"), "stranger@example.com is not a member"),
    ):
        expect(signed_in(page, subject).get_by_role("alert")).to_contain_text(words)
        check_looks(page)
        assert status_of(page) == 401


def test_a_wrong_state_and_a_replayed_code_are_refused(team, provider, new_page):
    page, subject = new_page(team.url), provider.account("a", ADMIN)
    go_to_provider(page)
    back, before = provider.authorize(page.url, subject), page.context.cookies()
    assert status_of(page, back.replace("state=", "state=x")) == 400
    assert status_of(page) == 401
    assert status_of(page, back) == 200

    replaying = new_page(team.url, before)  # It has even the cookie that the attempt was begun with.
    assert status_of(replaying, back) == 400
    expect(replaying.get_by_role("alert")).to_contain_text("has been used already")
    assert status_of(replaying) == 401


def test_a_copied_cookie_follows_a_new_role_a_removal_and_a_sign_out(team, provider, new_page, sign_in):
    put_member(team, role="support")
    member, admin = signed_in(new_page(team.url), provider.account("e", EDITOR)), sign_in(team)
    copy = new_page(team.url, member.context.cookies())
    assert status_of(copy, "/console/people") == 200
    open_page(admin, "Settings", "Members")
    admin.get_by_label(f"Role of {EDITOR}").select_option("viewer")
    press(admin, "Save")
    assert status_of(copy, "/console/people") == 403
    admin.get_by_label(f"Remove {EDITOR}").click()
    press(admin, "Remove member")
    assert status_of(copy) == 401

    for page in (admin, signed_in(member, provider.account("a", ADMIN))):
        copy = new_page(team.url, page.context.cookies())
        assert status_of(copy) == 200
        page.get_by_role("img", name="Account").click()
        press(page, "Sign out")
        assert status_of(copy) == 401


@pytest.mark.stand_in
def test_a_form_that_met_an_outage_is_sent_again_by_reloading(product, new_page, impatient):
    page = new_page(product.url, java_script_enabled=False)
    page.goto("/console/members")
    page.get_by_label("API key").fill("local")
    press(page, "Sign in")
    page.get_by_label("Email address").fill(EDITOR)
    with deciding(product, lambda rpc, request: Fault.BEFORE):
        press(page, "Add member")
    expect(page.get_by_role("alert")).to_contain_text("nothing was changed")
    page.reload()
    assert [it["email"] for it in product.items("/v1/members")] == [EDITOR]


def test_under_a_prefix_nothing_is_asked_for_outside_it(provider, start_product, new_page):
    team, outside = start_with(provider, start_product, prefix="/push"), []
    app = team.local.app.wsgi_app

    def proxy(environ, start_response):
        if not environ["PATH_INFO"].startswith("/push/"):
            outside.append(environ["PATH_INFO"])
            return Response(status=404)(environ, start_response)
        inner = {"PATH_INFO": environ["PATH_INFO"].removeprefix("/push"), "HTTP_X_FORWARDED_PREFIX": "/push"}
        return app(environ | inner, start_response)

    team.local.app.wsgi_app = proxy
    page = signed_in(new_page(team.url), provider.account("a", ADMIN), "/push/console/book")
    expect(page.locator("footer")).to_contain_text("Tokyo")
    with page.expect_response(lambda it: "/push/console/frame?" in it.url) as update:
        page.locator("#title").fill("Spring sale")
    with page.expect_response(lambda it: it.request.method == "POST") as check:
        page.get_by_role("button", name="Check", exact=True).click()
    assert (check.value.request.resource_type, check.value.url) == ("fetch", f"{team.url}/push/console/book")
    assert update.value.ok
    assert {it["path"] for it in page.context.cookies() if "pushahead" in it["name"]} == {"/push/console"}
    page.get_by_role("img", name="Account").click()
    press(page, "Sign out")
    assert (page.url, outside) == (f"{team.url}/push/console/sign-in", [])


def test_a_browser_that_drops_secure_cookies_on_localhost_signs_in_through_a_proxy(product, new_page):
    deployed = another_instance(product)

    def proxy_and_safari(environ, start_response):
        def without_secure_cookies(status, headers):
            return start_response(status, [it for it in headers if "; Secure" not in it[1]])

        return deployed(environ | {"HTTP_HOST": "api.example.com"}, without_secure_cookies)

    served = Served(proxy_and_safari)
    try:
        page = new_page(served.url)
        page.goto("/console")
        page.get_by_label("API key").fill("local")
        press(page, "Sign in")
        assert status_of(page) == 200
    finally:
        served.stop()
