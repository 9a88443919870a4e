"""A reservation's page, and its buttons."""

from flask import Response, request

from pushahead.booking import control
from pushahead.experiments.winners import best_of
from pushahead.project.current import current_settings
from pushahead.reservations.outcomes import DUPLICATE, WITHDRAWN
from pushahead.reservations.queries import Reservations
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.trials import Winner
from pushahead.reservations.views import ReservationView
from pushahead.results.outcomes import view, views
from pushahead.sending.finish import tally_so_far
from pushahead.values.errors import Json
from pushahead.web.console.history import latest_changes
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.pushes.chart import rate_chart
from pushahead.web.console.pushes.following import WHOLE_PAGE_SECONDS, next_look, short_hash
from pushahead.web.console.pushes.listing import last_list
from pushahead.web.console.pushes.pace import why_slow
from pushahead.web.console.pushes.results import csv_parts
from pushahead.web.console.resuming import check_same_pause
from pushahead.web.routing import caller, cloud

TALLY_READS_A_SECOND = 50
FOLLOW_UPS_SHOWN = 10


@page("GET", "/reservations/<id>", "read")
def reservation(id: str) -> Response:
    found = cloud().store.require(Reservation, id)
    progress, tally = _progress(found), found.tally or tally_so_far(found, cloud())
    reasons = [
        (outcome, reason, count)
        for outcome in ("failed", "unknown", "skipped")
        for reason, count in sorted(tally.reasons.get(outcome, {}).items(), key=lambda pair: -pair[1])
    ]
    if progress["every"]:
        page_every = max(progress["every"], found.plan.shards // TALLY_READS_A_SECOND)
    else:  # Opens still arrive, a follow-up may be booked or move on, and a cancelled push may be booked again.
        changing = found.booking.track or progress["offers_follow_up"] or not found.started_at
        page_every = (
            WHOLE_PAGE_SECONDS if changing or any(not it.finished_at for it in progress["follow_ups"]) else None
        )
    return render(
        "pushes/push.html",
        **progress,
        page_every=page_every,
        last_list=last_list(),
        has_results=bool(found.plan.shards or found.booking.to.inline),
        files=csv_parts(found),
        chart=rate_chart(tally),
        reasons=reasons,
        verdict=_verdict(progress["it"]),
        **latest_changes(reservation_id=id),
    )


@page("GET", "/reservations/<id>/progress", "read")
def progress(id: str) -> Response:
    return render("pushes/_progress.html", **_progress(cloud().store.require(Reservation, id)))


@page("POST", "/reservations/<id>/<any(pause, resume, cancel):verb>", "write")
def control_reservation(id: str, verb: str) -> Response:
    if verb == "resume":
        control.resume(id, cloud(), by=caller(), variant=request.args.get("variant"), check=_check_as_shown)
    elif verb == "pause":
        control.pause(id, cloud(), by=caller())
    else:
        control.cancel(id, cloud(), by=caller())
    return go(link("reservation", id=id))


def _check_as_shown(reservation: Reservation) -> None:
    if reservation.paused_by:
        check_same_pause(reservation.revision, paused_by=reservation.paused_by, resumes=reservation.resumes)


def _verdict(push: ReservationView) -> Winner | None:
    counts = push.variant_counts or {}
    return push.winner or (best_of(counts) if push.track and any(it.accepted for it in counts.values()) else None)


def _progress(reservation: Reservation) -> Json:
    later = (
        Reservations(cloud().store).following(reservation.id).page(FOLLOW_UPS_SHOWN)[0]
        if reservation.finished_at
        else []
    )
    # Once a follow-up has started, those whom it misses are booked from its own page.
    followed = any(it.started_at or it.editable for it in later)
    return {
        "it": view(reservation, cloud()),
        "record": reservation,
        "expires_at": reservation.timetable(current_settings(cloud())).last_expiry(reservation.starts_at),
        "every": next_look(reservation, cloud().clock.now()),
        "mark": short_hash(reservation),
        "pace": why_slow(reservation, cloud()),
        "follow_ups": views(later, cloud()),
        "offers_follow_up": _reachable(reservation) > 0 and not followed,
    }


def _reachable(reservation: Reservation) -> int:
    """Those it missed, less the dead, those who said no and those who had it at another address."""
    if (tally := reservation.tally) is None:
        return 0
    missed = tally.count("failed") + tally.count("skipped")
    return missed - tally.dead - sum(tally.reasons.get("skipped", {}).get(it, 0) for it in (WITHDRAWN, DUPLICATE))
