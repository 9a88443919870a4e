"""Compares what FCM saw with what the model allows. Every push must have finished."""

from collections import Counter, defaultdict
from typing import NamedTuple

from tests.support.consent.model import CAPPED, EVERYTHING
from tests.support.consent.people import value_of
from tests.support.consent.pushes import MOST, NOBODY, WINDOW
from tests.support.product import MINUTE
from tests.support.storage import holding

GRACE = MINUTE  # For a push that is under way to notice a change.
OPTED_OUT = "pushahead-opted-out"


class Delivery(NamedTuple):
    """A push that FCM accepted. One to a topic is a delivery to each address that it reached."""

    address: str
    data: dict
    at: float
    left_after: float  # The earliest that the request can have started.


class Trouble(NamedTuple):
    """The faults that can excuse a repeat or a failure."""

    refused_pushes: list[tuple[str, float]]  # The address and time of each request that FCM didn't accept.
    losses: Counter  # The workers and connections that each push lost, by its id.


def check_pushes(people, pushes, deliveries, trouble):
    """Returns how many pushes were owed to a phone, and how many were skipped for each reason."""
    got, tested = defaultdict(list), Counter()
    owners = {address: id for id, timeline in people.timelines.items() for address in timeline.addresses}
    for delivery in deliveries:
        got[delivery.data["booking"], owners.get(delivery.address)].append(delivery)
    for push in pushes:
        results = pushes.results(push)
        tested.update(it["reason"] for it in results if it["outcome"] == "skipped")
        for id, timeline in people.timelines.items():
            mine = got[push.label, id]
            addresses = {"(erased)", *timeline.addresses}
            rows = [it for it in results if push.kind == "topic" or it["address"] in addresses]
            try:
                for delivery in mine:
                    _was_allowed(push, timeline, delivery)
                assert len(mine) <= 1 + (0 if push.at_most_once else trouble.losses[push.id]), "it was repeated"
                assert not (mine and push.source and got[push.source.label, id]), "it followed up a push that came"
                if push.must_reach(timeline, people.erased_at):
                    tested["owed"] += 1
                    is_excused = _failed(push, timeline, rows, trouble) or _was_capped(push, timeline, rows, pushes)
                    assert mine or is_excused, "it was lost"
            except AssertionError as error:
                story = _story(people, push, timeline, mine)
                raise AssertionError(f"{push.label} to {id}: {error}\n{push}\n{rows}\n{story}") from None
    _caps_were_kept(pushes, deliveries)
    return tested


def _was_allowed(push, timeline, delivery):
    # A push that starts after a change was answered has no grace.
    phones = timeline.between(max(delivery.left_after - GRACE, push.due_at), delivery.at)
    allowed = [it for it in phones if push.may_reach(it)]
    if push.kind == "topic":  # FCM must first hear of a new address, as it must of a no.
        is_new = any(it.address != delivery.address for it in phones)
        assert allowed or is_new, "it came after a no"
        return
    assert allowed, "it came after a no, or to a phone that it wasn't for"
    lately = timeline.between(delivery.left_after - GRACE, delivery.at)
    assert delivery.address in {it.address for it in lately}, "it went to an address that the phone had left"
    if push.personal:
        assert delivery.data["name"] in {NOBODY, *(value_of(it.user) for it in allowed)}, "it had another's name"


def _failed(push, timeline, rows, trouble):
    """Whether the results admit to a failure that a fault explains."""
    refused = any(
        push.due_at <= at <= push.finished_at and (push.kind == "topic" or address in timeline.addresses)
        for address, at in trouble.refused_pushes
    )
    if push.at_most_once and trouble.losses[push.id] and any(it["outcome"] == "unknown" for it in rows):
        return True
    return refused and any(it["outcome"] in ("failed", "unknown") for it in rows)


def _was_capped(push, timeline, rows, pushes):
    """Whether the results say so, and enough other pushes may have held the phone's places."""
    rivals = [
        it
        for it in pushes
        if it is not push and it.category == CAPPED
        if it.due_at <= push.finished_at and it.finished_at >= push.due_at - WINDOW
        if any(map(it.may_reach, timeline.between(it.due_at - GRACE, it.finished_at)))
    ]
    return len(rivals) >= MOST and any(it["reason"] == "CAPPED" for it in rows)


def _caps_were_kept(pushes, deliveries):
    capped, earlier = {it.label for it in pushes if it.category == CAPPED}, defaultdict(dict)
    for delivery in sorted(deliveries, key=lambda it: it.at):
        if (label := delivery.data["booking"]) in capped:
            earlier[delivery.address].setdefault(label, delivery.at)
            recent = [it for it, at in earlier[delivery.address].items() if at > delivery.at - WINDOW]
            assert len(recent) <= MOST, f"{delivery.address} is over its cap with {recent}"


def check_subscriptions(people):
    """Once FCM has been told everything."""
    subscribed = people.product.fcm.subscribers(OPTED_OUT)
    for phone in people.phones():
        is_right = (phone.address in subscribed) == (EVERYTHING in phone.opt_outs)
        assert is_right, f"{OPTED_OUT} is wrong about {phone}\n{_story(people)}"


def check_erasures(people):
    """Two days after the last one."""
    held = holding(people.product, *people.erased_texts)
    assert not held, f"still stored after an erasure: {sorted(held)}\n{_story(people)}"


def _story(people, push=None, timeline=(), deliveries=()):
    lines = [*people.story, *((it.at, f"FCM ACCEPTED {it}") for it in deliveries)]
    if push:
        labels = {push.label, (push.source or push).label}
        names = {*labels, timeline.now.id, *timeline.addresses, *(["topic_changes"] if push.kind == "topic" else [])}
        names |= {it.phone.user for it in timeline if it.phone.user}
        lines = [(at, text) for at, text in lines if at <= push.finished_at + GRACE and any(it in text for it in names)]
        lines = [(at, text) for at, text in lines if "push-" not in text or any(it in text for it in labels)]
        lines += [(push.due_at, "DUE"), (push.finished_at, "FINISHED")]
    return "\n".join(f"    {at - people.story[0][0]:10.2f} s  {text}" for at, text in sorted(lines))
