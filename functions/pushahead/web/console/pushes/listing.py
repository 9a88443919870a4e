"""The list of reservations, with what is urgent on top."""

from datetime import date, datetime, time, timedelta
from functools import partial
from itertools import groupby
from typing import Annotated, Literal, get_args

from flask import Response, request
from pydantic import Field

from pushahead.booking.inputs import Id
from pushahead.cloud.side_by_side import side_by_side
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import LISTED_ORIGINS, Origin, Reservation, Status
from pushahead.results.outcomes import views
from pushahead.values.errors import Json
from pushahead.values.inputs import Input, fingerprint
from pushahead.values.zones import at_wall
from pushahead.web.console import visit
from pushahead.web.console.name_search import page_named
from pushahead.web.console.open_pages import WHOLE_PAGE_SECONDS, soonest_poll, version_of
from pushahead.web.console.pages import here, page, query, render
from pushahead.web.console.schedules import all_waiting
from pushahead.web.console.settings import health
from pushahead.web.routing import cloud

ROWS_A_PAGE, ACTIVE_READ = 50, 12
CARDS_SHOWN = 4  # Besides those that are sending. More would push the list off the screen.
BOOKED = ("enqueued", "pending")
LIST_COOKIE, LIST_KEPT_SECONDS = "pushahead_list", 3_600


class Filters(Input, frozen=True, extra="ignore"):
    view: Literal["upcoming", "past"] = "upcoming"
    status: Status | None = None
    origin: Literal[Origin, "all"] = "booked"
    day: Annotated[date, Field(ge=date(2000, 1, 1), le=date(2999, 1, 1))] | None = None
    schedule: Id | None = None
    name: Annotated[str, Field(max_length=200)] | None = None
    cursor: str | None = None

    @property
    def statuses(self) -> tuple[str, ...]:
        if self.status in BOOKED:
            return BOOKED
        return (self.status,) if self.status else ()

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


@page("GET", "", "view")
def reservations() -> Response:
    filters, clocks = query(Filters), visit.viewer_tzinfo()
    start, until = filters.span(cloud().clock.now())
    wanted = Reservations(cloud().store).listed(
        statuses=filters.statuses,
        origins=filters.origins,
        schedule_id=filters.schedule,
        start=start,
        until=until,
        descending=filters.view == "past" or filters.is_latest_first,
    )
    found, cursor = page_named(wanted, filters.name, ROWS_A_PAGE, filters.cursor)
    shown = views(found, cloud())
    response = render(
        "pushes/list.html",
        days=[list(items) for _, items in groupby(shown, lambda it: it.send_at.astimezone(clocks).date())],
        cursor=cursor,
        statuses=[status for status in get_args(Status) if status != "pending"],
        late=[chore for chore in health() if chore.late],
        waiting=all_waiting(),
        page_every=None if filters.name else WHOLE_PAGE_SECONDS,  # A search reads too much to repeat.
        **_active(filters),
    )
    visit.set_cookie(response, LIST_COOKIE, here(), LIST_KEPT_SECONDS)
    return response


@page("GET", "/active", "view")
def active() -> Response:
    return render("pushes/_active.html", **_active(query(Filters)))


def last_list() -> str | None:
    """The list as it was last filtered, for a push's page to lead back to."""
    address = visit.own_page(request.cookies.get(LIST_COOKIE))
    return address if address.startswith(f"{visit.HOME}?") else None


def _active(filters: Filters) -> Json:
    """The cards above the list: what is sending, paused or due."""
    now = cloud().clock.now()
    listed = partial(Reservations(cloud().store).listed, origins=filters.origins)
    # Paused ones are read from either side of now, so that no number of later ones can hide one that is half sent.
    later = listed(statuses=["paused"], start=now)
    wanted = [
        listed(statuses=["sending"], descending=True),
        listed(statuses=["paused"], until=now, descending=True),
        listed(statuses=BOOKED, until=now, descending=True),
        later,
    ]
    *pages, (ahead, more_ahead) = side_by_side(lambda it: it.page(ACTIVE_READ), wanted)
    due = [it for some, _ in pages for it in some]
    begun = [it for it in ahead if it.started_at]  # By local time, ahead of their own zone.
    found = sorted({it.id: it for it in due + begun}.values(), key=_urgency)
    shown = max(CARDS_SHOWN, sum(it.status == "sending" for it in found) + 1)
    unshown = found[shown:] + [some[0] for some, cursor in pages if some and cursor]
    return {
        "filters": filters,
        "active": views(found[:shown], cloud()),
        "more": sorted({BOOKED[0] if it.status in BOOKED else it.status for it in unshown}),
        "paused_ahead": (later.count() if more_ahead else len(ahead)) - len(begun),
        "version": fingerprint({it.id: version_of(it) for it in (*found, *ahead)}),
        "every": soonest_poll(found, now),
    }


def _urgency(reservation: Reservation) -> tuple[bool, bool, bool]:
    """What is sending comes first, so that nothing can hide a stop button. Then what is half sent, then what is due."""
    return reservation.status != "sending", not reservation.started_at, reservation.status == "paused"
