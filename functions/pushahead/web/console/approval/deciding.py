"""The buttons that approve and reject. Each carries the revision that was on screen."""

from flask import Response, request

from pushahead.approval.deciding import RejectInput
from pushahead.booking import control
from pushahead.reservations.reservation import Reservation
from pushahead.schedules import edit
from pushahead.schedules.schedule import Schedule
from pushahead.values.errors import Stale, WrongState
from pushahead.values.inputs import checked
from pushahead.web.console.approval.queue import is_waiting
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.routing import caller, cloud

ONE_OF_EITHER = "/<any(reservations, schedules):collection>/<id>"


@page("GET", f"{ONE_OF_EITHER}/decision", "book")
def decision(collection: str, id: str) -> Response:
    """The buttons of an open review. They keep its revision, whatever has been saved since."""
    record = cloud().store.require(Reservation if collection == Reservation.collection else Schedule, id)
    seen = request.args.get("revision", 0, type=int)
    return render("approval/_decision.html", record=record, seen=seen, is_waiting=is_waiting(record))


@page("POST", f"{ONE_OF_EITHER}/<any(approve, reject):verb>", "book")
def decide(collection: str, id: str, verb: str) -> Response:
    is_push, seen = collection == Reservation.collection, frozenset({request.form.get("revision", "")})
    try:
        if verb == "approve":
            after = (control.approve if is_push else edit.approve)(id, cloud(), by=caller(), if_match=seen)
            done = "approved" if after.is_open and after.approval and after.approval.by == caller() else "not_waiting"
        else:
            # A browser counts a line break as one character, and sends it as two.
            comment = checked(RejectInput, {"comment": request.form.get("comment", "").replace("\r\n", "\n")}).comment
            after = (control.reject if is_push else edit.reject)(id, comment, cloud(), by=caller(), if_match=seen)
            done = "taken_back" if after.is_work_of(caller()) else "rejected"
    except Stale:
        done = f"edited_before_{verb}"
    except WrongState:
        done = "not_waiting"
    return go(link("reservation" if is_push else "schedule", id=id, done=done))
