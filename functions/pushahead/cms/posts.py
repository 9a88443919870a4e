"""What is remembered of a post between its syncs, whether or not it has a push."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.cms.versions import Version
from pushahead.project.callers import Caller
from pushahead.reservations.reservation import EntryLink
from pushahead.values.errors import Invalid, Json
from pushahead.values.stored import Stored


class WaitingBooking(Stored, frozen=True):
    """It is booked once the post's earlier send has stopped. See rebooking.py."""

    body: Json
    entry: EntryLink | None
    by: Caller


class Post(Record, frozen=True):
    """As of its highest version. It has its push's id, and is never deleted, since a call can be any time late."""

    collection = "posts"
    hashes_id = True

    highest: Version | None = None  # None until its first sync.
    synced_at: datetime | None = None
    send_at: datetime | None = None  # As it asked. None if it wants no push.
    fingerprint: str | None = None  # Of its booking.
    wants_draft: bool = False
    published_at: datetime | None = None  # When a hook took it to be published.
    waiting: WaitingBooking | None = None

    def indexed(self) -> Json:
        return {"synced_at": self.synced_at}

    def outranks(self, version: Version, *, wants_push: bool) -> bool:
        """Between equal versions the later call wins, except that wanting no push beats wanting one."""
        highest: Any = self.highest
        if highest is None:
            return False
        if isinstance(highest, int) != isinstance(version, int):
            kind = "a whole number" if isinstance(highest, int) else "a time"
            raise Invalid("version", f"must be {kind}, as this post's earlier versions were")
        return bool(highest > version or (highest == version and wants_push and self.send_at is None))


class Posts(Collection[Post]):
    kind = Post

    def synced_since(self, moment: datetime) -> Selection[Post]:
        return self._where(("synced_at", ">=", moment), order=("synced_at",))

    def samples(self, now: datetime) -> Sequence[Selection[Post]]:
        return [self.synced_since(now)]


def read_post(id: str, cloud: Cloud) -> Post:
    return cloud.store.get(Post, id) or Post(id=id)
