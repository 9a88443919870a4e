"""Uploads, the chunks that hold recipients, and the shards that track them."""

from collections.abc import Sequence
from datetime import UTC, datetime

from pushahead.cloud.collections.selection import Collection, Selection
from pushahead.model.audiences import Audience
from pushahead.model.chunks import Chunk, Orphan
from pushahead.model.outcomes import ENDINGS, Tally
from pushahead.model.shards import VARIANT_FIELDS, Shard

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Audiences(Collection[Audience]):
    kind = Audience

    def newest(self) -> Selection[Audience]:
        return self._where(order=("-created_at",))

    def samples(self, now: datetime) -> Sequence[Selection[Audience]]:
        return [self.newest()]


class Chunks(Collection[Chunk]):
    kind = Chunk

    def of(self, owner: str) -> Selection[Chunk]:
        return self._where(("owner", "==", owner))

    def reaching_any(self, hashes: Sequence[str]) -> Selection[Chunk]:
        return self._where(("reach", "contains_any", hashes))

    def samples(self, now: datetime) -> Sequence[Selection[Chunk]]:
        return [self.of("-"), self.reaching_any(["-"])]


class Orphans(Collection[Orphan]):
    kind = Orphan

    def due(self, by: datetime) -> Selection[Orphan]:
        return self._due("due_at", by)

    def samples(self, now: datetime) -> Sequence[Selection[Orphan]]:
        return [self.due(now)]


class Shards(Collection[Shard]):
    kind = Shard

    def of(self, send_id: str) -> Selection[Shard]:
        return self._where(("run", "==", send_id))

    def open(self, send_id: str, provider: str) -> Selection[Shard]:
        """Earliest first."""
        return self._where(
            ("run", "==", send_id), ("provider", "==", provider), ("wake_at", ">=", _EPOCH), order=("wake_at",)
        )

    def due(self, send_id: str, provider: str, by: datetime, *, retries_first: bool) -> Selection[Shard]:
        """Retries fell due later than untouched shards did, so latest first puts them ahead."""
        order = ("-wake_at", "number") if retries_first else ("wake_at",)
        return self._where(("run", "==", send_id), ("provider", "==", provider), ("wake_at", "<=", by), order=order)

    def totals(self, send_id: str) -> dict[str, int]:
        """`size` and each ending, summed by Firestore at one read for a thousand shards."""
        return self.of(send_id).sums(*sorted(("size", *ENDINGS)))

    def at_stage(self, send_id: str, stage: str) -> Selection[Shard]:
        """Of a send with a trial: those that are `trying`, `tried` or `held`."""
        return self._where(("run", "==", send_id), ("stage", "==", stage))

    def accepted_by_variant(self, send_id: str, names: Sequence[str]) -> dict[str, int]:
        sums = self.of(send_id).sums(*VARIANT_FIELDS)
        return {name: sums[field] for name, field in zip(sorted(names), VARIANT_FIELDS, strict=False)}

    def tally(self, send_id: str, *, stage: str | None = None) -> Tally:
        """One read for each shard."""
        shards = self.at_stage(send_id, stage) if stage else self.of(send_id)
        pages = self.store.firestore.pages(shards.query.but(limit=500, select=("tally",)))
        return Tally.sum(Tally.model_validate_json(document.text("tally")) for page in pages for document in page)

    def samples(self, now: datetime) -> Sequence[Selection[Shard]]:
        return [
            self.of("-"),
            self.open("-", "fcm"),
            self.due("-", "fcm", now, retries_first=True),
            self.at_stage("-", "held"),
        ]
