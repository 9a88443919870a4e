"""What becomes of approvals, and of their rule, after a restore."""

import pytest

from tests.support.approval import KEYS, LIMIT, WAITING, approve, booked, by, resume, standing, with_approval
from tests.support.backups import back_up
from tests.support.product import DAY, HOUR, MINUTE, tokens
from tests.support.reservations import ALL
from tests.support.schedules import schedule_body

pytestmark = [pytest.mark.stand_in, pytest.mark.slow]


@pytest.fixture
def product(start_product):
    return with_approval(start_product(config={"api_keys": KEYS}))


def under_review(product):
    product.without_chores().local.scheduler.run_repair()
    product.advance(1)
    product.settings(paused=False)
    return [f"{ALL}/{it['id']}" for it in product.items(f"{ALL}?paused_by=restore")]


def test_what_may_have_been_approved_and_sent_needs_both_a_review_and_an_approval(product, switch_to):
    paths = [booked(product, tokens(3, start=start)) for start in (0, 3)]
    backup = back_up(product)
    product.advance(MINUTE)
    product = switch_to(product, backup, previous=None, api_keys=KEYS)
    assert under_review(product) == paths
    assert approve(product, paths[0]).json()["paused_by"] == "restore"
    assert resume(product, paths[1]).json()["paused_by"] == "approval"
    product.advance(MINUTE)
    assert not product.seen()
    assert resume(product, paths[0]).ok and approve(product, paths[1]).ok
    product.advance(MINUTE)
    assert len(product.seen()) == 6


def test_a_rule_and_rejections_that_came_after_the_backup_hold(product, switch_to):
    product.settings(approval=None)
    schedule = by(product, "author", "POST", "/v1/schedules", schedule_body(to={"tokens": tokens(3)}))["id"]
    backup = back_up(product)
    product.settings(approval={"over": LIMIT})
    product.advance(MINUTE)
    waiting, rejected = (booked(product, tokens(3), in_seconds=HOUR) for _ in range(2))
    for path in (rejected, f"/v1/schedules/{schedule}"):
        by(product, "reviewer", "POST", f"{path}/reject")
    by(product, "author", "PATCH", rejected, {"to": {"tokens": tokens(1)}})
    product = switch_to(product, backup, api_keys=KEYS)
    assert under_review(product) == [waiting] and resume(product, waiting).ok
    assert (standing(product, waiting), product.ok("GET", "/v1/settings")["approval"]["over"]) == (WAITING, LIMIT)
    product.advance(2 * DAY)
    assert not product.seen()


def test_a_rejection_of_what_was_waiting_holds_and_a_second_check_loosens_no_rule(product, switch_to):
    product.settings(approval={"except": ["cms"]})
    schedule = by(product, "author", "POST", "/v1/schedules", schedule_body(to={"topic": "news"}))["id"]
    paths = booked(product, tokens(3), in_seconds=HOUR), f"/v1/schedules/{schedule}"
    backup = back_up(product)
    for path in paths:
        by(product, "reviewer", "POST", f"{path}/reject")
    product = switch_to(product, backup, api_keys=KEYS)
    assert under_review(product) == [] and [standing(product, it) for it in paths] == [("person", "rejected")] * 2
    product.settings(approval={"except": []})
    product.ok("POST", "/v1/restore-check")
    under_review(product)
    assert product.ok("GET", "/v1/settings")["approval"]["except"] == []


def test_one_that_was_rejected_in_the_backup_may_have_been_mended_and_sent(product, switch_to):
    path = booked(product, tokens(3))
    by(product, "reviewer", "POST", f"{path}/reject")
    product = switch_to(product, back_up(product), previous=None, api_keys=KEYS)
    assert under_review(product) == [path] and resume(product, path).json()["draft"]
