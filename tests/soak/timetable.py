"""When a booking may reach a device, as the manual states it. It uses none of the product's code."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from tests.support.product import MINUTE

PEAK_EVERY, PEAK_MARGIN = 15 * MINUTE, 2 * MINUTE


def on_the_clock(at, zone):
    return datetime.fromtimestamp(at, ZoneInfo(zone))


def zone_of(history, version, address):
    return history.devices.get(address, {}).get("time_zone") or version.fields.get("time_zone", "UTC")


def start_in(version, zone):
    if not version.delivery.get("local_time"):
        return version.send_at
    return on_the_clock(version.send_at, version.fields["time_zone"]).replace(tzinfo=ZoneInfo(zone)).timestamp()


def free_at(version, zone, at):
    """The first moment from `at` on at which nothing holds the push back in this zone."""
    ends = [start_in(version, zone), *(_end_of(hours, zone, at) for hours in version.quiet_hours)]
    if version.delivery.get("avoid_peaks"):
        ends.append(at - (at + PEAK_MARGIN) % PEAK_EVERY + 2 * PEAK_MARGIN)
    return at if max(ends) <= at else free_at(version, zone, max(ends))


def _end_of(hours, zone, at):
    """`at` itself, if that is outside them."""
    now = on_the_clock(at, zone)
    start, end = (datetime.combine(now, time.fromisoformat(hours[it]), now.tzinfo) for it in ("from", "to"))
    is_quiet = start <= now < end if start < end else not end <= now < start
    return (end + timedelta(days=end <= now)).timestamp() if is_quiet else at


def free_times(history, version, addresses):
    """From now on, with one for each zone that these addresses are in."""
    now = history.clock.seconds()
    return [free_at(version, zone, now) for zone in {zone_of(history, version, it) for it in addresses}]
