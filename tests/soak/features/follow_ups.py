"""Taps and follow-ups. A follow-up is a case like any other, whose addresses are those that the manual says."""

from dataclasses import replace
from functools import partial
from random import Random

from tests.soak.extensions import audience, check_case, draw, each_round, option, setup
from tests.soak.features.audiences import listed
from tests.soak.features.counts import look
from tests.support.product import DAY

KINDS = {"sent_of": 2, "unsent_of": 2, "unopened_of": 4}  # Only a tracked push can have the last.
DEAD = (404, 410)
LARGEST = 300  # Of the pushes that are followed up.


@setup
def keep_notes(history):
    history.state["tapped"] = {}  # Addresses, by the case's name.
    history.state["followed"] = {}  # By reservation id: the cases that have finished, and get no more taps.


@option
def tracked(history, random, version):
    return replace(version, fields=version.fields | {"track": True}) if random.random() < 0.5 else version


@option
def as_a_correction(history, random, version):
    is_one = "sent_of" in version.to and random.random() < 0.5
    return replace(version, fields=version.fields | {"replace": True}) if is_one else version


@each_round
def tap(history):
    return [partial(_tap, history, Random(history.random.random()))]


def _tap(history, random):
    """Some receipts come while their push is under way, and some come twice."""
    followed, receipts = history.state["followed"], []
    cases = [it for it in history.cases if it.promise and it.promise.id not in followed and history.requests[it.name]]
    for case in random.sample(cases, min(len(cases), 3)):
        with case.lock:
            look(history, random, case)
    for case in cases:
        for request in list(history.requests[case.name])[:LARGEST]:
            if request.status == 200 and "pushahead" in request.message["data"] and random.random() < 0.2:
                history.state["tapped"].setdefault(case.name, set()).add(request.address)
                receipts.append(request.message["data"]["pushahead"])
    if receipts:
        history.ok("POST", "/v1/opens", {"receipts": receipts})
    followed |= {it.promise.id: it for it in cases if it.promise.final}


def _follow_ups_of(history, source):
    """The addresses of each kind. One that a provider has called dead may be left out, so such kinds aren't used."""
    results, tapped = history.final_results(source), history.state["tapped"].get(source.name, ())
    reached = [it["address"] for it in results if it["outcome"] in ("accepted", "unknown")]
    missed = [it["address"] for it in results if it["outcome"] in ("failed", "skipped") and it["reason"] != "CONTROL"]
    kinds = {"sent_of": reached, "unsent_of": missed}
    if source.promise.version.fields.get("track"):
        openers = {history.user_of(it) or it for it in tapped}
        kinds["unopened_of"] = [it for it in reached if (history.user_of(it) or it) not in openers]
    dead = {it.address for it in history.requests[source.name] if it.status in DEAD}
    return {kind: addresses for kind, addresses in kinds.items() if addresses and dead.isdisjoint(addresses)}


@audience(5)
def following_up(history, random, version):
    sources = [
        it
        for it in list(history.state["followed"].values())
        if len(it.promise.version.addresses) <= LARGEST and "category" not in it.promise.version.fields
    ]
    if not sources or not (kinds := _follow_ups_of(history, source := random.choice(sources))):
        return listed(history, random, version)
    addresses = kinds[kind := draw({it: KINDS[it] for it in kinds}, random)]
    history.keep_alive(*addresses)  # Or one follow-up would change whom the next is for.
    lifetime = version.lifetime if len(addresses) < 100 else 366 * DAY
    return replace(version, addresses=tuple(addresses), to={kind: source.promise.id}, lifetime=lifetime)


@check_case
def each_tap_counts_once(history, case):
    if not case.promise.version.fields.get("track"):
        return
    tapped = history.state["tapped"].get(case.name, set())
    opened = {it["address"] for it in history.results(case.promise.id) if it["opened"]}
    assert opened == tapped, f"tapped or shown as opened, not both: {opened ^ tapped}"
    assert history.get(case.promise.id)["counts"]["opened"] == len(tapped), f"{len(tapped)} tapped: {case.shown}"
    history.count("opens", len(tapped))


@check_case
def only_a_correction_replaces_the_first_push(history, case):
    version, requests = case.promise.version, history.requests[case.name]
    if version.follows and requests:
        (first,) = {it.tag for it in history.requests[history.state["followed"][version.follows].name]}
        (tag,) = {it.tag for it in requests}
        assert (tag == first) == ("replace" in version.fields), f"its tag is {tag}, and the first push's was {first}"
        history.count(f"follow-ups by {next(iter(version.to))}")
        history.count("corrections", tag == first)
