"""Answers a CMS's call. Once its signature is right, whatever becomes of it is a delivery and never an error."""

from contextlib import suppress
from typing import NamedTuple

from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import save_with_effects
from pushahead.cloud.logs import Event, log
from pushahead.cms.hooks.records import Delivery, Hook, HookAction, require_hook
from pushahead.cms.hooks.wishes import EntryAtHook
from pushahead.cms.posts import read_post
from pushahead.cms.sync import Synced, sync
from pushahead.cms.vendors import VENDORS
from pushahead.cms.vendors.entries import Call, Ignored
from pushahead.cms.vendors.fields import read_body
from pushahead.cms.wishes import UnusablePush, Wish
from pushahead.project.notices.delivery import new_notice
from pushahead.reservations.reservation import EntryLink
from pushahead.values.errors import ApiError, Invalid, Unauthenticated


class Outcome(NamedTuple):
    action: HookAction
    detail: str
    reservation_id: str | None = None
    entry: EntryLink | None = None


def receive(name: str, call: Call, cloud: Cloud) -> Delivery:
    hook = require_hook(name, cloud)
    if not VENDORS[hook.cms].is_signed(call, hook.secret):
        log(Event.HOOK_UNSIGNED, hook=hook.id)
        raise Unauthenticated("unauthenticated", "The signature is wrong or missing. Check the secret in the CMS.")
    return _record(hook, _outcome(hook, call, cloud), cloud)


def _outcome(hook: Hook, call: Call, cloud: Cloud) -> Outcome:
    try:
        entry = VENDORS[hook.cms].read(call.headers, read_body(call.body))
    except Ignored as why:
        return Outcome("ignored", str(why))
    except ApiError as error:
        return Outcome("failed", str(error))
    seen = EntryAtHook(hook, entry, read_post(hook.push_id(entry.id), cloud), cloud)
    try:
        synced = sync(seen.post.id, seen.wish(), cloud, by=hook.caller, as_read=seen.post)
    except Ignored as why:
        return Outcome("ignored", str(why), entry=seen.link)
    except ApiError as error:
        return _unusable(seen, error)
    return Outcome(synced.action, _detail(seen, synced), seen.post.id if synced.push else None, seen.link)


def _detail(seen: EntryAtHook, synced: Synced) -> str:
    if seen.why_no_push:
        return f"{seen.why_no_push} {synced.detail}"
    has_new_text = synced.action in ("booked", "edited", "amended")
    return seen.filled.noted_in(synced.detail) if has_new_text else synced.detail


def _unusable(seen: EntryAtHook, error: ApiError) -> Outcome:
    """Its version and its time still count. It is no failure if there would have been no push anyway."""
    with suppress(Ignored, Invalid):  # It has no time, or the error was about its version.
        wish = Wish(seen.entry.version, UnusablePush(seen.send_at), seen.link, seen.published_at)
        synced = sync(seen.post.id, wish, seen.cloud, by=seen.hook.caller)
        if synced.action != "unchanged":
            return Outcome(synced.action, synced.detail, seen.post.id if synced.push else None, seen.link)
    return Outcome("failed", str(error), entry=seen.link)


def _record(hook: Hook, outcome: Outcome, cloud: Cloud) -> Delivery:
    delivery = Delivery(id=cloud.new_id(), hook=hook.id, at=cloud.clock.now(), **outcome._asdict())
    about = {"hook": hook.id, "entry_id": outcome.entry and outcome.entry.id}
    if outcome.action != "failed":
        log(Event.HOOK_CALLED, action=outcome.action, **about)
        return cloud.store.save(delivery)
    log(Event.HOOK_FAILED, **about)
    notice = new_notice("hook.failed", about | {"detail": outcome.detail}, cloud, one_off=True)
    return save_with_effects(delivery, [notice], cloud)
