"""Audiences that are found in the device registry."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain

from pushahead.audiences.kinds.base import Admits, AudienceKind, Gatherer, HeadCount, Place
from pushahead.audiences.kinds.narrowing import Bookmark, candidates, narrowest
from pushahead.audiences.matching import Test, all_of, matcher
from pushahead.audiences.segments import Segment
from pushahead.cloud.chunk_storage import read_chunk
from pushahead.cloud.project import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.model.bookings import Target
from pushahead.model.chunks import Recipient
from pushahead.people.device_queries import TAGS_A_QUERY, USERS_A_QUERY, Devices, Scanned
from pushahead.people.devices import Device
from pushahead.people.registry.healing import healed
from pushahead.people.registry.spellings import once_each
from pushahead.values.addresses import share_below
from pushahead.values.groups import in_groups
from pushahead.values.placeholders import is_placeholder

# The first step is one page, so that sending can begin. Longer ones then give every time zone a fair-sized shard.
PAGE, PAGES_A_STEP = 2_500, 4
# A query takes only 30 users, so one after another they would fall behind the budget.
THREADS, USERS_A_THREAD = 10, 270
# A head count reads no more than this many devices, or users' devices, and scales up from them.
DEVICE_SAMPLE, USER_SAMPLE = 2_000, 300
# A booking looks for one recipient among this many tags, and then this many devices.
TAGS_TRIED, DEVICES_TRIED = 5, 100


class Scan(AudienceKind):
    """Every live device, or those in a segment."""

    def __init__(self, to: Target, cloud: Cloud, admits: Admits | None = None) -> None:
        super().__init__(to, cloud, admits)
        self._segment = Segment.model_validate(to.value) if to.source == "segment" else None
        self._candidates = candidates(self._segment, Devices(cloud.store))

    def head_count(self, listed: Sequence[Recipient]) -> HeadCount:
        choice, size = narrowest(self._candidates)
        size = self._candidates[choice].count() if size is None else size
        if not size or self._query_is_enough():
            return HeadCount(size, exact=True, scanned=size)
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

    def step(self, cursor: str, into: Gatherer) -> Place:
        mark = Bookmark.read(cursor) or Bookmark(cursor, narrowest(self._candidates)[0], self.cloud.clock.now())
        after, wanted = mark.after, self._test(mark.now)

        def finds(twin: Device, _: Device) -> bool:
            return wanted(Scanned.of(twin))

        for _ in range(PAGES_A_STEP if cursor else 1):
            devices, after = self._page(mark.choice, PAGE, after)
            devices = list(filter(wanted, devices))
            into.add_devices(once_each(devices, self.cloud, wanted=finds, admits=self.admits))
            if not after:
                return Place()
        # Keys are hashes, so how far the last one is through their range is how far the scan is through the devices.
        return Place(mark._replace(after=after).cursor() if self._segment else after, share_below(after))

    def _page(self, choice: int, limit: int, after: str = "") -> tuple[list[Scanned], str]:
        devices, after = Devices(self.cloud.store).scan(self._candidates[choice], limit, after)
        # Healing can cost reads, so it is only for a send that looks at attributes or categories.
        if self.admits or (self._segment and self._segment.where):
            devices = healed(devices, self.cloud)
        return devices, after

    def _test(self, now: datetime) -> Test[Scanned]:
        tests: list[Test[Scanned]] = [matcher(self._segment, now=now)] if self._segment else []
        return all_of([*tests, self.admits] if self.admits else tests)

    def _query_is_enough(self) -> bool:
        if self.admits or not (segment := self._segment):
            return not self.admits
        any_tags = segment.any_tags if len(segment.any_tags or ()) <= TAGS_A_QUERY else None
        return segment in (Segment.model_construct(tags=segment.tags[:1]), Segment.model_construct(any_tags=any_tags))


class Users(AudienceKind):
    def head_count(self, listed: Sequence[Recipient]) -> HeadCount:
        to = self.to
        user_ids = to.value if isinstance(to.value, list) else [recipient.address for recipient in listed]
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

    def step(self, cursor: str, into: Gatherer) -> Place:
        stored, index = self.to.stored, int(cursor or 0)
        assert stored
        into.add_devices(self._live_devices(read_chunk(stored.chunk_id(index), self.cloud).addresses))
        return Place(str(index + 1), sum(stored.sizes[: index + 1]) / stored.size)

    def _live_devices(self, user_ids: list[str]) -> list[Device]:
        # The first release took "undefined" for a user, so it may have any number of strangers' devices.
        user_ids = [user_id for user_id in user_ids if not is_placeholder(user_id)]
        groups = in_groups(user_ids, USERS_A_THREAD)
        found = side_by_side(lambda group: list(Devices(self.cloud.store).of_users(group)), groups, threads=THREADS)
        devices = {device.id: device for device in chain.from_iterable(found)}
        live = [device for device in devices.values() if device.live]
        live = list(filter(self.admits, healed(live, self.cloud))) if self.admits else live
        return once_each(live, self.cloud, wanted=lambda twin, one: twin.user_id == one.user_id, admits=self.admits)
