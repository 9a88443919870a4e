"""Variants and trials. Each recipient has one variant, and the rest never go before their release."""

from collections import Counter
from dataclasses import replace

from tests.soak.extensions import check_case, option
from tests.support.clock import seconds
from tests.support.product import DAY

VARIANTS = {name: {"message": {"data": {"variant": name}}} for name in "ab"}


@option
def with_trial(history, random, version):
    # The other checks know of one expiry only, so a trial goes with a lifetime that no history reaches.
    # A push that has a zone may be held back, and the timetable knows nothing of the rest's times.
    if version.lifetime < DAY or "time_zone" in version.fields or random.random() > 0.25:
        return version
    fields = {"variants": VARIANTS, "trial": {"percent": 30, "wait_seconds": random.choice([0, 20])}}
    return replace(version, lifetime=240 * DAY, fields=version.fields | fields)


@check_case
def variants_are_true_and_the_rest_wait(history, case):
    final = case.promise.final
    if "trial" not in case.promise.version.fields or not final["trial_state"]:
        return
    state, results, requests = final["trial_state"], history.final_results(case), history.requests[case.name]
    variants = {result["address"]: result["variant"] for result in results}
    for request in requests:
        assert request.message["data"]["variant"] == variants[request.address], f"another variant: {request}"
    accepted = Counter(result["variant"] for result in results if result["outcome"] == "accepted")
    assert accepted == Counter({name: it["accepted"] for name, it in final["variant_counts"].items()}), final
    early = {it.address for it in requests if not state["released_at"] or it.at < seconds(state["released_at"])}
    assert len(early) <= state["size"], f"{len(early)} went before the release: {state}"
    history.count("trials")
