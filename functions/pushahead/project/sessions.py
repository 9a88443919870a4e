"""The console's sessions. A cookie counts only while its record is here, so that signing out ends every copy."""

from collections.abc import Sequence
from datetime import datetime

from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.records import Record
from pushahead.project.restores import Restore
from pushahead.values.errors import Json


class StoredSession(Record, frozen=True):
    """Its id is a hash of the session's token. It says nothing of whose it is, which is in the cookie."""

    collection = "sessions"

    began_at: datetime
    expires_at: datetime  # In real time, so that moving the local clock signs nobody out.

    def indexed(self) -> Json:
        return {"expires_at": self.expires_at}

    def is_from_before(self, restore: Restore) -> bool:
        """If so it may have ended since the backup."""
        return self.began_at < restore.found_at


class Sessions(Collection[StoredSession]):
    kind = StoredSession

    def every(self) -> Selection[StoredSession]:
        return self._where()

    def expired(self, by: datetime) -> Selection[StoredSession]:
        return self._due("expires_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[StoredSession]]:
        return [self.expired(now)]
