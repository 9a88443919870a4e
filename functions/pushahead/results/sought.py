"""Whom a look-up names, and which of a send's recipients are them.

A list or an upload records bare addresses. Only the registry can tie one to a user, or to a token that replaced it.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from pushahead.audiences.uploads import Audience
from pushahead.cloud.context import Cloud
from pushahead.people.device_queries import Devices
from pushahead.people.devices import Device
from pushahead.people.registry.finding import find_device
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import USER_ID_COLUMN, Chunk
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import Shard
from pushahead.values.addresses import canonical_address, short_hash
from pushahead.values.errors import Gone

LONGEST_USER_ID_BYTES = 1_500  # Firestore can't search for more.
UPLOAD_CHUNKS_READ = 128  # Nothing indexes an upload's columns, so a larger one isn't searched for a user id.


@dataclass(frozen=True)
class Sought:
    user_id: str | None = None
    devices: Sequence[Device] = ()  # The registered ones that it names.
    hashes: frozenset[str] = frozenset()  # Of addresses that match, whoever had them.
    # Of the user's addresses, with when each device became theirs. These match where a send recorded no user.
    theirs_since: Mapping[str, datetime] = field(default_factory=dict)
    even_before: bool = False  # Whether those match in a push from before then, which may have been someone else's.

    @classmethod
    def address(cls, text: str, cloud: Cloud) -> Self:
        """In any spelling, and every other address that its device has had."""
        devices = list(filter(None, [find_device(cloud, address=text)]))
        typed = map(short_hash, (text, canonical_address("apns_token", text)))
        return cls(devices=devices, hashes=frozenset(typed).union(*(it.hashes for it in devices)))

    @classmethod
    def user(cls, user_id: str, reservation: Reservation, cloud: Cloud) -> Self:
        can_be_one = 0 < len(user_id.encode()) <= LONGEST_USER_ID_BYTES
        devices = list(Devices(cloud.store).of_users([user_id])) if can_be_one else []
        theirs_since = {
            hashed: device.user_since or device.registered_at
            for device in devices
            for hashed in device.hashes
            if device.former.get(hashed) in (None, "", device.hashed_user)
        }
        return cls(
            user_id, devices, frozenset(map(short_hash, _uploaded_for(user_id, reservation, cloud))), theirs_since
        )

    @classmethod
    def anyone_called(cls, text: str, reservation: Reservation, cloud: Cloud) -> Self:
        """By a user id, an address or a device's id.

        A device stands for its user, since an app may register a new token without naming the one that it replaces.
        """
        named = find_device(cloud, device_id=text)
        address = cls.address(named.id if named else text, cloud)
        user = cls.user(text, reservation, cloud)
        if not user.devices and (owner := next((it.user_id for it in address.devices), None)):
            user = cls.user(owner, reservation, cloud)
        devices = {it.id: it for it in (*address.devices, *user.devices)}
        hashes = address.hashes | user.hashes | {short_hash(text)}
        return cls(user.user_id, list(devices.values()), hashes, user.theirs_since, even_before=True)

    def among(self, reservation: Reservation, shard: Shard, chunk: Chunk) -> set[int]:
        owners = chunk.user_ids or [None] * len(chunk.addresses)
        found = {index for index, owner in enumerate(owners) if owner and owner == self.user_id}
        for index, address in enumerate(chunk.addresses if self.hashes or self.theirs_since else ()):
            hashed = short_hash(canonical_address(chunk.kind, address))
            if hashed in self.hashes:
                found.add(index)
            elif hashed in self.theirs_since and owners[index] is None:
                is_waiting = shard.state_of(index).due is not None
                at = None if is_waiting else shard.sent_at(index) or reservation.started_at
                if self.even_before or not self.became_theirs_after(hashed, at):
                    found.add(index)
        return found

    def became_theirs_after(self, hashed: str, at: datetime | None) -> datetime | None:
        """When the device with that address did, if only the registry ties it to them and that was after `at`."""
        since = None if hashed in self.hashes else self.theirs_since.get(hashed)
        return since if since and at and at < since else None


def _uploaded_for(user_id: str, reservation: Reservation, cloud: Cloud) -> Iterator[str]:
    """The addresses beside that user id, in an upload that kept such a column."""
    to, upload = reservation.booking.to, None
    with suppress(Gone):
        upload = cloud.store.get(Audience, str(to.value)) if to.source == "audience" else None
    if not (upload and (columns := list(filter(USER_ID_COLUMN.fullmatch, upload.keep)))):
        return
    ids = [id for part in upload.parts.values() for id in part.chunk_ids(0, 1)]
    for chunk in read_chunks(ids if len(ids) <= UPLOAD_CHUNKS_READ else [], cloud):
        for address, row in chunk.rows().items():
            if any(name in row and str(row[name]) == user_id for name in columns):
                yield canonical_address(chunk.kind, address)
