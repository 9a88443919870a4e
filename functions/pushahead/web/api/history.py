"""The route for the history of changes."""

from flask import Response

from pushahead.booking.inputs import Id
from pushahead.project.history import ChangeView, History
from pushahead.values.cursors import Page
from pushahead.web.routing import Paging, Routes, answer, cloud

routes = Routes("history")


class HistoryFilter(Paging, frozen=True):
    reservation_id: Id | None = None
    schedule_id: Id | None = None


@routes.on("GET", "/v1/history", "read", query=HistoryFilter, answers={200: Page[ChangeView]})
def list_history(query: HistoryFilter) -> Response:
    """List who changed what, newest first."""
    wanted = History(cloud().store).newest(reservation_id=query.reservation_id, schedule_id=query.schedule_id)
    found, cursor = wanted.page(query.limit, query.cursor)
    items = [ChangeView.of(it) for it in found if query.schedule_id in (None, it.schedule_id)]
    return answer(Page(items=items, next_cursor=cursor))
