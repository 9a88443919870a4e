"""Answering a query from the indexes that real Firestore would need for it, or refusing it."""

import heapq
import itertools
from collections.abc import Iterator
from contextlib import ExitStack, closing

from grpc import StatusCode

from pushahead.local.firestore.indexes import NAME, Index, Indexes, Mode, is_inverted
from pushahead.local.firestore.ordering import PAST, inverted
from pushahead.local.firestore.queries import Query
from pushahead.local.firestore.storage import Scan, Storage
from pushahead.local.grpc_server import ApiError


class Plan:
    def __init__(self, query: Query, indexes: Indexes) -> None:
        self._query = query
        self._backwards = query.order[-1][1] is Mode.DESCENDING
        # An array can hold several of the values asked for, and its document still comes once.
        self._overlapping = any(match.of_items and len(match.choices) > 1 for match in query.matches)
        chosen = _choose(query, indexes)
        low, high = self._bounds()
        # One scan for each combination of IN values.
        self._scans = [
            Scan(
                prefixes=[self._prefix(index, values) for index in chosen],
                low=low,
                high=high,
                backwards=self._backwards,
            )
            for values in itertools.product(*(match.choices for match in query.matches))
        ]

    def bodies(self, storage: Storage) -> Iterator[bytes]:
        with ExitStack() as stack:
            walks = [stack.enter_context(closing(storage.walk(scan))) for scan in self._scans]
            rows = heapq.merge(*walks, reverse=self._backwards)
            if self._overlapping:
                rows = (next(same) for _, same in itertools.groupby(rows, key=lambda row: row[0]))
            yield from itertools.islice((body for _, body in rows), self._query.limit)

    def count(self, storage: Storage) -> int:
        if self._overlapping or self._query.limit is not None:
            return sum(1 for _ in self.bodies(storage))
        return sum(map(storage.count, self._scans))

    def _prefix(self, index: Index, values: tuple[bytes, ...]) -> bytes:
        wanted = {
            (match.field, match.of_items): value for match, value in zip(self._query.matches, values, strict=True)
        }
        return index.prefix + b"".join(
            inverted(wanted[field, of_items]) if invert else wanted[field, of_items]
            for field, of_items, invert in index.layout[: -len(self._query.order)]
        )

    def _bounds(self) -> tuple[bytes, bytes]:
        query = self._query
        inverts = [is_inverted(mode, backwards=self._backwards) for _, mode in query.order]
        spans = [(b"", PAST)]
        spans += [each.bounds(invert=inverts[0]) for each in query.comparisons]
        if query.after:
            parts = zip(query.after, inverts, strict=False)
            cursor = b"".join(inverted(value) if invert else value for value, invert in parts)
            spans.append((b"", cursor) if self._backwards else (cursor + PAST, PAST))
        return max(low for low, _ in spans), min(high for _, high in spans)


def _choose(query: Query, indexes: Indexes) -> list[Index]:
    """Indexes that end in the query's order, and between them start with exactly its matched fields."""
    matched = {(match.field, match.of_items) for match in query.matches}
    usable = [
        (index, head)
        for first in [*(match.field for match in query.matches), query.order[0][0]]
        for index in indexes.starting_with(query.collection, first)
        if index.columns[-len(query.order) :] == query.order
        and (head := {column[:2] for column in index.layout[: -len(query.order)]}) <= matched
    ]
    chosen: list[Index] = []
    covered: set[tuple[str, bool]] = set()
    for index, head in sorted(usable, key=lambda pair: -len(pair[1])):
        if not chosen or not head <= covered:
            chosen.append(index)
            covered |= head
    if not chosen or covered != matched:
        raise _missing_index(query)
    return chosen


def _missing_index(query: Query) -> ApiError:
    columns = [(match.field, Mode.CONTAINS if match.of_items else Mode.ASCENDING) for match in query.matches]
    columns += query.order
    needed = ", ".join(f"{field} {mode}" for field, mode in columns)
    single = len(columns) == 2 or query.order == ((NAME, Mode.ASCENDING),)
    remedy = "Check fieldOverrides for an exemption" if single else "Add it to indexes"
    return ApiError(
        StatusCode.FAILED_PRECONDITION,
        f"The query requires an index on {query.collection.rpartition('/')[2]} ({needed}). "
        f"{remedy} in firestore.indexes.json",
    )
