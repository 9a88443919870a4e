import json
import time
from base64 import urlsafe_b64decode
from types import SimpleNamespace

import pytest
from pydantic import SecretStr
from werkzeug.test import Client

from pushahead.web.api.app import api_app
from tests.support.cms import put_hook
from tests.support.product import DAY, HOUR, MESSAGE
from tests.support.triggers import put_trigger
from tests.web.console.measuring import put_segment
from tests.web.console.team.steps import another_instance, status_with
from tests.web.console.visitor import KEYS, Visitor

SESSION = "pushahead_session"
PUBLIC = ("console.static", "console.sign_in", "console.start_sign_in", "console.finish_sign_in")
ANY_ROLE = ("console.sign_out", "console.choose_zone", "console.look_up", "console.find_person", "console.missing")
ADMIN_ONLY = (
    *("console.save_settings", "console.switch_setting", "console.run_checks", "console.move_clock"),
    *("console.new_hook", "console.edit_hook", "console.replace_secret", "console.delete_hook"),
    *("console.add_member", "console.change_member", "console.reset_member", "console.remove_member"),
)


def routes(product, method):
    """Every route of the console, so that a new one is checked without being listed here."""
    schedule = {"cron": "0 9 * * *", "time_zone": "UTC", "to": {"topic": "news"}, "message": MESSAGE}
    ids = product.book(in_seconds=DAY), product.ok("POST", "/v1/schedules", schedule)["id"]
    hook = put_hook(product)["name"]
    trigger = put_trigger(product, "sold", "item_sold")["id"]
    segment = put_segment(product, "news", tags=["news"])["id"]
    urls = product.console_routes.bind("")
    for rule in product.console_routes.iter_rules():
        if rule.endpoint.startswith("console.") and rule.endpoint not in PUBLIC and method in rule.methods:
            values = {"id": ids["schedule" in rule.rule], "verb": "pause", "switch": "stop", "rest": "nowhere"}
            values |= {"way": "in", "to": "on"} | ({"id": hook} if "/hooks/" in rule.rule else {})
            values |= {"id": trigger} if "/triggers/" in rule.rule else {}
            values |= {"id": segment} if "/segments/" in rule.rule else {}
            values |= {"collection": "reservations", "verb": "reject"} if "collection" in rule.arguments else {}
            yield rule.endpoint, urls.build(rule.endpoint, {name: values[name] for name in rule.arguments})


def state(product):
    kinds = ("reservations", "schedules", "settings", "hooks", "triggers", "segments")
    return [product.ok("GET", f"/v1/{it}") for it in kinds]


def test_a_stranger_gets_401_with_the_sign_in_form_everywhere(product):
    stranger = Visitor(product.url)
    pages = [stranger.get(path) for _, path in routes(product, "GET")]
    pages += [stranger.post(path, {}) for _, path in routes(product, "POST")]
    assert len(pages) > 25
    for page in pages:
        assert (page.status, page.reply.headers["WWW-Authenticate"], page.buttons) == (401, "Bearer", ["Sign in"])


def test_signing_in_leads_to_the_page_that_was_asked_for(product):
    wanted = "/console?view=past&status=sent"
    refused = Visitor(product.url).get(wanted).press("Sign in", key="mistyped")
    assert refused.status == 401
    assert "mistyped" not in refused.reply.text
    assert refused.press("Sign in", key=" read-key ").path == wanted


def test_no_form_redirects_off_the_console(product, admin):
    signed_in = {"csrf": admin.csrf, "zone": "UTC", "seconds": 0}
    signing_in = admin.get("/console/sign-in").one("form").fields | {"key": "local"}
    elsewhere = ("//a.invalid", "https://a.invalid", "/console/..//a.invalid", "/console\\a", "/console\n", "/v1/x")
    for path, fields in (("zone", signed_in), ("clock", signed_in), ("sign-in", signing_in)):
        for wanted in elsewhere:
            page = admin.post(f"/console/{path}", fields | {"next": wanted}, allow_redirects=False)
            assert page.reply.headers["Location"] == "/console"


def test_no_form_works_without_its_own_sessions_token(product, admin):
    paths = [path for _, path in routes(product, "POST")]
    before, own, others = state(product), admin.csrf, Visitor(product.url, "local").csrf
    booking = {"action": "save", "key": "k", "revision": "1", "title": "Forged", "source": "all", "when": "now"}
    for path in paths:
        assert admin.post(path, booking).status == 403, path
        assert admin.post(path, booking | {"csrf": others}).status == 403, path
        assert admin.post(path, booking | {"csrf": own}, headers={"Sec-Fetch-Site": "same-site"}).status == 403, path
    assert state(product) == before


