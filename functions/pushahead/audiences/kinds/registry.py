"""Audiences that are found in the device registry."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain

from pushahead.audiences.kinds.base import AudienceKind, Gatherer, HeadCount, Position
from pushahead.audiences.kinds.narrowing import Bookmark, candidates, narrowest
from pushahead.audiences.matching import Test, all_of, zone_of_dates
from pushahead.audiences.recipient_search import SCANNED
from pushahead.audiences.saved_segments import (
    MOST_BYTES,
    Definition,
    SavedSegment,
    check_bytes,
    definitions_for,
    in_force,
)
from pushahead.audiences.segments import Segment
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.people.consent.change_log import OVERLAP
from pushahead.people.device_queries import TAGS_A_QUERY, USERS_A_QUERY, Devices, Scanned
from pushahead.people.devices import Device
from pushahead.reservations.bookings import Target
from pushahead.reservations.chunk_storage import read_chunk
from pushahead.reservations.chunks import ERASED, Recipient
from pushahead.values.addresses import share_below
from pushahead.values.errors import Json
from pushahead.values.groups import in_groups
from pushahead.values.placeholders import is_placeholder

# The first step is one page, so that sending can begin.
PAGE, PAGES_A_STEP = 2_500, 4
# A shard costs as much as a few hundred pushes. So a step that is split among time zones goes on, within these limits.
MOST_PAGES_A_STEP, LONG_STEP_SECONDS = 16, 8.0
# A query takes only 30 users, so one after another they would fall behind the budget.
THREADS = 10
# A head count reads no more than this many devices, or users' devices, and scales up from them.
DEVICE_SAMPLE, USER_SAMPLE = 2_000, 300
# A booking looks for one recipient among this many tags, and then this many devices.
TAGS_TRIED, DEVICES_TRIED = 5, 100
MOVERS = "moved~"  # How the cursor begins once every key has been read.


class Scan(AudienceKind):
    """Every live device, or those in a segment."""

    def resolve(self) -> tuple[Target, Sequence[SavedSegment]]:
        return self.to, list(definitions_for(self._stored, "to.segment", self.cloud.store).values())

    def head_count(self, listed: Sequence[Recipient]) -> HeadCount:
        choice, counted = narrowest(self._candidates)
        size, is_exact = counted or self._candidates[choice].estimate()
        if not size or self._query_is_enough():
            return HeadCount(size, is_exact, scanned=size)
        devices, more = self._page(choice, DEVICE_SAMPLE)
        matches, exact = sum(map(self._test(self.cloud.clock.now()), devices)), not more or size <= len(devices)
        return HeadCount(matches if exact else round(matches * size / len(devices)), exact, scanned=size)

    def surely_empty(self) -> bool:
        wanted = self._test(self.cloud.clock.now())
        tries = [(choice, 1) for choice in range(min(len(self._candidates), TAGS_TRIED))]
        for choice, limit in (*tries, (0, DEVICES_TRIED)):
            devices, more = self._page(choice, limit)
            if any(map(wanted, devices)):
                return False
            if not more:
                return True
        return False

    def step(self, cursor: str, into: Gatherer) -> Position:
        """Saved segments are read at the first step, so an edit never changes a send that is under way."""
        check_bytes(self._in_force, "to.segment", 2 * MOST_BYTES)  # They may have grown since it was booked.
        return self._scan_step(cursor, into)._replace(settled=self._in_force)

    def _scan_step(self, cursor: str, into: Gatherer) -> Position:
        """A device that moves takes a new key, so the scan could meet it twice or never. Those are left to the end."""
        if cursor.startswith(MOVERS):
            return self._movers_step(cursor, into)
        now = self.cloud.clock.now()
        bookmark = Bookmark.read(cursor) if cursor else Bookmark("", narrowest(self._candidates)[0], now)
        after, wanted, since = bookmark.after, self._test(bookmark.now), bookmark.now - OVERLAP
        for _ in self._pages_of_step(into) if cursor else range(1):
            devices, after = self._page(bookmark.choice, PAGE, after)
            if not (cursor or after):  # One query sees the registry as it was at one moment.
                into.add_devices(it for it in devices if wanted(it))
                return Position()
            into.add_devices(it for it in devices if not (it.moved_at and it.moved_at >= since) and wanted(it))
            if not after:
                has_movers = Devices(self.cloud.store).moved_since(since).exists()
                return Position(f"{MOVERS}{bookmark.now.timestamp()}~", SCANNED) if has_movers else Position()
        # Keys are hashes, so how far the last one is through their range is how far the scan is through the devices.
        return Position(bookmark._replace(after=after).cursor(), min(share_below(after), SCANNED))

    def _pages_of_step(self, into: Gatherer) -> Iterator[int]:
        ends_at = self.cloud.clock.seconds() + LONG_STEP_SECONDS
        for page in range(MOST_PAGES_A_STEP):
            if page >= PAGES_A_STEP and not (into.wants_more(page) and self.cloud.clock.seconds() < ends_at):
                return
            yield page

    def _movers_step(self, cursor: str, into: Gatherer) -> Position:
        began, after = cursor.removeprefix(MOVERS).split("~")
        now = datetime.fromtimestamp(float(began), UTC)
        devices, more = Devices(self.cloud.store).moved_since(now - OVERLAP).page(PAGE, after or None)
        wanted = self._test(now)
        into.add_devices(into.not_yet_planned([it for it in devices if it.live and wanted(Scanned.of(it))]))
        return Position(f"{MOVERS}{began}~{more}", SCANNED) if more else Position()

    def _page(self, choice: int, limit: int, after: str = "") -> tuple[list[Scanned], str]:
        return Devices(self.cloud.store).scan(self._candidates[choice], limit, after)

    def _test(self, now: datetime) -> Test[Scanned]:
        tests = list[Test[Scanned]]()
        if definition := self._definition:
            has_dates = definition.segment.where or definition.saved
            tests.append(definition.matcher(now, zone_of_dates(self.time_zone, self.cloud) if has_dates else None))
        return all_of([*tests, self.admits] if self.admits else tests)

    def _query_is_enough(self) -> bool:
        if self.admits or not self._definition:
            return not self.admits
        segment = self._definition.segment
        any_tags = segment.any_tags if len(segment.any_tags or ()) <= TAGS_A_QUERY else None
        return segment in (Segment.model_construct(tags=segment.tags[:1]), Segment.model_construct(any_tags=any_tags))

    @cached_property
    def _stored(self) -> Json | str | None:
        return self.to.value if isinstance(self.to.value, dict | str) else None

    @cached_property
    def _in_force(self) -> Json:
        return self.settled or in_force(self._stored, "to.segment", self.cloud.store)

    @cached_property
    def _definition(self) -> Definition | None:
        return Definition.of(self._stored, self._in_force) if self._stored else None

    @cached_property
    def _candidates(self) -> list[Selection[Device]]:
        return candidates(self._definition.segment if self._definition else None, Devices(self.cloud.store))


class Users(AudienceKind):
    def head_count(self, listed: Sequence[Recipient]) -> HeadCount:
        to = self.to
        user_ids = to.value if isinstance(to.value, list) else [recipient.address for recipient in listed]
        if to.stored and not user_ids:
            user_ids = list(read_chunk(to.stored.chunk_id(0), self.cloud).addresses)
        everyone, sample = to.stored.size if to.stored else len(user_ids), user_ids[:USER_SAMPLE]
        heads = round(len(self._live_devices(sample)) * everyone / len(sample)) if sample else everyone
        return HeadCount(heads, exact=len(sample) == everyone, scanned=heads)

    def sample(self, listed: Sequence[Recipient], into: Gatherer) -> None:
        if listed:
            into.add_devices(self._live_devices([recipient.address for recipient in listed[:USER_SAMPLE]]))
        else:
            self.step("", into)

    def surely_empty(self) -> bool:
        user_ids = self.to.value if isinstance(self.to.value, list) else []  # A long list is not looked up.
        for some in in_groups(user_ids, USERS_A_QUERY):
            devices = Devices(self.cloud.store).listed(user_ids=some, dead=False)
            found = devices.first(1)
            if found and not found[0].live:
                found = devices.first(DEVICES_TRIED)
            if len(found) == DEVICES_TRIED or any(device.live for device in found):
                return False
        return bool(user_ids)

    def step(self, cursor: str, into: Gatherer) -> Position:
        stored, index = self.to.stored, int(cursor or 0)
        assert stored
        into.add_devices(self._live_devices(read_chunk(stored.chunk_id(index), self.cloud).addresses))
        return Position(str(index + 1), sum(stored.sizes[: index + 1]) / stored.size)

    def _live_devices(self, user_ids: list[str]) -> list[Device]:
        return [it for it in devices_of(user_ids, self.cloud) if it.live and (not self.admits or self.admits(it))]


def devices_of(user_ids: Iterable[str], cloud: Cloud) -> list[Device]:
    # "undefined" is nobody, whatever devices were once stored under it.
    groups = in_groups([it for it in user_ids if it != ERASED and not is_placeholder(it)], USERS_A_QUERY)
    found = side_by_side(lambda group: list(Devices(cloud.store).of_users(group)), groups, threads=THREADS)
    # A device that changes hands or moves between two queries comes twice.
    return list({it.device_id or (it.id,): it for it in chain.from_iterable(found)}.values())
