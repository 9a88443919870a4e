"""What Slack and the webhook hear about approval."""

from tests.support.approval import KEYS, approve, booked, by, with_approval
from tests.support.audiences import register
from tests.support.product import HOUR, tokens
from tests.support.reservations import titled
from tests.support.schedules import schedule_body

CONSOLE = "https://push.example.com/console"


def test_the_team_hears_once_that_a_push_waits_and_then_what_was_decided(start_with_receivers, slack, webhook):
    product = with_approval(start_with_receivers(api_keys=KEYS, console_url=CONSOLE))
    path = booked(product, tokens(3), in_seconds=HOUR, name="Sale\n<!channel>")
    by(product, "third", "PATCH", path, {"message": titled("Edited")})
    product.advance(1)
    by(product, "reviewer", "POST", f"{path}/reject", {"comment": "See\n<https://example.com|this>"})
    product.advance(1)
    id, due = (product.ok("GET", path)[name] for name in ("id", "send_at"))
    link = f"<{CONSOLE}/reservations/{id}|Open it in the console>"
    assert slack.texts() == [
        f"Waiting for approval: Sale &lt;!channel&gt;\nHead count: 3\nDue at {due}\nBooked or changed by author\n"
        f"Reservation {id}\n{link}",
        f"Rejected: Sale &lt;!channel&gt;\nBy reviewer\nComment: See &lt;https://example.com|this&gt;\n"
        f"Reservation {id}\n{link}",
    ]
    schedule = by(product, "author", "POST", "/v1/schedules", schedule_body(to={"topic": "news"}))["id"]
    product.advance(1)
    assert approve(product, f"/v1/schedules/{schedule}").ok
    product.advance(1)
    assert [(it["type"], it["data"]["kind"], it["data"]["head_count"]) for it in webhook.heard()] == [
        ("approval.requested", "reservation", 3),
        ("approval.rejected", "reservation", 3),
        ("approval.requested", "schedule", None),
        ("approval.approved", "schedule", None),
    ]


def test_they_hear_of_one_that_is_stopped_as_it_starts(start_with_receivers, slack):
    product = with_approval(start_with_receivers(api_keys=KEYS))
    booked(product, {"all": True}, in_seconds=HOUR, name="Grown")
    register(product, *tokens(3))
    product.advance(2 * HOUR)
    (text,) = slack.texts()
    assert text.startswith("Waiting for approval: Grown\nHead count: 3\n")
