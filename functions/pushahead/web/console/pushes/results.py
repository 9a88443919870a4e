"""Looking up recipients, and downloading them all."""

import math
import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Literal

from flask import Response, request
from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.reservations.outcomes import Outcome, Result
from pushahead.reservations.reservation import Reservation
from pushahead.results.outcomes import results, view
from pushahead.results.result_csv import result_csv
from pushahead.values.cursors import Page, encode_cursor
from pushahead.values.errors import NotFound
from pushahead.values.inputs import Input
from pushahead.web.console import visit
from pushahead.web.console.pages import go, link, page, query, render
from pushahead.web.console.pushes.absence import left_out
from pushahead.web.console.sealing import seal, unseal
from pushahead.web.routing import cloud

ROWS_A_PAGE = 100
SHORT_PAGES = 10  # How far one look-up goes through pages with nothing on them before it offers to go on.
SHARDS_A_FILE = 100  # A download must end within the function's timeout, and open in a spreadsheet.
ROWS_A_PIECE = 10_000


class Search(Input, frozen=True, extra="ignore"):
    q: str | None = None  # What was typed, sealed.
    way: Literal["address", "user_id"] | None = None  # What it is being tried as.
    outcome: Outcome | None = None
    cursor: str | None = None
    part: Annotated[int, Field(ge=1)] | None = None

    def page(self, reservation: Reservation, text: str, services: Cloud, *, limit: int) -> Page[Result]:
        address, user_id = (None, text or None) if self.way == "user_id" else (text or None, None)
        outcome, cursor = self.outcome, self.cursor
        return results(
            reservation, services, outcome=outcome, address=address, user_id=user_id, limit=limit, cursor=cursor
        )


def csv_parts(reservation: Reservation) -> int:
    return max(1, math.ceil(reservation.plan.shards / SHARDS_A_FILE))


@page("GET POST", "/reservations/<id>/results", "look_up")
def look_up(id: str) -> Response:
    if not visit.reading():
        typed = request.form.get("text", "").strip()
        return go(link("look_up", id=id, q=typed and seal(typed)))
    reservation, search = cloud().store.require(Reservation, id), query(Search)
    text, from_start = unseal(search.q), search.cursor is None
    rows, cursor = _rows(reservation, search, text)
    if text and not (rows or cursor or search.way == "user_id" or reservation.booking.to.inline):
        search, from_start = search.model_copy(update={"way": "user_id", "cursor": None}), True
        rows, cursor = _rows(reservation, search, text)
    # Who is missing can be told only from a search that began and ended on this page, or that found nobody.
    complete = text and cursor is None and (from_start or not rows)
    return render(
        "pushes/results.html",
        it=view(reservation, cloud()),
        record=reservation,
        search=search,
        text=text,
        rows=rows,
        cursor=cursor,
        left_out=left_out(text, {row.address for row in rows}, reservation, cloud()) if complete else [],
        files=csv_parts(reservation),
    )


def _rows(reservation: Reservation, search: Search, text: str) -> tuple[list[Result], str | None]:
    rows = list[Result]()
    for _ in range(SHORT_PAGES):
        found = search.page(reservation, text, cloud(), limit=ROWS_A_PAGE - len(rows))
        rows, search = rows + found.items, search.model_copy(update={"cursor": found.next_cursor})
        if search.cursor is None or len(rows) == ROWS_A_PAGE:
            break
    return rows, search.cursor


@page("GET", "/reservations/<id>/results.csv", "look_up")
def download(id: str) -> Response:
    """Streamed, which Cloud Run's limit on a response's size doesn't apply to. With no part, it has every row."""
    services, search = cloud(), query(Search)
    reservation, start, text = services.store.require(Reservation, id), None, unseal(search.q)
    if search.q and not text:
        raise NotFound("not_found", "That look-up was from an earlier session. Type it again.")
    if search.part:
        if search.part > csv_parts(reservation):
            raise NotFound("not_found", "The results have no such part.")
        end = min(reservation.plan.shards, search.part * SHARDS_A_FILE)
        reservation = reservation.but(plan=reservation.plan.but(shards=end))
        start = encode_cursor(((search.part - 1) * SHARDS_A_FILE, 0))

    compares = reservation.booking.track or bool(reservation.booking.variants)

    def pieces() -> Iterator[str]:
        cursor, header = start, True
        while header or cursor:
            found = search.model_copy(update={"cursor": cursor}).page(reservation, text, services, limit=ROWS_A_PIECE)
            yield result_csv(found.items, header=header, all_columns=compares)
            cursor, header = found.next_cursor, False

    rest = pieces()
    # Trouble with the first piece can still be an error page. Later, it breaks the download off.
    response = Response(chain([next(rest)], rest), mimetype="text/csv")
    name = "-".join(str(word) for word in (re.sub(r"\W", "-", id), search.outcome or "results", search.part) if word)
    response.headers.set("Content-Disposition", "attachment", filename=f"{name}.csv")
    return response
