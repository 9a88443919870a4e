"""What an entry wants of a hook: whether it is to be pushed, when, and in what words."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property

from pushahead.cloud.context import Cloud
from pushahead.cms.hooks import templates
from pushahead.cms.hooks.records import Hook
from pushahead.cms.posts import Post
from pushahead.cms.vendors.entries import Entry, Ignored
from pushahead.cms.wishes import OLD_NEWS, Wish, wanted_push
from pushahead.project.current import current_settings
from pushahead.reservations.reservation import EntryLink
from pushahead.values.times import rfc3339
from pushahead.values.zones import zone, zone_name

CLOCK_SKEW = timedelta(seconds=10)  # An entry that is dated no further ahead was just published, and not scheduled.
LONGEST_SHOWN = 500  # Of an entry's title or URL, beside its push.
NOT_PUBLISHED = "The entry is not published."
FAILS_ONLY_IF = "The entry doesn't meet the hook's condition."
MAY_BE_OLD = "The entry is older than this hook, and the call doesn't say whether it has been published before."


@dataclass(frozen=True)
class EntryAtHook:
    """Any property may raise Invalid, for an entry that can't be used."""

    hook: Hook
    entry: Entry
    post: Post
    cloud: Cloud

    @cached_property
    def link(self) -> EntryLink:
        entry = self.entry
        url = entry.url if re.match("https?://", entry.url) and len(entry.url) <= LONGEST_SHOWN else ""
        return EntryLink(hook=self.hook.id, id=entry.id, title=entry.title[:LONGEST_SHOWN], url=url)

    @cached_property
    def why_no_push(self) -> str | None:
        if not self.entry.is_published:
            return NOT_PUBLISHED
        return None if templates.passes(self.hook.only_if, self.entry, self._zone) else FAILS_ONLY_IF

    @cached_property
    def published_at(self) -> datetime | None:
        """Where the CMS doesn't say, it is when the hook first saw it published. None if that can't be trusted."""
        entry = self.entry
        if not entry.is_published:
            return None
        if entry.published_at:
            return entry.published_at
        now = self.cloud.clock.now()
        saved_at = min(entry.version, now) if isinstance(entry.version, datetime) else now
        if self.post.published_at:  # If that is still ahead, it was scheduled and no longer is.
            return min(self.post.published_at, saved_at)
        may_be_old = entry.created_at and entry.created_at < self.hook.created_at - OLD_NEWS
        return None if may_be_old else saved_at

    @cached_property
    def send_at(self) -> datetime:
        """Raises Ignored."""
        if (published_at := self.published_at) is None:
            raise Ignored(MAY_BE_OLD)
        # It keeps its time when the CMS goes on to publish it, or that would count as an edit.
        is_scheduled = published_at > self.cloud.clock.now() + CLOCK_SKEW or published_at == self.post.send_at
        return published_at if is_scheduled else published_at + timedelta(seconds=self.hook.delay_seconds)

    @cached_property
    def filled(self) -> templates.Filled:
        send_at = rfc3339(self.send_at)
        booking, left_out = templates.fill(self.hook.booking, self.entry, self._zone)
        return templates.Filled(booking | {"send_at": send_at, "template": False}, left_out)

    def wish(self) -> Wish:
        push = None if self.why_no_push else wanted_push(self.filled.booking, self.cloud)
        return Wish(self.entry.version, push, self.link, self.published_at)

    @cached_property
    def _zone(self) -> tzinfo | None:
        name = self.hook.booking.get("time_zone") or current_settings(self.cloud).values.time_zone
        return zone(zone_name(name)) if name else None
