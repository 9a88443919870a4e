"""Format 3 said who had paused or cancelled a push only in a sentence."""

import pytest

from pushahead.reservations.reservation import Reservation
from tests.formats.documents import edit_body, stamp
from tests.support.product import HOUR
from tests.support.reservations import ALL

pytestmark = pytest.mark.stand_in
RESTORED = "The database was restored, and this fell due before it could be sent."


def stored_by_format_3(product, **fields):
    body = product.body(in_seconds=HOUR)
    product.ok("PUT", f"{ALL}/sale", body)
    edit_body(product, Reservation, "sale", lambda it: it.update(created_by="local", **fields))
    stamp(product, Reservation, "sale", 3)
    return body


@pytest.mark.parametrize(
    ("reason", "is_draft"),
    [
        ("Saved as a draft by v1.2..", True),
        ("Saved as a draft by ops in the console.", True),
        (f"Saved as a draft by cms. {RESTORED}", True),
        ("Paused by cms in the console.", False),
    ],
)
def test_a_pause_keeps_its_reason_and_a_draft_is_one(product, reason, is_draft):
    stored_by_format_3(product, halt="paused", paused_by="person", status_reason=reason)
    shown = product.get("sale")
    assert (shown["status_reason"], shown["paused_by"], shown["draft"]) == (reason, "person", is_draft)


@pytest.mark.parametrize(
    ("reason", "overtaken_pause", "status"),
    [
        ("Cancelled by local.", None, "enqueued"),
        ("Cancelled by local.", ["person", "Paused by ann."], "paused"),
        ("Cancelled by local in the console.", None, "cancelled"),
        ("Cancelled by local. Cancelled by ann.", None, "cancelled"),
        ("It had been cancelled when the database was restored. Cancelled by local.", None, "cancelled"),
    ],
)
def test_only_a_callers_own_cancel_can_be_taken_back(product, reason, overtaken_pause, status):
    body = stored_by_format_3(product, halt="cancelled", status_reason=reason, overtaken_pause=overtaken_pause)
    assert product.get("sale")["status_reason"] == reason
    assert product.ok("PUT", f"{ALL}/sale?rebook=true", body)["status"] == status
