"""Personal sign-in, with scripts off."""

import subprocess
import sys
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import RSAKey

from pushahead.cloud import openid
from pushahead.cloud.config import Misconfigured
from tests.deployment.functions import ROOT
from tests.support.product import until
from tests.web.console.team.steps import (
    ADMIN,
    EDITOR,
    come_back,
    cookie_of,
    leave_for_provider,
    put_member,
    sign_in_as,
    start_with,
    status_with,
)
from tests.web.console.visitor import Visitor

DISCOVERY = "/.well-known/openid-configuration"


def alert(page):
    return page.status, page.one(role="alert").text


def test_a_member_gets_to_the_page_that_they_asked_for(team, provider):
    put_member(team, " Editor@Example.com ")
    visitor, subject = Visitor(team.url), provider.account("1", "EDITOR@example.com")
    page = come_back(visitor, provider.authorize(leave_for_provider(visitor, "/console?view=past"), subject))
    assert (page.status, page.path) == (200, "/console?view=past")
    assert f"{EDITOR} · editor" in page.text and "editor key" not in page.text
    assert "Members" not in page.follow("Settings").text
    member = team.ok("GET", f"/v1/members/{EDITOR}")
    assert member["linked"] and member["last_signed_in_at"]


@pytest.mark.stand_in
def test_whoever_is_refused_causes_no_write(team, provider):
    put_member(team)
    commits = []
    team.local.faults.decide = lambda rpc, request: commits.append(request) if rpc == "Commit" else None
    for verified in (False, "false", None):
        assert "not verified" in sign_in_as(team, provider, EDITOR, verified=verified).text
    # In lower case, the second is a member's address.
    for stranger in ("stranger@example.com", "des\N{KELVIN SIGN}@example.com"):
        page = sign_in_as(team, provider, stranger, "stranger")
        assert page.status == 403 and "is not a member" in page.text
    assert page.visitor.get("/console/sign-in").press("Sign in", key="guess").status == 401
    assert page.visitor.post("/console/sign-out", {}).status == 401
    assert commits == []
    put_member(team, "desk@example.com")
    assert commits and sign_in_as(team, provider, stranger, "stranger").status == 403


def test_a_person_is_their_account_and_not_their_address(team, provider):
    put_member(team)
    put_member(team, "renamed@example.com", "admin")
    first = cookie_of(sign_in_as(team, provider, EDITOR, "first"))
    assert "Another account has signed in" in sign_in_as(team, provider, EDITOR, "second").text
    assert f"{EDITOR} · editor" in sign_in_as(team, provider, "renamed@example.com", "first").text

    assert not put_member(team, reset_sign_in=True)["linked"]
    assert sign_in_as(team, provider, EDITOR, "second").status == 200
    assert status_with(first, team.local.app) == 401
    assert sign_in_as(team, provider, EDITOR, "first").status == 403


@pytest.mark.slow
def test_an_answer_that_is_not_for_this_attempt_is_refused(team, provider):
    subject = provider.account(ADMIN, ADMIN)
    thief, victim = Visitor(team.url), Visitor(team.url)
    theirs, stolen = leave_for_provider(thief), provider.authorize(leave_for_provider(victim), subject)
    assert come_back(Visitor(team.url), stolen).status == 400  # It has begun nothing.
    code, state = dict(parse_qsl(urlsplit(stolen).query))["code"], dict(parse_qsl(urlsplit(theirs).query))["state"]
    assert thief.get(f"/console/sign-in/callback?code={code}&state={state}").status == 400

    other_nonce = leave_for_provider(thief).replace("nonce=", "nonce=x")
    assert come_back(thief, provider.authorize(other_nonce, subject)).status == 400
    assert [it["cause"] for it in team.events("sign_in.failed")] == ["invalid_grant", "invalid_claim"]
    assert thief.get("/console").status == 401
    assert come_back(victim, stolen).status == 200
    assert not any(code in line for line in team.log_lines)


