"""The record of who changed what."""

from collections.abc import Sequence
from datetime import datetime

from pushahead.cloud.collections.selection import Collection, Filter, Selection
from pushahead.model.history import Change


class History(Collection[Change]):
    kind = Change

    def newest(self, *, reservation_id: str | None = None, schedule_id: str | None = None) -> Selection[Change]:
        """Given both, it goes by the reservation alone."""
        only: Filter = (
            ("reservation_id", "==", reservation_id) if reservation_id else ("schedule_id", "==", schedule_id)
        )
        return self._where(*([only] if only[2] else []), order=("-at",))

    def reaching_any(self, hashes: Sequence[str]) -> Selection[Change]:
        return self._where(("reach", "contains_any", hashes))

    def kept_since(self, moment: datetime) -> Selection[Change]:
        return self._due("kept_from", moment)

    def samples(self, now: datetime) -> Sequence[Selection[Change]]:
        lists = self.newest(), self.newest(reservation_id="-"), self.newest(schedule_id="-")
        return [*lists, self.reaching_any(["-"]), self.kept_since(now)]
