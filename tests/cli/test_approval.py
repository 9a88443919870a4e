"""Approving and rejecting from the command line, and so through the client."""

from tests.cli.conftest import Terminal
from tests.support.approval import KEYS, with_approval
from tests.support.reservations import titles

PUSH = ("--topic", "news", "--title", "Sale")


def test_one_key_books_and_another_rejects_and_then_approves(start_product):
    product = with_approval(start_product(config={"api_keys": KEYS}))
    run, reviewer = Terminal(product.url), {"PUSHAHEAD_KEY": "reviewer"}
    push = run.json("book", "--at", "now", *PUSH)["id"]
    schedule = run.json("schedules", "create", "--cron", "0 9 * * *", "--time-zone", "UTC", *PUSH)["id"]
    for group, id in (((), push), (("schedules",), schedule)):
        assert "paused (for approval)" in run(*group, "list").stdout
        assert "someone else must approve" in run(*group, "approve", id, "--revision", 1, exits=1).output
        shown = run(*group, "reject", id, "--comment", "Name the sale", env=reviewer).stdout
        assert "rejected by reviewer" in shown and "Name the sale" in shown and "paused (draft)" in shown
        run(*group, "edit", id, "--title", "Spring sale")
        assert "current revision, 2" in run(*group, "approve", id, "--revision", 1, env=reviewer, exits=1).output
        assert "approved by reviewer" in run(*group, "approve", id, "--revision", 2, env=reviewer).stdout
    product.advance()
    assert titles(product) == ["Spring sale"]
