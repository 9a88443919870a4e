"""Two admins who change members at the same time."""

import pytest

from tests.support.faults import once, writes_to
from tests.web.console.team.steps import EDITOR, put_member, sign_in_as, start_with
from tests.web.console.visitor import Visitor

pytestmark = [pytest.mark.stand_in, pytest.mark.slow]


def saves_a_member(rpc, request):
    return writes_to("members", rpc, request)


def test_two_admins_cannot_remove_each_other(provider, start_product):
    team, emails = start_with(provider, start_product, admins=""), ("first@example.com", "second@example.com")
    for email in emails:
        put_member(team, email, "admin")
    first, second = (sign_in_as(team, provider, email).visitor for email in emails)
    forms = {"csrf": first.csrf, "email": emails[1]}, {"csrf": second.csrf, "email": emails[0]}
    once(team, saves_a_member, lambda: second.post("/console/members/remove", forms[1]) and None)
    assert first.post("/console/members/remove", forms[0]).status == 403
    assert [it["email"] for it in team.items("/v1/members")] == [emails[1]]


def test_an_old_page_undoes_no_demotion(team, provider):
    put_member(team, role="admin")
    sign_in_as(team, provider, EDITOR)
    page = Visitor(team.url, "local").get("/console/members")
    once(team, saves_a_member, lambda: put_member(team, role="viewer") and None)
    assert [page.press(button).status for button in ("Reset sign-in", "Save")] == [409, 409]
    assert team.ok("GET", f"/v1/members/{EDITOR}")["role"] == "viewer"
