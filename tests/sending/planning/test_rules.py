"""A new rule for who gets a push, and when, needs nothing but planning's seam."""

from datetime import timedelta

from pushahead.reservations.seams import PlanningRule
from tests.support.product import HOUR, MINUTE


class LeaveOutOneAndDelayAnother(PlanningRule):
    def applies_to(self, booking):
        return True

    def place(self, recipient, placement, reservation):
        if recipient.address == "ok-0":
            return placement._replace(group="left out", skip_reason="LEFT_OUT")
        return placement._replace(start=placement.start + timedelta(hours=recipient.address == "ok-1"))


def test_a_rule_can_skip_one_group_and_start_another_later(product_without_ramp, monkeypatch):
    product, cloud = product_without_ramp, product_without_ramp.local.cloud
    monkeypatch.setattr(cloud, "_extensions", [*cloud._extensions, LeaveOutOneAndDelayAnother()])
    id = product.book([f"ok-{number}" for number in range(4)])
    product.advance(MINUTE)
    assert product.seen() == {"ok-2": 1, "ok-3": 1}
    product.advance(HOUR)
    assert (product.get(id)["status"], product.counts(id)) == ("sent", {"accepted": 3, "skipped": 1})
    assert [(it["address"], it["reason"]) for it in product.results(id, "outcome=skipped")] == [("ok-0", "LEFT_OUT")]
