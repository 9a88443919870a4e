"""The routes for following a CMS."""

from flask import Response
from pydantic import Field

from pushahead.cms.sync import SyncAction, sync
from pushahead.cms.wishes import SyncInput, read_wish
from pushahead.reservations.views import ReservationView
from pushahead.results.outcomes import view
from pushahead.values.stored import Value
from pushahead.web.routing import Routes, answer, caller, cloud, json_body

routes = Routes("cms")


class SyncResult(Value, frozen=True):
    action: SyncAction
    detail: str = Field(description="The action in a sentence, for an editor.")
    reservation: ReservationView | None


@routes.on(
    "POST", "/v1/reservations/<id>/sync", "write", body={"application/json": SyncInput}, answers={200: SyncResult}
)
def sync_reservation(id: str) -> Response:
    """Say what a post wants now. Whatever the order and the repeats, its push follows the highest version."""
    synced = sync(id, read_wish(json_body(), cloud()), cloud(), by=caller())
    shown = view(synced.push, cloud()) if synced.push else None
    return answer(SyncResult(action=synced.action, detail=synced.detail, reservation=shown))
