"""Google's emulator behind the same gRPC front as the local Firestore, so that latency applies to it too."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
from google.cloud.firestore_v1 import types

from pushahead.local.faults import Faults
from pushahead.local.firestore.databases import Databases
from pushahead.local.firestore.service import SERVICE, written_documents
from pushahead.local.grpc_server import MOST_RECEIVED_BYTES, ApiError, GrpcServer
from pushahead.local.network import Network

READS = {
    "BatchGetDocuments": types.BatchGetDocumentsRequest.pb(),
    "RunQuery": types.RunQueryRequest.pb(),
    "RunAggregationQuery": types.RunAggregationQueryRequest.pb(),
}
# What Google's clients send to the emulator. It is not a secret.
OWNER = (("authorization", "Bearer owner"),)
LONGEST_CALL = 60  # Seconds. Without a limit, an emulator that hangs would keep this process from ending.


class EmulatorFront:
    def __init__(self, host: str, faults: Faults, network: Network) -> None:
        options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", MOST_RECEIVED_BYTES)]
        self._channel = grpc.insecure_channel(host, options)
        self._server = GrpcServer(SERVICE, faults, network, most_request_bytes=MOST_RECEIVED_BYTES)
        self._server.other_services.append(Databases().handler())  # The emulator has no admin API.
        self._server.add_unary("Commit", types.CommitRequest.pb(), self._commit, "commit_ms", written_documents)
        for rpc, request_type in READS.items():
            self._server.add_stream(rpc, request_type, partial(self._read, rpc))

    def start(self) -> str:
        """Returns the host and port."""
        return self._server.start()

    def stop(self) -> None:
        self._server.stop()
        self._channel.close()

    def _commit(self, request: Any) -> bytes:
        call: Any = self._channel.unary_unary(f"/{SERVICE}/Commit")
        with _passing_on_errors():
            return bytes(call(request.SerializeToString(), metadata=OWNER, timeout=LONGEST_CALL))

    def _read(self, rpc: str, request: Any) -> list[bytes]:
        call: Any = self._channel.unary_stream(f"/{SERVICE}/{rpc}")
        with _passing_on_errors():
            return list(call(request.SerializeToString(), metadata=OWNER, timeout=LONGEST_CALL))


@contextmanager
def _passing_on_errors() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise ApiError(error.code(), error.details() or "") from None
