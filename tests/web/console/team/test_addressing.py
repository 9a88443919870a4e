"""The console behind a path prefix, and behind `gcloud run services proxy`."""

import re

import pytest
from werkzeug.test import Client

from tests.web.console.team.steps import ADMIN, SESSION, another_instance
from tests.web.console.test_access import routes

ADDRESS = re.compile(r'(?:href|src|action|data-live|data-posted-from|data-home|name="next" value)="(/[^"]*)"')
TOOLS = "https://tools.example.com/push/console"
WAYS = {
    "forwarded": ({}, {"X-Forwarded-Prefix": "/push/"}, ""),
    "cloudfunctions": ({}, {"Host": "region-project.cloudfunctions.net"}, ""),
    "configured": ({"console_url": TOOLS}, {}, ""),
    "configured and not stripped": ({"console_url": TOOLS}, {}, "/push"),
}


def set_cookies(reply):
    return {line.partition("=")[0]: line for line in reply.headers.getlist("Set-Cookie")}


def sent_back(reply):
    return {"Cookie": "; ".join(line.partition(";")[0] for line in set_cookies(reply).values())}


def with_a_key(client, path, headers, **fields):
    form = client.get(path, headers={name: it for name, it in headers.items() if name != "Origin"})
    assert "Secure" not in form.headers["Set-Cookie"]
    fields |= {"csrf": re.search('name="csrf" value="(.*?)"', form.text)[1], "key": "local"}
    return client.post(path, data=fields, headers=headers | sent_back(form))


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_every_address_has_the_prefix(product, monkeypatch, way):
    monkeypatch.setenv("K_SERVICE", "push")
    config, headers, kept = WAYS[way]
    client = Client(another_instance(product, **config), use_cookies=False)
    for wanted, given in (("/push/console/calendar", "/push/console/calendar"), ("/push/v1", "/push/console")):
        signed_in = with_a_key(client, f"{kept}/console/sign-in", headers, next=wanted)
        assert signed_in.location == given
    assert "Path=/push/console;" in set_cookies(signed_in)[SESSION]
    assert 'value="/push/console/schedules"' in client.get(f"{kept}/console/schedules", headers=headers).text
    for _, path in routes(product, "GET"):
        reply = client.get(kept + path, headers=headers | sent_back(signed_in))
        assert reply.status_code < 500 and reply.status_code != 401
        addresses = [*ADDRESS.findall(reply.get_data().decode(errors="replace")), *filter(None, [reply.location])]
        assert [it for it in addresses if not it.startswith("/push/console")] == [], path


def test_a_prefix_cannot_lead_to_another_site(product):
    for prefix in ("//a.invalid", "/\\a.invalid", "https://a.invalid", "/..", "/a;b"):
        reply = Client(product.local.app).get(
            "/console/", headers={"X-Forwarded-Prefix": prefix, "Authorization": "Bearer local"}
        )
        assert reply.location == "/console"


def test_through_a_proxy_on_localhost_no_cookie_is_secure(team, provider):
    """The proxy rewrites Host, so only Origin and Referer tell where the browser is."""
    service, proxy = "https://api.example.com", "http://localhost:8080"
    client = provider.register(f"{service}/console", f"{proxy}/console")
    config = type(team.local.cloud.config).model_validate(dict(team.local.cloud.config) | client)
    app = another_instance(team, **dict(config) | {"console_url": f"{service}/console"})
    browser, host = Client(app, use_cookies=False), {"Host": "api.example.com"}
    for origin, secure in ((service, True), (proxy, False)):
        reply = with_a_key(browser, "/console/sign-in", host | {"Origin": origin})
        assert ("Secure" in set_cookies(reply)[SESSION]) == secure

        came_from = host | {"Referer": f"{origin}/console"}
        left = browser.get("/console/sign-in/provider", headers=came_from)
        if secure:  # It first moves to the address that the provider knows.
            left = browser.get(left.location.removeprefix(service), headers=came_from)
        back = provider.authorize(left.location, provider.account(ADMIN, ADMIN))
        assert back.startswith(f"{origin}/console/sign-in/callback?")
        reply = browser.get(back.removeprefix(origin), headers=host | sent_back(left))
        assert {"Secure" in it for it in (left.headers["Set-Cookie"], set_cookies(reply)[SESSION])} == {secure}
