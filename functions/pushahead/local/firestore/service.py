"""The four Firestore calls that Pushahead makes, and what Google would bill for them."""

import math
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from google.cloud.firestore_v1 import types
from google.protobuf.timestamp_pb2 import Timestamp

from pushahead.local.faults import Faults
from pushahead.local.firestore.databases import Databases
from pushahead.local.firestore.indexes import Indexes, default_indexes_file
from pushahead.local.firestore.limits import MOST_AGGREGATIONS, MOST_REQUEST_BYTES, check_name, check_root, field_named
from pushahead.local.firestore.plans import Plan
from pushahead.local.firestore.queries import parse_query
from pushahead.local.firestore.storage import Document, Storage
from pushahead.local.firestore.writes import apply_write
from pushahead.local.grpc_server import GrpcServer, invalid, unimplemented
from pushahead.local.network import Network
from pushahead.local.usage import Usage

BatchGetResponse = types.BatchGetDocumentsResponse.pb()
CommitResponse = types.CommitResponse.pb()
QueryResponse = types.RunQueryResponse.pb()
AggregationResponse = types.RunAggregationQueryResponse.pb()

SERVICE = "google.firestore.v1.Firestore"
ENTRIES_PER_READ = 1000  # Google bills a count or a sum one read for this many index entries.


class LocalFirestore:
    """Starts once. To restart, make another on the same folder."""

    def __init__(
        self,
        folder: Path,
        usage: Usage,
        faults: Faults,
        indexes_file: Path | None = None,
        network: Network | None = None,
    ) -> None:
        self._usage, self._network = usage, network or Network()
        self._indexes = Indexes(indexes_file or default_indexes_file())
        self._storage = Storage(folder, self._indexes)
        self._server = GrpcServer(SERVICE, faults, self._network, most_request_bytes=MOST_REQUEST_BYTES)
        self.databases = Databases()
        self._server.other_services.append(self.databases.handler())
        self._server.add_unary("Commit", types.CommitRequest.pb(), self._commit, "commit_ms", written_documents)
        self._server.add_stream("BatchGetDocuments", types.BatchGetDocumentsRequest.pb(), self._batch_get)
        self._server.add_stream("RunQuery", types.RunQueryRequest.pb(), self._run_query)
        self._server.add_stream("RunAggregationQuery", types.RunAggregationQueryRequest.pb(), self._aggregate)

    def serve_as(self, database: str, now: datetime) -> None:
        """A data folder has one database. Under another name it is a new one, like a restore of the old."""
        with self._storage.lock:
            if self._storage.rename_database(database):
                self.databases.renamed(database, now)

    def start(self) -> str:
        """Returns the host and port."""
        return self._server.start()

    def stop(self) -> None:
        self._server.stop()
        with self._storage.lock:
            self._storage.close()

    def _commit(self, request: Any) -> bytes:
        if request.transaction:
            raise unimplemented("transactions")
        root = f"{request.database}/documents"
        check_root(root)
        self.databases.require(root)
        response = CommitResponse()
        with self._storage.lock, self._storage.commit() as microseconds:
            commit_time = _timestamp(microseconds)
            size = request.ByteSize()
            for write in request.writes:
                result = response.write_results.add()
                size += apply_write(self._storage, write, result, root=root, commit_time=commit_time)
                if size > MOST_REQUEST_BYTES:
                    raise invalid("Transaction too big. Decrease transaction size.")
        response.commit_time.CopyFrom(commit_time)
        deletes = sum(write.HasField("delete") for write in request.writes)
        self._usage.add(commits=1, writes=len(request.writes) - deletes, deletes=deletes)
        return bytes(response.SerializeToString())

    def _batch_get(self, request: Any) -> list[bytes]:
        root = f"{request.database}/documents"
        self._check_read(request, root)
        if request.HasField("mask"):
            raise unimplemented("a mask on a get")
        for name in request.documents:
            check_name(name, root)
        with self._storage.lock:
            # Google promises no order. Sorting keeps callers from relying on the one they asked in.
            found = {name: self._storage.get(name) for name in sorted(set(request.documents))}
            read_time = _timestamp(self._storage.read_time())
        self._usage.add(reads=len(found))
        replies = []
        for name, stored in found.items():
            response = BatchGetResponse(read_time=read_time)
            if stored:
                response.found.MergeFromString(stored.body)
            else:
                response.missing = name
            replies.append(response.SerializeToString())
        return replies

    def _run_query(self, request: Any) -> list[bytes]:
        self._check_read(request, request.parent)
        plan = Plan(parse_query(request.parent, request.structured_query), self._indexes)
        selected = {field_named(field.field_path) for field in request.structured_query.select.fields}
        with self._storage.lock:
            bodies = list(plan.bodies(self._storage))
            read_time = _timestamp(self._storage.read_time())
        self._usage.add(reads=max(1, len(bodies)))
        empty = QueryResponse(read_time=read_time).SerializeToString()
        return [_with_document(empty, body, selected) for body in bodies] or [empty]

    def _aggregate(self, request: Any) -> list[bytes]:
        self._check_read(request, request.parent)
        query = request.structured_aggregation_query
        wanted = _aggregations(query.aggregations)
        summed = sorted({field for field in wanted.values() if field})
        plan = Plan(parse_query(request.parent, query.structured_query, summed), self._indexes)
        with self._storage.lock:
            count, sums = _sum(plan.bodies(self._storage), summed) if summed else (plan.count(self._storage), {})
            response = AggregationResponse(read_time=_timestamp(self._storage.read_time()))
        self._usage.add(reads=max(1, math.ceil(count / ENTRIES_PER_READ)))
        self._network.scan(count)
        for alias, field in wanted.items():
            total = sums[field] if field else count
            if -(2**63) <= total < 2**63:
                response.result.aggregate_fields[alias].integer_value = total
            else:
                response.result.aggregate_fields[alias].double_value = total
        return [response.SerializeToString()]

    def _check_read(self, request: Any, root: str) -> None:
        if request.WhichOneof("consistency_selector"):
            raise unimplemented("transactions or reads at a past time")
        check_root(root)
        self.databases.require(root)


