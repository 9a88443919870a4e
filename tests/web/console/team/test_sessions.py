"""What ends a session, for a copy of its cookie and on another instance too."""

from datetime import UTC, datetime

import pytest
from pydantic import SecretStr

from pushahead.local.faults import Fault
from pushahead.project.sessions import Sessions
from tests.support.backups import DEFAULT, back_up, delete_database, redeployed, restore
from tests.web.console.team.steps import (
    ADMIN,
    EDITOR,
    SESSION,
    another_instance,
    cookie_of,
    put_member,
    sign_in_as,
    status_with,
)
from tests.web.console.visitor import KEYS, Visitor


def test_signing_out_ends_the_copies_of_that_session_alone(team, provider):
    other = another_instance(team)
    for sign_in in (lambda: Visitor(team.url, "local").get("/console"), lambda: sign_in_as(team, provider, ADMIN)):
        page, elsewhere = sign_in(), cookie_of(sign_in())
        copy = cookie_of(page)
        assert status_with(copy, other) == 200
        page.press("Sign out")
        assert (status_with(copy, other), status_with(elsewhere, other)) == (401, 200)


def test_a_new_role_and_a_removal_hold_at_once_and_adding_again_revives_nothing(team, provider):
    put_member(team)
    copy, other = cookie_of(sign_in_as(team, provider, EDITOR)), another_instance(team)
    assert status_with(copy, other, "/console/people") == 403
    put_member(team, role="support")
    assert status_with(copy, other, "/console/people") == 200
    team.ok("DELETE", f"/v1/members/{EDITOR}")
    assert status_with(copy, other) == 401
    put_member(team)
    assert status_with(copy, other) == 401
    assert sign_in_as(team, provider, EDITOR, "a-new-account").status == 200
    assert status_with(copy, other) == 401


def test_a_deploy_ends_the_sessions_that_it_no_longer_vouches_for(team, provider):
    copy = cookie_of(sign_in_as(team, provider, ADMIN))
    put_member(team, ADMIN, "admin")
    off = {"oidc_client_id": None, "oidc_client_secret": None}
    for changes in ({"admins": ""}, {"oidc_client_secret": SecretStr("rotated")}, off):
        assert status_with(copy, another_instance(team, **changes)) == 401


def test_signing_in_clears_away_expired_sessions_and_the_one_that_it_replaces(product, admin, editor):
    store, replaced = product.local.cloud.store, admin.http.cookies[SESSION]
    latest = max(Sessions(store).every().first(9), key=lambda it: it.expires_at)
    store.save(latest.but(expires_at=datetime.now(UTC)))
    admin.get("/console/sign-in").press("Sign in", key="read-key")
    assert Sessions(store).every().count() == 1
    assert status_with(replaced, product.local.app) == 401


@pytest.mark.stand_in
def test_an_outage_admits_nobody_and_says_what_it_is(product, admin, impatient):
    page = admin.get("/console")
    product.local.faults.decide = lambda rpc, request: Fault.BEFORE
    for refused in (admin.get("/console/settings"), Visitor(product.url).get("/console").press("Sign in", key="local")):
        assert (refused.status, refused.one("h1").text) == (503, "Try again in a moment")
    assert "nothing was changed" in page.press("Set", zone="Tokyo").text
    assert "This browser is signed out" in page.press("Sign out").text
    assert SESSION not in admin.http.cookies


@pytest.mark.slow
@pytest.mark.stand_in
@pytest.mark.parametrize("old_is_readable", [True, False])
def test_a_restore_brings_back_no_member_and_no_session(team, provider, start_product, old_is_readable):
    kept, removed, demoted = (f"{it}@example.com" for it in ("kept", "removed", "demoted"))
    for email in (kept, removed, demoted):
        put_member(team, email, "admin")
    pages = [sign_in_as(team, provider, it) for it in (removed, ADMIN)] + [Visitor(team.url, "local").get("/console")]
    copies = [cookie_of(page) for page in pages]
    team.local.scheduler.run_repair()
    backup = back_up(team)
    sign_in_as(team, provider, kept)
    for page in pages[1:]:
        page.press("Sign out")
    team.ok("DELETE", f"/v1/members/{removed}")
    put_member(team, demoted, "viewer")

    settings = {name: value for name, value in team.local.cloud.config if name.startswith("oidc") or name == "admins"}
    if old_is_readable:
        settings |= {"database": "restored", "previous_database": DEFAULT}
    else:
        delete_database(team, DEFAULT)
    restore(team, backup, settings.get("database", DEFAULT))
    port = int(team.url.rpartition(":")[2])
    team = redeployed(team, lambda **options: start_product(port=port, **options), api_keys=KEYS, **settings)

    def let_in():
        assert {status_with(copy, team.local.app) for copy in copies} == {401}
        return [it for it in (ADMIN, kept, removed, demoted) if sign_in_as(team, provider, it).status == 200]

    assert let_in() == [ADMIN]
    during = cookie_of(sign_in_as(team, provider, ADMIN))
    team.local.scheduler.run_repair()
    team.advance(1)
    team.settings(paused=False)
    assert status_with(during, team.local.app) == 200
    if old_is_readable:
        assert sign_in_as(team, provider, kept, "another-account").status == 403
    assert let_in() == ([ADMIN, kept] if old_is_readable else [ADMIN])
    suspended = [it["email"] for it in team.items("/v1/members") if it["suspended"]]
    assert suspended == ([demoted] if old_is_readable else [demoted, kept, removed])
    members = sign_in_as(team, provider, ADMIN).follow("Settings").follow("Members")
    assert "Suspended" in members.one(id=f"member-{demoted}").text
    put_member(team, demoted, "viewer")
    assert demoted in let_in()
