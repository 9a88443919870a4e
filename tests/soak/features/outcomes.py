"""Each recipient's outcome is true to what FCM saw, and repeats stay within the guarantee."""

from collections import Counter, defaultdict

from tests.soak.extensions import EXTENSIONS, check_case
from tests.support.product import OUTCOMES
from tests.support.promises import assert_true_outcomes

MOST_IN_DOUBT = 1_000  # For each worker that is lost.


@check_case
def outcomes_are_true(history, case):
    promise, version, final = case.promise, case.promise.version, case.promise.final
    results = history.final_results(case)
    statuses = defaultdict(list)
    for request in history.requests[case.name]:
        statuses[request.address].append(request.status)
    # Recipients that are looked up at the start are never listed if it is stopped before that.
    unresolved = not version.is_listed and final["status"] in ("cancelled", "expired") and not statuses
    if results or not unresolved:
        listed = sorted(result["address"] for result in results)
        assert listed == sorted(version.addresses), f"{len(listed)} results for {len(version.addresses)} recipients"
        counted = Counter({outcome: final["counts"][outcome] for outcome in OUTCOMES})
        assert Counter(result["outcome"] for result in results) == counted, f"the results differ from {counted}"

    promise.crashed, promise.cut_off = bool(history.lost_workers[promise.id]), bool(history.cut_off[case.name])
    for result in results:
        if any(allows(history, case, result["address"]) for allows in EXTENSIONS["may_skip", result["reason"]]):
            promise.may_skip.add(result["address"])
    assert_true_outcomes(promise, results, statuses)
    losses = history.lost_workers[promise.id] + history.cut_off[case.name]
    repeats = [len(answers) - 1 - answers.index(200) for answers in statuses.values() if 200 in answers]
    most = max((answers.count(200) - 1 for answers in statuses.values()), default=0)
    assert most <= losses, f"someone got it {most + 1} times, with {losses} workers or connections lost"
    repeated, lost = sum(map(bool, repeats)), sum(result["reason"] == "WORKER_LOST" for result in results)
    assert max(repeated, lost) <= MOST_IN_DOUBT * losses, f"{repeated} repeated, {lost} unknown, {losses} lost workers"
