"""Who changed what: in one push, in a schedule and its runs, in a trigger, or anywhere."""

from flask import Response, request

from pushahead.booking.inputs import Id
from pushahead.cloud.queries import Selection
from pushahead.project.history import Change, History
from pushahead.values.errors import Json
from pushahead.values.inputs import Input
from pushahead.web.console.hooks.links import openable_hooks
from pushahead.web.console.pages import link, page, query, render
from pushahead.web.console.triggers.links import existing_triggers
from pushahead.web.routing import cloud

ENTRIES_A_PAGE = 50
LATEST_SHOWN = 5  # A page that follows a send reads them again each time.


class Subject(Input, frozen=True, extra="ignore"):
    reservation_id: Id | None = None
    schedule_id: Id | None = None
    trigger: Id | None = None


@page("GET", "/history", "view")
def history() -> Response:
    subject = query(Subject).model_dump()
    changes, cursor = _newest(**subject).page(ENTRIES_A_PAGE, request.args.get("cursor"))
    older = cursor and link("history", cursor=cursor, **subject)
    linked_hooks = openable_hooks(change.hook for change in changes)
    triggers = existing_triggers(change.trigger for change in changes)
    return render("history.html", changes=changes, older=older, linked_hooks=linked_hooks, triggers=triggers, **subject)


def latest_changes(**subject: str) -> Json:
    changes, more = _newest(**subject).page(LATEST_SHOWN)
    return {"changes": changes, "all_changes": more and link("history", **subject)}


def _newest(trigger: str | None = None, **subject: str | None) -> Selection[Change]:
    entries = History(cloud().store)
    return entries.of_trigger(trigger) if trigger else entries.newest(**subject)
