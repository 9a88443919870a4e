"""Managing members, through the API, the client and the console."""

from pushahead import Client
from tests.support.problems import refused
from tests.web.console.team.steps import ADMIN, EDITOR, put_member, sign_in_as

ONE = f"/v1/members/{EDITOR}"


def test_a_member_is_added_changed_and_removed_under_one_spelling(product):
    assert product.call("PUT", "/v1/members/%20Editor@Example.COM", {"role": "editor"}).status_code == 201
    assert product.call("PUT", ONE, {"role": "editor"}).status_code == 200
    with Client(product.url, "local") as client:
        assert client.put_member(EDITOR.upper(), role="viewer") == client.get_member(EDITOR)
        assert [(it["email"], it["role"], it["last_signed_in_at"]) for it in client.members()] == [
            (EDITOR, "viewer", None)
        ]
        client.delete_member(EDITOR)
        assert list(client.members()) == []
    for method in ("GET", "DELETE"):
        refused(product.call(method, ONE), 404, "not_found")
    assert [(it["action"], it["by"], it["member"], it["changes"]) for it in product.items("/v1/history")] == [
        ("member_removed", "local", EDITOR, {"role": {"before": "viewer", "after": None}}),
        ("member_changed", "local", EDITOR, {"role": {"before": "editor", "after": "viewer"}}),
        ("member_added", "local", EDITOR, {"role": {"before": None, "after": "editor"}}),
    ]

    for body in ({}, {"role": "write"}, {"role": None}, {"role": "editor", "name": "x"}):
        refused(product.call("PUT", ONE, body), 422, "invalid")
    for email in ("example.com", "@example.com", "a@example.com,b@example.com", "a" * 250 + "@example.com"):
        refused(product.call("PUT", f"/v1/members/{email}", {"role": "editor"}), 422, "invalid")
    refused(product.call("GET", ONE, key="write-key"), 403, "forbidden")


def test_the_deployments_admins_are_listed_and_stay_admins(start_product):
    product = start_product(
        config={"admins": " Lead@example.com,\nadmin@example.com  o'ps@example.com; lead@example.com,"}
    )
    put_member(product)
    assert [(it["email"], it["role"], it["configured"]) for it in product.items("/v1/members", limit=3)] == [
        (ADMIN, "admin", True),
        (EDITOR, "editor", False),
        ("lead@example.com", "admin", True),
        ("o'ps@example.com", "admin", True),
    ]
    path = f"/v1/members/{ADMIN}"
    refused(product.call("DELETE", path), 409, "configured_admin")
    refused(product.call("PUT", path, {"role": "viewer"}), 409, "configured_admin")
    assert product.call("PUT", path, {"role": "admin"}).status_code == 200


def test_the_page_does_only_what_its_buttons_say(team, provider):
    lead = "lead@example.com"
    put_member(team, lead, "admin")
    page = sign_in_as(team, provider, lead).follow("Settings").follow("Members")
    assert page.buttons == ["Add member"]  # Neither they themselves nor the deployment's admin can be changed.
    assert "Last signed in" in page.one(id=f"member-{lead}").text
    for action in ("role", "remove"):
        fields = {"csrf": page.visitor.csrf, "email": lead, "role": "viewer", "shown": "admin"}
        assert page.visitor.post(f"/console/members/{action}", fields).status == 409

    assert "one email address" in page.press("Add member", email="editor").error("email")
    page = page.press("Add member", email=EDITOR, role="editor")
    assert "member already" in page.press("Add member", email=EDITOR, role="admin").error("email")
    assert team.ok("GET", ONE)["role"] == "editor"
    page.press("Remove member")
    assert page.press("Save", role="admin").status == 404  # From a page that is out of date.
    assert {it["by"] for it in team.items("/v1/history") if it["member"] == EDITOR} == {lead}
