"""`pushahead members`."""


def test_members_are_added_listed_and_removed(run):
    assert "never" in run("members", "add", "Editor@example.com", "--role", "Editor").stdout
    assert run.json("members", "show", "editor@example.com")["role"] == "editor"
    assert "editor@example.com" in run("members", "list").stdout
    assert "role" in run("members", "add", "editor@example.com", "--role", "owner", exits=1).stderr
    run("members", "delete", "editor@example.com")
    assert run.json("members", "list") == []
    assert "member removed  editor@example.com" in run("history").stdout
