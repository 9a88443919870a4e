"""Reading a reservation at any moment. Its counts add up, are true, and never go back."""

from tests.soak.extensions import action, check_case
from tests.support.product import OUTCOMES
from tests.support.reservations import ALL


def _settled(shown):
    """All but the opens and conversions, which go on after a push has finished."""
    variants = {name: it["accepted"] for name, it in (shown["variant_counts"] or {}).items()}
    return shown | {"counts": shown["counts"] | {"opened": None}, "variant_counts": variants, "goal_results": None}


@action(6)
def look(history, random, case):
    promise, before = case.promise, case.shown
    shown = case.shown = history.ok("GET", f"{ALL}/{promise.id}")
    counts, final, size = shown["counts"], promise.final, len(promise.version.addresses)
    promise.final = shown if shown["finished_at"] else None
    assert not final or _settled(shown) == _settled(final), f"it changed after it had finished: {final} became {shown}"
    assert shown["name"] == promise.version.label, f"an acknowledged edit was lost: {shown}"
    assert (shown["status"] == "cancelled") == (promise.halt == "cancelled"), f"not {promise.halt}: {shown}"
    assert promise.halt != "paused" or promise.final or shown["status"] == "paused", f"a pause was lost: {shown}"
    assert sum(counts[outcome] for outcome in OUTCOMES) == counts["total"] <= size, f"they don't add up: {counts}"
    assert min(counts.values()) >= 0, f"a count is negative: {counts}"
    accepted = {request.address for request in list(history.requests[case.name]) if request.status == 200}
    assert counts["accepted"] <= len(accepted), f"FCM has accepted only {len(accepted)}: {counts}"
    assert counts["skipped"] <= size - len(accepted), f"FCM has accepted {len(accepted)}: {counts}"
    for outcome in ("accepted", "failed", "unknown", "skipped") if before else ():
        assert counts[outcome] >= before["counts"][outcome], f"a count went back: {before['counts']} to {counts}"


@check_case
def what_has_finished_stays_so(history, case):
    look(history, history.random, case)
