"""Running totals by day, for a source of many sends. They outlast those sends."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Filter, Selection
from pushahead.cloud.records import FORMAT, Record
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Write
from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import Totals
from pushahead.values.zones import zone

# Firestore sums at most five fields in a query, and each of these groups has its index.
FIELD_GROUPS = (
    ("accepted", "failed", "skipped", "total", "unknown"),
    ("called_off", "dropped", "no_device", "not_in_segment", "opened"),
)
# A hundred writers a second then touch each document less than once a second. A sum reads a thousand for one read.
DOCUMENTS_A_DAY = 128


def adding(totals: Totals, amounts: Mapping[str, int], cloud: Cloud) -> list[Write]:
    """For a commit that is conditional, so that they are added once."""
    if not any(amounts.values()):
        return []
    key = Subtotal.key(f"{totals.series}/{totals.day}/{cloud.random.randrange(DOCUMENTS_A_DAY)}")
    fields = {"v": FORMAT, "series": totals.series, "day": totals.day.isoformat()}
    # A document that lacked one of a group's fields would be left out of all its sums.
    increments = {name: amounts.get(name, 0) for group in FIELD_GROUPS for name in group}
    return [Write(Subtotal.collection, key, fields, increments=increments)]


def day_of(moment: datetime, cloud: Cloud) -> date:
    """By the project's clock."""
    time_zone = current_settings(cloud, even_if_paused=True).values.time_zone
    return moment.astimezone(zone(time_zone or "UTC")).date()


class Subtotal(Record, frozen=True):
    """It is only ever added to and summed, so it has no body."""

    collection = "totals"
    hashes_id = True


class Subtotals(Collection[Subtotal]):
    kind = Subtotal

    def summed(self, series: str, day: date | None = None) -> dict[str, int]:
        """Of one day, or of all."""
        groups = side_by_side(lambda names: self._of(series, day).sums(*names), FIELD_GROUPS)
        return {name: amount for group in groups for name, amount in group.items()}

    def _of(self, series: str, day: date | None, order: tuple[str, ...] = ()) -> Selection[Subtotal]:
        that_day: list[Filter] = [("day", "==", day.isoformat())] if day else []
        return self._where(("series", "==", series), *that_day, order=order)

    def samples(self, now: datetime) -> Sequence[Selection[Subtotal]]:
        """A sum needs the same index as an order by its fields."""
        return [self._of("-", day, group) for day in (None, now.date()) for group in FIELD_GROUPS]
