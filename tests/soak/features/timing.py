"""Local time, quiet hours and FCM's peaks. Nobody gets a push while one of them holds it back."""

from dataclasses import replace

from tests.soak.extensions import check_case, may_skip, option, setup
from tests.soak.features.control import GRACE_SECONDS
from tests.soak.timetable import free_at, on_the_clock, start_in, zone_of
from tests.support.product import DAY, MINUTE

EARLIEST = "Pacific/Kiritimati"  # A push by its local time starts at once, among the rounds' faults.
CATEGORY = "daytime"
# In minutes from the push's time. A send may be due in them, or run into them.
QUIET_SPANS = [(-60, 2), (-60, 4), (1, 4), (1, 4), (-1, 480), (1, 480)]
LATEST_START = 5 * MINUTE  # A booking may be this far past and still go.


def _hours(at, span):
    start, end = (f"{on_the_clock(at + minutes * MINUTE, EARLIEST):%H:%M}" for minutes in span)
    return {"from": start, "to": end}


@setup
def give_a_category_quiet_hours(history):
    history.state["category's hours"] = hours = _hours(history.clock.seconds(), (1, 6))
    history.settings(categories={CATEGORY: {"quiet_hours": hours}})


@option
def held_back(history, random, version):
    # The other checks know of one expiry only.
    is_by_zone = version.addresses[0] in history.devices
    if version.lifetime < DAY or random.random() > (0.6 if is_by_zone else 0.15):
        return version
    delivery, quiet_hours = {"local_time": True} if random.random() < 0.5 else {}, []
    zone = "Asia/Tokyo" if delivery and random.random() < 0.3 else EARLIEST
    fields = {"time_zone": zone, "send_at": f"{on_the_clock(version.send_at, zone):%Y-%m-%d %H:%M:%S}"}
    if random.random() < 0.5:
        delivery["quiet_hours"] = _hours(version.send_at, random.choice(QUIET_SPANS))
        quiet_hours.append(delivery["quiet_hours"])
    if random.random() < 0.3 and not version.follows:  # A follow-up keeps the earlier push's category.
        fields["category"] = CATEGORY
        quiet_hours.append(history.state["category's hours"])
    if random.random() < 0.25:
        delivery["avoid_peaks"] = True
    return replace(
        version, fields=version.fields | fields, delivery=version.delivery | delivery, quiet_hours=tuple(quiet_hours)
    )


@may_skip("TIME_PASSED")
def their_time_had_passed(history, case, address):
    version = case.promise.version
    return version.delivery.get("local_time") and start_in(version, zone_of(history, version, address)) < case.booked_at


@check_case
def nobody_gets_it_before_their_time_or_in_their_quiet_hours(history, case):
    version, requests = case.promise.version, history.requests[case.name]
    for request in requests:
        zone = zone_of(history, version, request.address)
        free = free_at(version, zone, request.left_after - GRACE_SECONDS)
        assert free <= request.at, f"sent {free - request.at:.0f} s too soon for {zone}: {request}"
        assert start_in(version, zone) >= version.made_at - LATEST_START, f"its time had passed in {zone}: {request}"
    if requests:
        history.count("pushes at local time", "local_time" in version.delivery)
        history.count("pushes with quiet hours", bool(version.quiet_hours))
        history.count("pushes that avoid peaks", "avoid_peaks" in version.delivery)
    starts = [(zone, start_in(version, zone)) for it in requests for zone in [zone_of(history, version, it.address)]]
    history.count("requests at another zone's time", sum(start != version.send_at for _, start in starts))
    history.count("requests that quiet hours or peaks put off", sum(free_at(version, *it) > it[1] for it in starts))
