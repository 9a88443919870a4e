"""The list of reservations, with what is urgent on top."""

from functools import partial
from itertools import groupby

from flask import Response, request

from pushahead.cloud.side_by_side import side_by_side
from pushahead.project.current import current_settings
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.results.outcomes import views
from pushahead.values.errors import Json
from pushahead.values.inputs import fingerprint
from pushahead.web.console import visit
from pushahead.web.console.approval.queue import is_queued, queue
from pushahead.web.console.name_search import page_named
from pushahead.web.console.open_pages import WHOLE_PAGE_SECONDS, soonest_poll, version_of
from pushahead.web.console.pages import here, page, render
from pushahead.web.console.parameters import readable
from pushahead.web.console.pushes.filters import STATUS_CHOICES, Filters
from pushahead.web.console.pushes.release import can_resume, push_release
from pushahead.web.console.schedules import all_waiting
from pushahead.web.console.settings import health
from pushahead.web.console.wording.states import BOOKED, State, state
from pushahead.web.routing import cloud

ROWS_A_PAGE, ACTIVE_READ = 50, 12
CARDS_SHOWN = 4  # Besides those that are sending. More would push the list off the screen.
LIST_COOKIE, LIST_KEPT_SECONDS = "pushahead_list", 3_600
LONGEST_KEPT = 3_000  # A browser drops a cookie of over 4 KB.


@page("GET", "", "view")
def reservations() -> Response:
    (filters, ignored), clocks, now = readable(Filters), visit.viewer_tzinfo(), cloud().clock.now()
    (start, until), all_stopped = filters.span(now), current_settings(cloud()).values.paused
    wanted = Reservations(cloud().store).listed(
        statuses=filters.statuses,
        origins=filters.origins,
        schedule_id=filters.schedule,
        start=start,
        until=until,
        descending=filters.view == "past" or filters.is_latest_first,
    )

    def belongs(push: Reservation) -> bool:
        """A draft with no time is stored under the moment that it was saved, which is no day of its own."""
        is_on_no_day = push.is_undated and push.is_open and (start or until)
        return filters.admits(state(push, now, all_stopped)) and not is_on_no_day

    found, cursor = page_named(wanted, filters.name, ROWS_A_PAGE, filters.cursor, only=belongs)
    cards, undated = _active(filters), [it for it in found if it.is_undated]
    if filters == Filters(origin=filters.origin):
        undated = [it for it in cards["paused"] if it.is_undated]
    shown = views((it for it in found if not it.is_undated), cloud())
    searches = filters.name or isinstance(filters.status, State)  # Either can read too much to repeat.
    response = render(
        "pushes/list.html",
        days=[list(items) for _, items in groupby(shown, lambda it: it.send_at.astimezone(clocks).date())],
        undated=views(undated, cloud()),
        queue=queue(),
        cursor=cursor,
        statuses=STATUS_CHOICES,
        ignored=ignored,
        late=[chore for chore in health() if chore.late],
        waiting=all_waiting(),
        page_every=None if searches else WHOLE_PAGE_SECONDS,
        **cards,
    )
    if not ignored and len(here()) <= LONGEST_KEPT:
        visit.set_cookie(response, LIST_COOKIE, here(), LIST_KEPT_SECONDS)
    return response


@page("GET", "/active", "view")
def active() -> Response:
    return render("pushes/_active.html", **_active(readable(Filters)[0]))


def last_list() -> str | None:
    """The list as it was last filtered, for a push's page to lead back to."""
    address = visit.own_page(request.cookies.get(LIST_COOKIE))
    return address if address.startswith(f"{visit.own_page(None)}?") else None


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
    # The page has other places for what waits for approval, and for drafts with no time.
    found = sorted({it.id: it for it in due + begun if not (it.is_undated or is_queued(it))}.values(), key=_urgency)
    shown = max(CARDS_SHOWN, sum(it.status == "sending" for it in found) + 1)
    unshown = found[shown:] + [some[0] for some, cursor in pages if some and cursor]
    unmentioned = [it for it in ahead if not (it.started_at or is_queued(it))]
    return {
        "filters": filters,
        "push_release": push_release,
        "can_resume": can_resume,
        "paused": [it for it in (*due, *ahead) if it.is_paused],
        "active": views(found[:shown], cloud()),
        "more": sorted({"halted" if it.is_paused else "going" for it in unshown}),
        "paused_ahead": later.count() - len(begun) if more_ahead else len(unmentioned),
        "version": fingerprint({it.id: version_of(it) for it in (*due, *ahead)}),
        "every": soonest_poll(found, now),
    }


def _urgency(reservation: Reservation) -> tuple[bool, bool, bool]:
    """What is sending comes first, so that nothing can hide a stop button. Then what is half sent, then what is due."""
    return reservation.status != "sending", not reservation.started_at, reservation.status == "paused"
