"""During a deploy, workers of two releases share one budget, so each must read what the other writes."""

import pytest

from pushahead.sending.budget.leases import RateLease, Waiter
from pushahead.sending.budget.provider_state import ProviderState

LEASE = {
    "id": "fcm-1",
    "provider": "fcm",
    "number": 1,
    "reservation": "news",
    "called": True,
    "high": True,
    "limit": 500,
    "since": 10,
    "seen": 12,
    "share": 0.5,
    "share_of_limit": 0.25,
    "wants": 400,
    "rate": 100,
    "best": 120,
    "pressing": True,
    "strained": True,
    "sent": {"11": 100},
    "ramp": {"level": 150, "since": 10},
}
WAITER = {"id": "fcm/news", "provider": "fcm", "reservation": "news", "high": True, "since": 10}
STATE = {"id": "fcm", "hold_until": 20, "probe_at": 30, "course": None}


@pytest.mark.parametrize(
    ("kind", "collection", "body"),
    [(RateLease, "seats", LEASE), (Waiter, "waiters", WAITER), (ProviderState, "ledgers", STATE)],
)
def test_the_records_keep_their_stored_names(kind, collection, body):
    assert (kind.collection, kind.model_validate(body).as_json()) == (collection, body)