def written_documents(commit: Any) -> set[str]:
    return {write.delete or write.update.name for write in commit.writes}


def _with_document(reply: bytes, body: bytes, selected: set[str]) -> bytes:
    """An empty selection means every field."""
    response = QueryResponse.FromString(reply)
    document = response.document
    document.MergeFromString(body)
    if selected:
        fields = document.fields
        for field in set(fields) - selected:
            del fields[field]
    return bytes(response.SerializeToString())


def _timestamp(microseconds: int) -> Timestamp:
    return Timestamp(seconds=microseconds // 10**6, nanos=microseconds % 10**6 * 1000)


def _aggregations(aggregations: Any) -> dict[str, str | None]:
    """For each alias, the field to sum, or None for a count."""
    if not 1 <= len(aggregations) <= MOST_AGGREGATIONS:
        raise invalid(f"A query needs from 1 to {MOST_AGGREGATIONS} aggregations")
    wanted: dict[str, str | None] = {}
    for aggregation in aggregations:
        alias = aggregation.alias
        if not alias:
            raise unimplemented("aggregations without an alias")
        if alias in wanted:
            raise invalid(f"The alias {alias} is used twice")
        if aggregation.HasField("sum"):
            wanted[alias] = field_named(aggregation.sum.field.field_path)
        elif aggregation.HasField("count") and not aggregation.count.HasField("up_to"):
            wanted[alias] = None
        else:
            raise unimplemented("aggregations other than sum and a plain count")
    return wanted


def _sum(bodies: Iterable[bytes], summed: list[str]) -> tuple[int, dict[str, int]]:
    count = 0
    sums = dict.fromkeys(summed, 0)
    for body in bodies:
        count += 1
        fields = Document.FromString(body).fields
        for field in summed:
            sums[field] += fields[field].integer_value
    return count, sums
