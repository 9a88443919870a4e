"""The inbox and the clock, which only the local cloud has."""

from datetime import datetime
from itertools import groupby
from typing import Annotated

from flask import Response, request
from pydantic import Field

from pushahead.experiments.taps import Tap, opened_among, record_one
from pushahead.messages.receipts import receipt_in
from pushahead.values.errors import Json, NotFound
from pushahead.values.inputs import Input, checked, fingerprint
from pushahead.values.times import MAX_YEARS_AHEAD, parse_instant
from pushahead.web.console import visit
from pushahead.web.console.pages import go, link, page, render
from pushahead.web.console.wording import notification
from pushahead.web.routing import cloud

INBOX_SHOWN = 60
# A jump waits for the handlers that it wakes. Stopping short of a start lets the send be watched instead.
LEAD_SECONDS = 3


class Jump(Input, frozen=True):
    seconds: Annotated[float, Field(ge=0, le=(MAX_YEARS_AHEAD + 1) * 366 * 86_400)]


@page("GET", "/inbox", "look_up")
def inbox() -> Response:
    accepted = _local().inbox()
    latest = [_tile(item) for item in reversed(accepted[-INBOX_SHOWN:])]
    opened = opened_among([item["receipt"] for item in latest if item["receipt"]], cloud())
    clocks = visit.viewer_tzinfo()
    days = [list(items) for _, items in groupby(latest, lambda item: item["at"].astimezone(clocks).date())]
    template = "_inbox.html" if "live" in request.args else "inbox.html"
    return render(template, days=days, shown=len(latest), total=len(accepted), opened=opened)


@page("POST", "/inbox/open", "feed")
def open_message() -> Response:
    _local()
    record_one(Tap(receipt=request.form.get("receipt", "")), cloud())
    return go(link("inbox", _anchor=request.form.get("tile")))


@page("POST", "/clock", "administer")
def move_clock() -> Response:
    local = _local()
    seconds: object = request.form.get("seconds")
    if start := request.form.get("before"):
        seconds = max(0, (parse_instant(start, "before") - cloud().clock.now()).total_seconds() - LEAD_SECONDS)
    if seconds := checked(Jump, {"seconds": seconds}).seconds:
        local.advance(seconds)
    return go(visit.own_page(request.form.get("next")))


def _tile(item: Json) -> Json:
    message = {"apns": item["message"]} if item["provider"] == "apns" else item["message"]
    return item | {
        "id": f"tile-{fingerprint(item)[:16]}",
        "at": datetime.fromisoformat(item["at"]),
        "text": notification(message),
        "receipt": receipt_in(message),
    }


def _local() -> visit.Local:
    if local := visit.local():
        return local
    raise NotFound("not_found", "Only local mode has an inbox and a clock to move.")
