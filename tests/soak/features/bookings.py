"""Booking and editing. Only the last acknowledged revision may be sent, and only in its time."""

from dataclasses import replace

from tests.soak.extensions import EXTENSIONS, action, check_case, check_history, choose, draw, option
from tests.soak.history import Booking
from tests.soak.timetable import start_in, zone_of
from tests.support.product import DAY
from tests.support.promises import Promise, assert_current, assert_timely
from tests.support.reservations import ALL

SIZES = {1: 25, 3: 15, 10: 10, 14: 15, 40: 15, 300: 12, 1_200: 5, 2_700: 1.5}  # The largest has two shards.
AHEAD = {0: 60, 1: 10, 20: 15, 100: 14, 45 * DAY: 0.5}


def new_version(history, random, case, *, audience_of=None):
    label = f"{case.name}-v{random.getrandbits(32):x}"
    size = min(draw(SIZES, random), history.largest_send)
    addresses = tuple(f"ok-{label}-{n}" for n in range(size))
    version = Booking(
        made_at=history.clock.seconds(),
        label=label,
        addresses=addresses,
        send_at=int(history.clock.seconds() + draw(AHEAD, random)),
        lifetime=90 if len(addresses) < 100 and random.random() < 0.15 else 366 * DAY,
        guarantee=random.choice(["at_least_once", "at_most_once"]),
    )
    if audience_of:
        version = replace(version, addresses=audience_of.addresses, to=audience_of.to)
    else:
        version = choose("audience", random)(history, random, version)
    for change in EXTENSIONS["option"]:
        version = change(history, random, version)
    return version


@option
def shaped(history, random, version):
    delivery = random.choice([{}] * 5 + [{"priority": "high"}, {"max_retries": 1}, {"spread_seconds": 30}])
    return replace(version, delivery=version.delivery | delivery) if len(version.addresses) < 1_000 else version


def _describe(version, history):
    ahead, size = version.send_at - history.clock.seconds(), len(version.addresses)
    options = version.delivery | version.fields
    return f"{version.label}: {size} by {next(iter(version.to))}, in {ahead:.0f} s, {version.guarantee}, {options}"


def book(history, random, case):
    version = new_version(history, random, case)
    by_put, body = random.random() < 0.5, version.body(case.name)
    request = ("PUT", f"{ALL}/{case.name}", body) if by_put else ("POST", ALL, body, {"Idempotency-Key": case.name})
    status, reply = history.ask(*request, repeat=not by_put)
    if status == 503:  # This caller looks before it repeats, so a booking that half landed gets no second push.
        status, reply = history.ask("GET", f"{ALL}/{case.name}")
        if status == 404:
            status, reply = history.ask(*request)
    history.note(case.name, f"book {_describe(version, history)}: {status}")
    assert status < 300, f"a booking got {status}: {reply}"
    case.booked_at, case.promise = history.clock.seconds(), Promise(reply["id"], version)


@action(3)
def edit(history, random, case):
    promise = case.promise
    by_patch = promise.halt != "cancelled" and random.random() < 0.5
    keeps_audience = by_patch and random.random() < 0.5 and len(promise.version.addresses) < 100
    version = new_version(history, random, case, audience_of=promise.version if keeps_audience else None)
    method, headers, body = "PUT", {"If-Match": "*"}, version.body(case.name)
    if by_patch:
        method, headers = "PATCH", {}
        body["delivery"] = dict.fromkeys(promise.version.delivery) | body["delivery"]
        body = dict.fromkeys(promise.version.fields) | body
        if keeps_audience:
            del body["to"]
    began = history.clock.seconds()
    status, reply = history.ask(method, f"{ALL}/{promise.id}", body, headers)
    history.note(case.name, f"{method} {_describe(version, history)}: {status}")
    assert status == 200 or reply["code"] == "already_started", f"an edit got {status}: {reply}"
    # A repeat that is refused because sending has begun says nothing about the first try.
    if status == 200 or history.get(promise.id)["name"] == version.label:
        promise.version, case.shown, case.booked_at = version, None, history.clock.seconds()
        if promise.halt == "cancelled":
            promise.halt = promise.final = None
            case.halts[-1][1] = began


@check_case
def only_the_last_revision_in_its_time(history, case):
    version = case.promise.version
    for request in history.requests[case.name]:
        assert_current(version, request.message["data"]["version"], request.address)
        start = start_in(version, zone_of(history, version, request.address))
        assert_timely(replace(version, send_at=start), max(request.left_after, min(request.at, start)), request)


@check_history
def every_booking_is_stored_once(history):
    stored = sorted(it["id"] for it in history.items(ALL))
    promised = sorted([*(case.promise.id for case in history.cases if case.promise), *history.other_ids])
    assert history.violations or stored == promised, f"stored or promised, not both: {set(stored) ^ set(promised)}"
