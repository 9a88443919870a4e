"""What the list of pushes can be narrowed to."""

from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal

from pydantic import Field

from pushahead.booking.inputs import Id
from pushahead.reservations.reservation import LISTED_ORIGINS, Origin
from pushahead.values.inputs import Input
from pushahead.values.zones import at_wall
from pushahead.web.console import visit
from pushahead.web.console.parameters import SearchWords, TimeCursor
from pushahead.web.console.wording.states import BOOKED, State

# Choices that take in every state of some statuses, each with its label.
Group = Literal["going", "halted"]
GROUPS: dict[Group, tuple[str, tuple[str, ...]]] = {
    "going": ("Any booked or under way", (*BOOKED, "sending")),
    "halted": ("Any paused or draft", ("paused",)),
}
STATUS_CHOICES = [(name, label) for name, (label, _) in GROUPS.items()] + [(it.value, it.label) for it in State]


class Filters(Input, frozen=True, extra="ignore"):
    view: Literal["upcoming", "past"] = "upcoming"
    status: State | Group | None = None
    origin: Literal[Origin, "all"] = "booked"
    day: Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))] | None = None
    schedule: Id | None = None
    name: SearchWords | None = None
    cursor: TimeCursor | None = None

    @property
    def statuses(self) -> tuple[str, ...]:
        """The stored ones to read through."""
        if isinstance(self.status, State):
            return self.status.statuses
        return GROUPS[self.status][1] if self.status else ()

    def admits(self, shown: State) -> bool:
        return shown is self.status or not isinstance(self.status, State)

    @property
    def origins(self) -> tuple[str, ...]:
        return LISTED_ORIGINS if self.origin == "all" else (self.origin,)

    @property
    def is_latest_first(self) -> bool:
        """Whatever the view. A trigger's sends are made as they fall due, so none is upcoming."""
        return bool(self.name) or self.origin == "trigger"

    def span(self, now: datetime) -> tuple[datetime | None, datetime | None]:
        if self.day:
            midnight, clocks = datetime.combine(self.day, time()), visit.viewer_tzinfo()
            return at_wall(midnight, clocks), at_wall(midnight + timedelta(days=1), clocks)
        if self.status or self.is_latest_first:  # Someone who looks for these wants them on either side of now.
            return None, None
        return (now, None) if self.view == "upcoming" else (None, now)
