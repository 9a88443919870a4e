"""Checked against zoneinfo directly, by watching each zone's clock."""

from datetime import UTC, datetime, time, timedelta
from random import Random

import pytest

from pushahead.audiences.kinds import registry
from pushahead.project.settings import StoredSettings
from pushahead.reservations.bookings import Booking
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.timetable import Timetable, lifetime
from pushahead.values.times import parse_send_at
from pushahead.values.zones import zone
from tests.support.audiences import register
from tests.support.clock import days, hours, start_of_day
from tests.support.product import DAY, tokens
from tests.support.reservations import arrivals
from tests.support.zones import ZONES

QUARTER = timedelta(minutes=15)
# Clocks change around these: in North America, Europe, Australia, Chile and Egypt.
CHANGES = ["2027-03-14", "2027-03-28", "2027-04-04", "2027-04-30", "2027-09-05", "2027-10-31", "2027-11-07"]


def is_quiet(moment, name, quiet):
    start, end = (time.fromisoformat(quiet[edge]) for edge in ("from", "to"))
    shown = moment.astimezone(zone(name)).time()
    return start <= shown < end if start < end else not end <= shown < start


def expected_start(planned, name, quiet):
    moment = planned.astimezone(UTC)
    while quiet and is_quiet(moment, name, quiet):
        moment += QUARTER
    return moment


@pytest.mark.parametrize("seed", range(14))
def test_each_zone_starts_at_its_own_time_and_never_in_its_quiet_hours(seed):
    random, home = Random(seed), Random(seed).choice(ZONES)
    wall = datetime.fromisoformat(CHANGES[seed % len(CHANGES)]) + QUARTER * random.randrange(-24, 16)
    edges = [f"{quarter // 4:02}:{quarter % 4 * 15:02}" for quarter in random.sample(range(96), 2)]
    quiet, local = dict(zip(("from", "to"), edges, strict=True)) if seed % 4 else None, seed % 4 < 3
    booking = Booking(to={"source": "all"}, message={}, delivery={"local_time": local, "quiet_hours": quiet})
    booked_at, settings = datetime(2027, 1, 1, tzinfo=UTC), StoredSettings()
    when, _ = parse_send_at(wall.isoformat(), home, now=booked_at)
    timetable = Timetable(booking, when, settings)
    first = timetable.first_start()
    last = timetable.last_expiry(first)

    nights = {}
    for name in ZONES:
        start = timetable.start_in(name)
        assert start == expected_start(wall.replace(tzinfo=zone(name if local else home)), name, quiet), name
        assert not timetable.had_passed_in(name, booked_at=booked_at)
        assert first <= start <= last - lifetime(booking)
        if quiet:  # Zones that share a start and clocks share a shard, and one of them speaks for its retries.
            night = [is_quiet(start + hours(hour), name, quiet) for hour in range(25)]
            assert nights.setdefault((start, timetable.clocks_in(name, start)), night) == night, name


@pytest.mark.slow
def test_a_device_in_every_zone_gets_one_push_on_the_night_that_europe_changes_its_clocks(product):
    register(product, *({"token": name, "time_zone": name} for name in ZONES))
    end_of_march = start_of_day(product, 3, 20) + days(11)
    wall = (end_of_march - days(end_of_march.isoweekday() % 7) + hours(2.5)).replace(tzinfo=None)
    quiet = {"from": "03:15", "to": "05:00"}  # Only where 02:30 is skipped does the push land in these.
    delivery = {"local_time": True, "quiet_hours": quiet}
    id = product.book({"all": True}, send_at=wall.isoformat(), time_zone="UTC", delivery=delivery)
    product.advance(14 * DAY)
    assert product.counts(id) == {"accepted": len(ZONES)}
    got = arrivals(product)
    assert got == {name: [expected_start(wall.replace(tzinfo=zone(name)), name, quiet)] for name in ZONES}
    assert got["Europe/Paris"][0].astimezone(zone("Europe/Paris")).time() == time(5)


@pytest.mark.stand_in
@pytest.mark.slow
def test_a_device_costs_one_read_and_no_write_however_many_zones_there_are(product):
    """Each start time has a fixed cost, so this looks at that and at what more devices add to it."""
    zones = [f"Etc/GMT{offset:+}" for offset in range(-12, 12, 2)]

    def cost(devices):
        register(product, *({"token": it, "time_zone": zones[n % len(zones)]} for n, it in enumerate(devices)))
        day = product.now() + days(2)
        id = product.book({"all": True}, send_at=f"{day:%Y-%m-%d} 18:00Z", delivery={"local_time": True})
        before = product.local.usage.totals()
        product.advance(4 * DAY)
        used = {name: count - before[name] for name, count in product.local.usage.totals().items()}
        assert product.get(id)["status"] == "sent"
        return used

    few, many = cost(tokens(len(zones))), cost(tokens(3_000, start=len(zones)))
    assert few["reads"] <= 15 * len(zones)
    assert many["reads"] - few["reads"] <= 1.05 * 3_000
    assert many["writes"] - few["writes"] <= 0.05 * 3_000


@pytest.mark.slow
def test_a_send_to_many_zones_is_planned_in_longer_steps(product, monkeypatch):
    monkeypatch.setattr(registry, "PAGE", 10)
    everyone = tokens(330)
    register(product, *({"token": it, "time_zone": f"Etc/GMT{n % 22 - 11:+}"} for n, it in enumerate(everyone)))
    nine = {"send_at": f"{product.after(2 * DAY)[:10]} 09:00", "time_zone": "UTC", "delivery": {"local_time": True}}
    ids = product.book({"all": True}, **nine), product.book({"all": True})
    product.advance(4 * DAY)
    assert product.seen() == dict.fromkeys(everyone, 2)
    assert [len(product.local.cloud.store.get(Reservation, id).plan.steps) for id in ids] == [3, 9]
