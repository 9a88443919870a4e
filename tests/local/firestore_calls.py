"""Short ways to make the four Firestore calls through the official client."""

import json
import uuid
from contextlib import contextmanager

import grpc
from google.cloud.firestore_v1 import _helpers as codec
from google.cloud.firestore_v1.services.firestore import FirestoreClient
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcTransport

from pushahead.local.faults import Faults
from pushahead.local.firestore import LocalFirestore
from pushahead.local.usage import Usage

OPERATORS = {
    "==": "EQUAL",
    "!=": "NOT_EQUAL",
    "in": "IN",
    "has": "ARRAY_CONTAINS",
    "has any": "ARRAY_CONTAINS_ANY",
    "<": "LESS_THAN",
    "<=": "LESS_THAN_OR_EQUAL",
    ">": "GREATER_THAN",
    ">=": "GREATER_THAN_OR_EQUAL",
}
ONCE = {"retry": None, "timeout": 20}


def _direction(field):
    return "DESCENDING" if field.startswith("-") else "ASCENDING"


def composite(*fields):
    """A leading minus means descending, here and in a query's order."""
    columns = [{"fieldPath": field.lstrip("-"), "order": _direction(field)} for field in fields]
    return {"collectionGroup": "things", "queryScope": "COLLECTION", "fields": columns}


INDEXES = {
    "indexes": [
        composite("run", "-wake", "number"),
        composite("run", "accepted", "failed"),
        composite("run", "number"),
    ],
    "fieldOverrides": [{"collectionGroup": "things", "fieldPath": "payload", "indexes": []}],
}


@contextmanager
def running_stand_in(folder, usage=None, faults=None, indexes=INDEXES):
    (folder / "indexes.json").write_text(json.dumps(indexes))
    firestore = LocalFirestore(folder, usage or Usage(), faults or Faults(), folder / "indexes.json")
    try:
        yield firestore.start()
    finally:
        firestore.stop()


@contextmanager
def connected(host, project=None):
    with grpc.insecure_channel(host, [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]) as channel:
        client = FirestoreClient(transport=FirestoreGrpcTransport(channel=channel))
        yield Things(client, project or f"demo-{uuid.uuid4().hex[:12]}")


class Things:
    """The collection `things`."""

    def __init__(self, client, project):
        self.client = client
        self.database = f"projects/{project}/databases/(default)"
        self.root = f"{self.database}/documents"

    def name(self, id):
        return f"{self.root}/things/{id}"

    def update(self, id, fields, *, mask=None, add=None, **precondition):
        write = {"update": {"name": self.name(id), "fields": codec.encode_dict(fields)}}
        if mask is not None:
            write["update_mask"] = {"field_paths": mask}
        if add:
            write["update_transforms"] = [{"field_path": f, "increment": {"integer_value": n}} for f, n in add.items()]
        return write | ({"current_document": precondition} if precondition else {})

    def commit(self, *writes):
        return self.client.commit({"database": self.database, "writes": writes}, **ONCE).write_results

    def put(self, id, fields, **options):
        return self.commit(self.update(id, fields, **options))[0].update_time

    def fill(self, **documents):
        self.commit(*(self.update(id, fields) for id, fields in documents.items()))

    def fetch(self, *ids):
        request = {"database": self.database, "documents": [self.name(id) for id in ids]}
        return list(self.client.batch_get_documents(request, **ONCE))

    def get(self, id):
        (reply,) = self.fetch(id)
        return None if reply.missing else codec.decode_dict(reply.found.fields, None)

    def stream(self, *where, **options):
        return self.client.run_query({"parent": self.root, "structured_query": self._query(where, **options)}, **ONCE)

    def ids(self, *where, **options):
        names = [reply.document.name for reply in self.stream(*where, **options)]
        return [name.rpartition("/")[2] for name in names if name]

    def totals(self, *where, sums=(), **options):
        aggregations = [{"alias": "count", "count": {}}]
        aggregations += [{"alias": f"sum_{field}", "sum": {"field": {"field_path": field}}} for field in sums]
        query = {"structured_query": self._query(where, **options), "aggregations": aggregations}
        (reply,) = self.client.run_aggregation_query(
            {"parent": self.root, "structured_aggregation_query": query}, **ONCE
        )
        return codec.decode_dict(reply.result.aggregate_fields, None)

    def _query(self, where, *, order=(), cursor=None, before=False, limit=None, select=None):
        query = {
            "from_": [{"collection_id": "things"}],
            "order_by": [{"field": {"field_path": each.lstrip("-")}, "direction": _direction(each)} for each in order],
            "limit": limit,
        }
        filters = [
            {"field_filter": {"field": {"field_path": field}, "op": OPERATORS[op], "value": self._value(field, value)}}
            for field, op, value in where
        ]
        if filters:
            query["where"] = {"composite_filter": {"op": "AND", "filters": filters}}
        if cursor:
            values = [self._value(field.lstrip("-"), value) for field, value in zip(order, cursor, strict=False)]
            query["start_at"] = {"values": values, "before": before}
        if select:
            query["select"] = {"fields": [{"field_path": field} for field in select]}
        return query

    def _value(self, field, value):
        return {"reference_value": self.name(value)} if field == "__name__" else codec.encode_value(value)
