"""The queries of the device registry."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import ClassVar

from pydantic import TypeAdapter

from pushahead.cloud.queries import Collection, Filter, Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import check_format
from pushahead.people.attributes import allowed
from pushahead.people.devices import Device, Installation
from pushahead.values.addresses import AddressKind
from pushahead.values.errors import Json
from pushahead.values.groups import in_groups
from pushahead.values.times import EPOCH

USERS_A_QUERY = 30  # The most that Firestore's `in` takes.
TAGS_A_QUERY = HASHES_A_QUERY = 30  # The same, for `array-contains-any`.


@dataclass(slots=True)
class Scanned:
    """The part of a Device that planning needs. Decoding is most of what a send to the registry costs."""

    id: str
    kind: AddressKind
    user_id: str | None
    platform: str | None
    locale: str | None
    time_zone: str | None
    tags: list[str]
    registered_at: datetime
    device_id: str | None = None
    attributes: Json = field(default_factory=dict, repr=False)
    categories: dict[str, bool] = field(default_factory=dict)
    user_attributes: Json = field(default_factory=dict, repr=False)
    user_categories: dict[str, bool] = field(default_factory=dict)
    last_seen_at: datetime | None = None
    moved_at: datetime | None = None
    live: ClassVar[bool] = True  # A scan finds no others.

    @classmethod
    def of(cls, device: Device) -> "Scanned":
        return cls(**{it.name: getattr(device, it.name) for it in fields(cls)})

    @property
    def all_attributes(self) -> Json:
        return self.attributes | self.user_attributes

    @property
    def seen_at(self) -> datetime:
        return self.last_seen_at or self.registered_at

    def allows(self, category: str, default: bool) -> bool:
        return allowed(category, default, self.categories, self.user_categories)


_PAGE = TypeAdapter(list[Scanned])


class Devices(Collection[Device]):
    kind = Device

    def listed(self, *, user_ids: Sequence[str] = (), dead: bool | None = None) -> Selection[Device]:
        filters: list[Filter] = [("user_id", "in", user_ids or None), ("dead", "==", dead)]
        return self._where(*(it for it in filters if it[2] is not None))

    def live(self, tag: str | None = None) -> Selection[Device]:
        return self._where(("live_tags", "contains", tag) if tag else ("live", "==", True))

    def live_with_any(self, tags: Sequence[str]) -> Selection[Device]:
        return self._where(("live_tags", "contains_any", tags))

    def left_out_of_topics(self) -> Selection[Device]:
        return self._where(("left_out_of_topics", "==", True))

    def moved_since(self, moment: datetime) -> Selection[Device]:
        return self._where(("moved_at", ">=", moment), order=("moved_at",))

    def having_left(self, hashes: list[str]) -> dict[str, Device]:
        """The device that has left each of these addresses, by the address's hash."""
        if len(hashes) > HASHES_A_QUERY and not self.moved_since(EPOCH).exists():
            return {}
        pages = side_by_side(lambda some: self._left(some).first(2 * HASHES_A_QUERY), in_groups(hashes, HASHES_A_QUERY))
        found = {hashed: device for page in pages for device in page for hashed in device.former}
        return {hashed: found[hashed] for hashed in hashes if hashed in found}

    def _left(self, hashes: Sequence[str]) -> Selection[Device]:
        return self._where(("former", "contains_any", hashes))

    def of_users(self, user_ids: Sequence[str]) -> Iterator[Device]:
        """A device that changes hands between two queries may come twice."""
        for some in in_groups(list(user_ids), USERS_A_QUERY):
            for page in self.listed(user_ids=some).in_pages(500):
                yield from page

    def scan(self, devices: Selection[Device], limit: int, after: str = "") -> tuple[list[Scanned], str]:
        """One page, which is shorter if they are large, and the key to carry on after; empty at the end."""
        query = devices.query.but(limit=limit, after=(after,) if after else None, select=("body", "v"))
        documents, more = self.store.firestore.page(query)
        for document in documents:
            check_format(document)
        page = _PAGE.validate_json(f"[{','.join([document.text('body') for document in documents])}]")
        return page, documents[-1].key if more else ""

    def samples(self, now: datetime) -> Sequence[Selection[Device]]:
        live = self.live(), self.live("-"), self.live_with_any(["-"])
        moved = self.moved_since(now), self._left(["-"])
        return [*live, *moved, self.listed(user_ids=["-"], dead=True), self.left_out_of_topics()]


class Installations(Collection[Installation]):
    kind = Installation

    def devices_of(self, installations: Iterable[Installation]) -> list[Device]:
        documents = self.store.firestore.get(Device.collection, [it.device for it in installations])
        return [self.store.decode(Device, document) for document in documents.values()]

    def samples(self, now: datetime) -> Sequence[Selection[Installation]]:
        return [self._where()]
