"""Amendments. No request starts with an older text five seconds later, and nobody gets two texts."""

from collections import defaultdict

from tests.soak.extensions import action, check_case
from tests.soak.features.control import GRACE_SECONDS
from tests.support.reservations import ALL

MAY_HAVE_ARRIVED = (0, 200)


def _amendments(history, case):
    """When each was acknowledged, or None. Its place in the list, from 1, is the number that it puts in the message."""
    return history.state.setdefault(("amendments", case.name), [])


@action(4)
def amend(history, random, case):
    promise, made = case.promise, _amendments(history, case)
    made.append(None)
    status, reply = history.ask("POST", f"{ALL}/{promise.id}/amend", {"message": {"data": {"text": len(made)}}})
    history.note(case.name, f"amend to {len(made)}: {status}")
    assert status == 200 or reply["code"] == "finished", f"an amendment got {status}: {reply}"
    # After a 503 the first try may have landed, and the send may have finished before the repeat.
    shown = reply if status == 200 else history.get(promise.id)
    if shown["started_at"] and shown["message"]["data"].get("text") == str(len(made)):
        promise.amended, made[-1] = True, history.clock.seconds()


@check_case
def only_the_latest_text_and_only_one_each(history, case):
    texts = defaultdict(set)
    for request in history.requests[case.name]:
        text = int(request.message["data"].get("text", 0))
        for at in filter(None, _amendments(history, case)[text:]):
            late = request.left_after - at
            assert late <= GRACE_SECONDS, f"an old text {late:.1f} s after an amendment: {request}"
        if request.status in MAY_HAVE_ARRIVED:
            texts[request.address].add(text)
    both = {address: numbers for address, numbers in texts.items() if len(numbers) > 1}
    assert not both, f"they may have got two texts: {both}"