def test_the_sign_in_form_needs_its_token_too(product):
    stranger = Visitor(product.url)
    assert stranger.post("/console/sign-in", {"key": "local"}).status == 403
    assert stranger.post("/console/sign-in", {"key": "local", "csrf": "guessé"}).status == 403
    assert stranger.get("/console").status == 401


def test_roles_hold(product, editor):
    reader, posts = Visitor(product.url, "read-key"), dict(routes(product, "POST"))
    before, tokens = state(product), {reader: reader.csrf, editor: editor.csrf}
    for endpoint, path in posts.items():
        if endpoint in ANY_ROLE:
            continue
        for visitor in [reader, editor] if endpoint in ADMIN_ONLY else [reader]:
            page = visitor.post(path, {"csrf": tokens[visitor]})
            assert page.status == 403, path
            assert "This needs the" in page.text
    assert state(product) == before
    assert reader.get(f"/console/reservations/{before[0]['items'][0]['id']}").buttons == ["Look up"]
    assert editor.get("/console/settings").buttons == []


def test_a_bearer_key_reads_pages_but_a_cookie_never_opens_the_api(product, admin):
    bearer = {"Authorization": "Bearer local"}
    assert Visitor(product.url).get("/console/settings", headers=bearer).status == 200
    assert Visitor(product.url).post("/console/settings/stop", {"csrf": ""}, headers=bearer).status == 401
    cookie = {"Cookie": f"{SESSION}={admin.http.cookies[SESSION]}"}
    assert product.call("GET", "/console", headers=cookie, key="an-identity-token").status_code == 200
    assert product.call("GET", "/v1/settings", headers=cookie, key=None).status_code == 401


@pytest.mark.parametrize(
    ("keys", "status"),
    [(KEYS, 200), ("local:admin:local", 401), ("ann:admin:write-key", 401), ("ann:write:rotated", 401)],
    ids=["same keys", "key removed", "role changed", "key rotated"],
)
def test_a_session_works_on_another_instance_while_its_key_stands(product, editor, keys, status):
    other = another_instance(product, api_keys=SecretStr(keys))
    assert status_with(editor.http.cookies[SESSION], other) == status


def test_a_session_ends_after_twelve_real_hours_or_at_sign_out(product, admin, editor, monkeypatch):
    product.advance(DAY)
    assert editor.get("/console").press("Sign out").visitor.get("/console").status == 401
    for hours, status in ((11.9, 200), (12.1, 401)):
        monkeypatch.setattr("itsdangerous.timed.time", SimpleNamespace(time=lambda h=hours: time.time() + h * HOUR))
        assert admin.get("/console").status == status


def test_deployed_it_has_secure_cookies_without_the_key_and_no_local_pages(product):
    deployed = Client(api_app(product.local.cloud))
    deployed.get("/console/sign-in")
    token = deployed.get_cookie("pushahead_sign_in", path="/console").value
    deployed.post("/console/sign-in", data={"csrf": token, "key": "local"})
    for name, secure in ((SESSION, True), ("pushahead_sign_in", False)):
        cookie = deployed.get_cookie(name, path="/console")
        assert (cookie.secure, cookie.http_only, cookie.same_site) == (secure, True, "Lax")
    payload = deployed.get_cookie(SESSION, path="/console").value.partition(".")[0]
    assert json.loads(urlsafe_b64decode(payload + "==")).keys() == {"v", "csrf"}
    assert deployed.get("/console/inbox").status_code == 404
    assert "Local clock" not in deployed.get("/console").text


def test_every_page_has_a_strict_policy_and_nothing_inline_or_from_outside(product, admin):
    for page in [admin.get(path) for _, path in routes(product, "GET")] + [Visitor(product.url).get("/console")]:
        policy = page.reply.headers["Content-Security-Policy"]
        assert page.status < 500
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
        assert page.reply.headers["Cache-Control"] == "no-store"
        for element in page.all():
            assert element.tag != "style" and not (element.tag == "script" and element.children)
            assert not any(name == "style" or name.startswith("on") for name in element.attributes)
            assert all(element.attributes.get(name, "#").startswith(("/console", "#")) for name in ("src", "href"))
    stylesheet = product.call("GET", page.all("link", rel="stylesheet")[0]["href"], key=None)
    assert "immutable" in stylesheet.headers["Cache-Control"]
