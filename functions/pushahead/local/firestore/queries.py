"""A structured query, checked and reduced to what decides its plan."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from google.cloud.firestore_v1 import types

from pushahead.local.firestore.indexes import NAME, Column, Mode
from pushahead.local.firestore.limits import MOST_DISJUNCTIONS, check_id, field_named
from pushahead.local.firestore.ordering import NULL, PAST, encode, encode_text, inverted
from pushahead.local.grpc_server import invalid, unimplemented

_Query = types.StructuredQuery
_Operator = _Query.FieldFilter.Operator
# For each comparison: whether it wants greater values, and whether the value itself will do.
_COMPARISONS = {
    _Operator.LESS_THAN: (False, False),
    _Operator.LESS_THAN_OR_EQUAL: (False, True),
    _Operator.GREATER_THAN: (True, False),
    _Operator.GREATER_THAN_OR_EQUAL: (True, True),
}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    field: str
    value: bytes
    greater: bool
    inclusive: bool

    def bounds(self, *, invert: bool) -> tuple[bytes, bytes]:
        """The encodings that match, as [low, high). They stop at the edge of the value's type."""
        if self.value == NULL:
            return b"", b""
        value = inverted(self.value) if invert else self.value
        if self.greater != invert:
            return (value if self.inclusive else value + PAST), bytes([value[0] + 1])
        return value[:1], (value + PAST if self.inclusive else value)


@dataclass(frozen=True, kw_only=True)
class Match:
    """An equality, IN, ARRAY_CONTAINS or ARRAY_CONTAINS_ANY filter."""

    field: str
    of_items: bool
    choices: frozenset[bytes]


@dataclass(frozen=True, kw_only=True)
class Query:
    collection: str  # The full path.
    matches: list[Match]
    comparisons: list[Comparison]  # All on the order's first field.
    order: tuple[Column, ...]  # With the implied columns, so it ends in the name.
    after: list[bytes]  # The cursor, if there is one: a value for each of the order's first columns.
    limit: int | None


def parse_query(root: str, query: Any, summed: Sequence[str] = ()) -> Query:
    sources = query.from_
    if len(sources) != 1 or sources[0].all_descendants:
        raise unimplemented("queries over more than one collection")
    if query.offset or query.start_at.before or query.HasField("end_at") or query.HasField("find_nearest"):
        raise unimplemented("offset, find_nearest, or cursors other than start_after")
    if query.limit.value < 0:
        raise invalid("The limit is negative")
    check_id(sources[0].collection_id)
    collection = f"{root}/{sources[0].collection_id}"

    filters = list(_filters(query.where, collection))
    matches = [each for each in filters if isinstance(each, Match)]
    comparisons = [each for each in filters if isinstance(each, Comparison)]
    if sum(match.of_items for match in matches) > 1:
        raise invalid("A query can have only one ARRAY_CONTAINS or ARRAY_CONTAINS_ANY filter")
    if math.prod(len(match.choices) for match in matches) > MOST_DISJUNCTIONS:
        raise invalid(f"A query can have at most {MOST_DISJUNCTIONS} disjunctions")

    order = _order(query.order_by, [*sorted(comparison.field for comparison in comparisons), *sorted(summed)])
    fields = [match.field for match in matches if not match.of_items] + [field for field, _ in order]
    if len(set(fields)) < len(fields):
        raise unimplemented("an equality filter on a field that is also ordered, compared, summed or matched again")
    if any(comparison.field != order[0][0] for comparison in comparisons):
        raise unimplemented("a comparison on a field other than the first that is ordered by")
    if len(query.start_at.values) > len(query.order_by):
        raise invalid("The cursor has too many values")
    return Query(
        collection=collection,
        matches=matches,
        comparisons=comparisons,
        order=order,
        after=[
            _operand(field, value, collection) for (field, _), value in zip(order, query.start_at.values, strict=False)
        ],
        limit=query.limit.value if query.HasField("limit") else None,
    )


def _order(order_by: Any, implied: list[str]) -> tuple[Column, ...]:
    order: dict[str, Mode] = {}
    mode = Mode.ASCENDING
    for clause in order_by:
        field = field_named(clause.field.field_path)
        if field in order:
            raise invalid(f"The order names {field} twice")
        mode = order[field] = Mode.DESCENDING if clause.direction == _Query.Direction.DESCENDING else Mode.ASCENDING
    for field in [*(field for field in implied if field != NAME), NAME]:
        order.setdefault(field, mode)
    if list(order)[-1] != NAME:
        raise invalid("The order cannot contain more fields after the key")
    return tuple(order.items())


def _filters(where: Any, collection: str) -> Iterator[Match | Comparison]:
    match where.WhichOneof("filter_type"):
        case "composite_filter":
            if where.composite_filter.op != _Query.CompositeFilter.Operator.AND:
                raise unimplemented("composite filters other than AND")
            for part in where.composite_filter.filters:
                yield from _filters(part, collection)
        case "unary_filter":
            raise unimplemented("unary filters")
        case "field_filter":
            yield _field_filter(where.field_filter, collection)


def _field_filter(condition: Any, collection: str) -> Match | Comparison:
    field = field_named(condition.field.field_path)
    if condition.op in _COMPARISONS:
        greater, inclusive = _COMPARISONS[condition.op]
        value = _operand(field, condition.value, collection)
        return Comparison(field=field, value=value, greater=greater, inclusive=inclusive)
    of_items = condition.op in (_Operator.ARRAY_CONTAINS, _Operator.ARRAY_CONTAINS_ANY)
    several = condition.op in (_Operator.IN, _Operator.ARRAY_CONTAINS_ANY)
    if not (of_items or several or condition.op == _Operator.EQUAL):
        raise unimplemented(f"the {_Operator(condition.op).name} filter")
    values = condition.value.array_value.values if several else [condition.value]
    if not values:
        raise invalid(f"{_Operator(condition.op).name} requires a non-empty array")
    choices = frozenset(_operand(field, value, collection) for value in values)
    choices -= {NULL}  # It equals nothing: finding nulls takes a unary filter.
    return Match(field=field, of_items=of_items, choices=choices)


def _operand(field: str, value: Any, collection: str) -> bytes:
    if field != NAME:
        return encode(value)
    parent, _, document_id = value.reference_value.rpartition("/")
    if parent != collection:
        raise invalid(f"A value for {NAME} must be a reference to a document in {collection}")
    check_id(document_id)
    return encode_text(document_id)
