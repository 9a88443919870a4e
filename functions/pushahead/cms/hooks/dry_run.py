"""Shows what a hook would make of a call, and stores nothing."""

from typing import Literal

from pydantic import Field

from pushahead.booking.checking import check_reservation
from pushahead.cloud.context import Cloud
from pushahead.cms.hooks.records import Hook
from pushahead.cms.posts import Post
from pushahead.cms.sync import DETAILS
from pushahead.cms.vendors import VENDORS
from pushahead.cms.vendors.entries import Headers, Ignored
from pushahead.cms.wishes import is_old_news, wanted_push
from pushahead.reservations.reservation import EntryLink
from pushahead.values.errors import ApiError, ApiWarning, Json, errors_under
from pushahead.values.stored import Value


class DryRun(Value, frozen=True):
    action: Literal["booked", "cancelled", "too_old", "ignored", "failed"] = Field(
        description="What the call would do if it were the first about its entry."
    )
    detail: str
    reservation_id: str | None = None
    entry: EntryLink | None = None
    booking: Json | None = Field(None, description="With its texts filled in. An entry that is too old has one too.")
    warnings: list[ApiWarning] = Field(default_factory=list)


def dry_run(hook: Hook, headers: Headers, body: Json | None, cloud: Cloud) -> DryRun:
    """With no body, it makes up an entry that has just been published."""
    from pushahead.cms.hooks.wishes import EntryAtHook

    cms = VENDORS[hook.cms]
    try:
        entry = cms.read(headers, cms.sample(cloud.clock.now()) if body is None else body)
        seen = EntryAtHook(hook, entry, Post(id=hook.push_id(entry.id)), cloud)
        about: Json = {"reservation_id": seen.post.id, "entry": seen.link}
        if seen.why_no_push:
            return DryRun(action="cancelled", detail=f"{seen.why_no_push} {DETAILS['cancelled']}", **about)
        booking, now = seen.filled.booking, cloud.clock.now()
        wanted = wanted_push(booking, cloud)
        with errors_under("booking"):
            warnings = check_reservation(wanted.as_of(now), cloud).warnings
    except Ignored as why:
        return DryRun(action="ignored", detail=str(why))
    except ApiError as error:
        return DryRun(action="failed", detail=str(error))
    if is_old_news(seen.send_at, now):
        return DryRun(action="too_old", detail=DETAILS["too_old"], booking=booking, warnings=warnings, **about)
    detail = seen.filled.noted_in("It would book this push.")
    return DryRun(action="booked", detail=detail, booking=booking, warnings=warnings, **about)
