"""People who say no, change phones and are erased, while pushes to them are under way."""

from collections import Counter
from functools import partial
from random import Random

from pushahead.reservations.chunks import CHUNK_RECIPIENTS
from tests.soak.extensions import check_history, each_round, setup, unfinished
from tests.support.consent.checks import Delivery, Trouble, check_erasures, check_pushes, check_subscriptions
from tests.support.consent.people import People
from tests.support.consent.pushes import CATEGORIES, Pushes
from tests.support.consent.triggered import TriggeredPushes

TOWNS = ("north", "south", "west")  # The people of one act in turn, and the towns at the same time.
TRIGGERED_TOWN = "east"  # Its pushes come from events.
STEPS = 7  # For each town in each round.


@setup
def register_people(history):
    history.settings(categories=CATEGORIES)
    strangers = CHUNK_RECIPIENTS if history.largest_send > CHUNK_RECIPIENTS else 0
    history.keep_alive(*(f"ok-{name}-" for name in (*TOWNS, TRIGGERED_TOWN)))
    *towns, last = (People(history, name, Random(f"{name} {history.seed}")) for name in (*TOWNS, TRIGGERED_TOWN))
    history.state["triggered town"] = last, TriggeredPushes(last)
    history.state["towns"] = [
        (it, Pushes(it, alone=False, strangers=0 if n else strangers)) for n, it in enumerate(towns)
    ]


@each_round
def live(history):
    booked = [partial(_live, history, *town) for town in history.state["towns"]]
    return [*booked, partial(_live_with_triggers, *history.state["triggered town"])]


def _live_with_triggers(people, pushes):
    for step in people.random.choices([people.change, pushes.book], k=STEPS):
        step()


def _live(history, people, pushes):
    for step in people.random.choices([people.change, pushes.book, pushes.interrupt], [10, 5, 1], k=STEPS):
        step()
    history.other_ids.update(push.id for push in pushes)


@unfinished
def pushes_to_people(history):
    return [push for _, pushes in history.state["towns"] for push in pushes.unfinished()]


def _every_town(history):
    return [*history.state["towns"], history.state["triggered town"]]


@check_history
def each_push_reaches_those_it_should_and_no_others(history):
    history.state["triggered town"][1].find_sends()
    for people, pushes in _every_town(history):
        requests = [request for push in pushes for request in history.requests[push.label]]
        deliveries = [
            Delivery(address, it.message["data"], it.at, it.left_after)
            for it in requests
            for address in (it.reached if it.status == 200 else ())
        ]
        refusals = [(it.address, it.at) for it in requests if it.status != 200]
        losses = Counter({it.id: history.lost_workers[it.id] + history.cut_off[it.label] for it in pushes})
        tested = check_pushes(people, pushes, deliveries, Trouble(refusals, losses))
        history.count("pushes owed to a phone", tested["owed"])
        history.count("withdrawn", tested["WITHDRAWN"])
        history.count("capped", tested["CAPPED"])
        history.count("pushes to topics", sum(it.kind == "topic" for it in pushes))
        history.count("Gaurun batches", sum(it.kind == "list" and it.id != it.label for it in pushes))


@check_history
def fcm_knows_who_has_opted_out(history):
    for people, _ in _every_town(history):
        check_subscriptions(people)


@check_history
def the_erased_are_stored_nowhere(history):
    for people, _ in _every_town(history):
        check_erasures(people)