@pytest.mark.slow
def test_an_id_token_must_be_the_providers_and_ours_and_fresh(team, provider):
    key, forger = (RSAKey.generate_key(2048, {"kid": "1"}) for _ in range(2))
    provider.instead["/jwks"] = lambda: {"keys": [key.as_dict(private=False)]}

    def status(signer=key, **changes):
        visitor, now = Visitor(team.url), int(time.time())
        asked = dict(parse_qsl(urlsplit(leave_for_provider(visitor)).query))
        claims = {"iss": provider.url, "aud": asked["client_id"], "nonce": asked["nonce"], "iat": now, "exp": now + 60}
        claims |= {"sub": "1", "email": ADMIN, "email_verified": True} | changes
        token = jwt.encode({"alg": "RS256", "kid": "1"}, {k: v for k, v in claims.items() if v is not None}, signer)
        provider.instead["/oauth2/token"] = lambda: {"access_token": "a", "token_type": "Bearer", "id_token": token}
        return visitor.get(f"/console/sign-in/callback?code=c&state={asked['state']}").status

    assert status() == 200
    assert status(forger) == 400
    for wrong in ({"iss": "http://127.0.0.1:1"}, {"aud": "another"}, {"exp": 1_000}, {"nonce": None}, {"sub": None}):
        assert status(**wrong) == 400, wrong
    # Some providers give these only at their userinfo endpoint.
    for subject, expected in (("1", 200), ("2", 400)):
        provider.instead["/userinfo"] = lambda sub=subject: {"sub": sub, "email": ADMIN, "email_verified": True}
        assert status(email_verified=None) == expected


@pytest.mark.slow
def test_a_provider_that_is_down_gives_a_clear_page(team, provider, monkeypatch):
    monkeypatch.setattr(openid, "PATIENCE_SECONDS", 1)
    over, subject = threading.Event(), provider.account(ADMIN, ADMIN)
    answers = (lambda: ("", 502), lambda: "<p>Maintenance</p>", list, lambda: (over.wait(20), "")[1])
    for path in (DISCOVERY, "/oauth2/token", "/jwks"):
        for answer in answers:
            visitor = Visitor(team.url)
            back = provider.authorize(leave_for_provider(visitor), subject)
            provider.instead[path], began = answer, time.monotonic()
            status, text = alert(come_back(visitor, back))
            assert status == 503 and "can't be reached" in text and time.monotonic() - began < 15
            provider.instead.clear()
    over.set()
    provider.instead[DISCOVERY] = answers[0]
    page = visitor.get("/console").follow("Sign in with 127.0.0.1")
    assert page.status == 503
    assert page.press("Sign in", key="local").status == 200


def test_someone_who_cancels_is_told_so(team):
    visitor = Visitor(team.url)
    state = dict(parse_qsl(urlsplit(leave_for_provider(visitor)).query))["state"]
    page = visitor.get("/console/sign-in/callback", params={"state": state, "error": "Call this number"})
    assert alert(page) == (403, "The sign-in was cancelled, or the provider refused it.")


def test_with_sign_in_off_there_is_only_the_key(product):
    stranger = Visitor(product.url)
    assert stranger.get("/console").all("a") == []
    assert {stranger.get(f"/console/sign-in/{it}").status for it in ("provider", "callback")} == {404}


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({"oidc_client_id": "id", "oidc_client_secret": "s3cret"}, "OIDC_ISSUER must be a loopback"),
        ({"oidc_client_id": "id", "oidc_issuer": "http://127.0.0.1:1"}, "needs PUSHAHEAD_OIDC_CLIENT_SECRET"),
        ({"oidc_client_secret": "s3cret"}, "needs PUSHAHEAD_OIDC_CLIENT_ID"),
        ({"admins": "admin@example.com, s3cret"}, "ADMINS: entry 2 is not an email address"),
        ({"console_url": "https://push.example.com"}, "must end in /console"),
    ],
)
def test_a_wrong_setting_stops_the_start(start_product, config, named):
    with pytest.raises(Misconfigured, match=named) as raised:
        start_product(config=config)
    assert "s3cret" not in str(raised.value)


@pytest.mark.slow
def test_a_cold_start_does_not_import_authlib():
    script = "import sys, pushahead.web.api.app; sys.exit('authlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT / "functions")


def findings(product):
    replies = []
    asking = threading.Thread(target=lambda: replies.append(product.ok("POST", "/v1/doctor")))
    asking.start()
    until(lambda: product.advance() or replies)
    return {it["check"]: it for it in replies[0]["findings"] if it["check"] in ("sign-in", "admins")}


@pytest.mark.slow
def test_the_doctor_checks_the_provider_the_client_and_the_admins(team, provider, start_product):
    found = findings(team)
    assert found["admins"]["ok"] and found["sign-in"]["ok"] and "no objection" in found["sign-in"]["detail"]
    provider.instead[DISCOVERY] = lambda: ("", 503)
    assert findings(team)["sign-in"]["detail"] == f"{provider.url} can't be used: it answered 503."
    provider.instead.clear()
    team.local.stop()

    wrong = start_with(provider, start_product, oidc_client_secret="mistyped", admins="")
    assert {check: it["ok"] for check, it in findings(wrong).items()} == {"sign-in": False, "admins": False}
    put_member(wrong, role="admin")
    assert findings(wrong)["admins"]["ok"]
    assert "refuses this deployment's client" in sign_in_as(wrong, provider, EDITOR).text
    assert findings(start_product("plain")) == {}
