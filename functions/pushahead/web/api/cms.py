"""The routes for following a CMS."""

from flask import Response, current_app, request
from pydantic import Field

from pushahead.cms.hooks import edit
from pushahead.cms.hooks.dry_run import DryRun, dry_run
from pushahead.cms.hooks.edit import HookInput, HookView
from pushahead.cms.hooks.records import Deliveries, DeliveryView, Hook, Hooks, require_hook
from pushahead.cms.sync import SyncAction, sync
from pushahead.cms.vendors.fields import read_body
from pushahead.cms.wishes import SyncInput, read_wish
from pushahead.reservations.views import ReservationView
from pushahead.results.outcomes import view
from pushahead.values.cursors import Page
from pushahead.values.stored import Value
from pushahead.web.routing import Paging, Routes, account, answer, caller, cloud, if_match, json_body
from pushahead.web.webhooks import Webhook, webhook_call

routes = Routes("cms")

HOOK = "/v1/hooks/<name>"


class SyncResult(Value, frozen=True):
    action: SyncAction
    detail: str = Field(description="The action in a sentence, for an editor.")
    reservation: ReservationView | None


@routes.on(
    "POST", "/v1/reservations/<id>/sync", "book", body={"application/json": SyncInput}, answers={200: SyncResult}
)
def sync_reservation(id: str) -> Response:
    """Say what a post wants now. Whatever the order and the repeats, its push follows the highest version."""
    synced = sync(id, read_wish(json_body(), cloud()), cloud(), by=caller())
    shown = view(synced.push, cloud()).seen_by(account()) if synced.push else None
    return answer(SyncResult(action=synced.action, detail=synced.detail, reservation=shown))


def shown_hook(hook: Hook) -> HookView:
    """In local mode, the API's own server is the gateway too."""
    is_gateway = "tokens" in current_app.extensions
    return HookView.of(hook, request.url_root.rstrip("/") if is_gateway else cloud().config.app_gateway_url)


@routes.on(
    "PUT",
    HOOK,
    "administer",
    body={"application/json": HookInput},
    answers={201: HookView, 200: HookView},
    headers=("If-Match",),
)
def put_hook(name: str) -> Response:
    """Make or replace a hook, through which a CMS books pushes."""
    hook, created = edit.put(name, json_body(), cloud(), by=caller(), if_match=if_match())
    return answer(shown_hook(hook), 201 if created else 200, revision=hook.revision, location=f"/v1/hooks/{hook.id}")


@routes.on("GET", HOOK, "administer", answers={200: HookView})
def get_hook(name: str) -> Response:
    """Read a hook. Its secret is never shown."""
    hook = require_hook(name, cloud())
    return answer(shown_hook(hook), revision=hook.revision)


@routes.on("GET", "/v1/hooks", "administer", query=Paging, answers={200: Page[HookView]})
def list_hooks(query: Paging) -> Response:
    """List hooks by name."""
    found, cursor = Hooks(cloud().store).every().page(query.limit, query.cursor)
    return answer(Page(items=[shown_hook(hook) for hook in found], next_cursor=cursor))


@routes.on("DELETE", HOOK, "administer", answers={204: None}, headers=("If-Match",))
def delete_hook(name: str) -> Response:
    """Delete a hook. The pushes that it has booked stay."""
    edit.delete(name, cloud(), by=caller(), if_match=if_match())
    return Response(status=204)


@routes.on("GET", f"{HOOK}/deliveries", "administer", query=Paging, answers={200: Page[DeliveryView]})
def list_hook_deliveries(name: str, query: Paging) -> Response:
    """List the last week's calls, newest first, each with what it led to."""
    wanted = Deliveries(cloud().store).of(require_hook(name, cloud()), cloud().clock.now())
    found, cursor = wanted.page(query.limit, query.cursor)
    return answer(Page(items=[DeliveryView.of(delivery) for delivery in found], next_cursor=cursor))


@routes.on(
    "POST", f"{HOOK}/test", "administer", body={"application/json": Webhook}, body_required=False, answers={200: DryRun}
)
def test_hook(name: str) -> Response:
    """See the booking that a webhook's body would make, or with no body a made-up entry's. Nothing is stored."""
    hook, call = require_hook(name, cloud()), webhook_call()
    return answer(dry_run(hook, call.headers, read_body(call.body) if call.body.strip() else None, cloud()))
