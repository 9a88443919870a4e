"""Setting and moving the local cloud's clock."""

import time
from datetime import UTC, datetime, timedelta

from tests.support.product import DAY


def start_clock_at(folder, moment):
    """Call it before the local cloud starts: a running clock only moves forward."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "clock").write_text(repr(datetime.fromisoformat(moment).timestamp() - time.time()))


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def skip(product, by):
    """Moves the clock with nothing running, as an outage would."""
    product.local.clock.jump_to(product.local.clock.seconds() + by)


def skip_to(product, moment):
    """As `skip`, to a datetime or a time as the API writes it."""
    product.local.clock.jump_to(seconds(moment) if isinstance(moment, str) else moment.timestamp())


def fast_forward(product, by):
    """As `advance`, but only the last two days are lived through, since each day's sweep takes time."""
    lived = min(by, 2 * DAY)
    skip(product, by - lived)
    product.advance(lived)


def go_to(product, moment):
    product.advance_to(moment.isoformat())


def start_of_day(product, month=1, day=10):
    """Moves to midnight UTC on this date next year, so that a test knows the season and the time of day."""
    midnight = datetime(product.now().year + 1, month, day, tzinfo=UTC)
    skip_to(product, midnight)
    return midnight


def hours(count):
    return timedelta(hours=count)


def days(count):
    return timedelta(seconds=count * DAY)
