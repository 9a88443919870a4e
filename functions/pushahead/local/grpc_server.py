"""The gRPC front of a stand-in: a loopback port, Google's status codes, latency and injected faults."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from itertools import accumulate
from typing import Any

import grpc

from pushahead.local.faults import Fault, Faults
from pushahead.local.network import Abandoned, Kind, Network

# Threads are made on demand. Each call holds one while it waits, and must not wait for a thread as well.
THREADS = 2048
# Above Google's limits, so that an oversized request gets Google's answer rather than gRPC's.
MOST_RECEIVED_BYTES = 64 * 2**20
# Google names no limit for a whole stream. This stands for what a real network might not carry before the deadline.
MOST_STREAMED_BYTES = 32 * 2**20


class ApiError(Exception):
    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def invalid(message: str) -> ApiError:
    return ApiError(grpc.StatusCode.INVALID_ARGUMENT, message)


def unimplemented(what: str) -> ApiError:
    return ApiError(grpc.StatusCode.UNIMPLEMENTED, f"The local cloud doesn't serve {what}")


class GrpcServer:
    """Serves the calls that are added to it. gRPC itself answers UNIMPLEMENTED to the rest."""

    def __init__(self, service: str, faults: Faults, network: Network, *, most_request_bytes: int) -> None:
        self._service = service
        self._faults = faults
        self._network = network
        self._most_request_bytes = most_request_bytes
        self._handlers: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {}
        self.other_services: list[grpc.GenericRpcHandler] = []  # At the same address, with no faults or latency.
        self._threads = ThreadPoolExecutor(THREADS, thread_name_prefix=service)
        self._server: grpc.Server | None = None

    def add_unary(
        self,
        rpc: str,
        request_type: Any,
        answer: Callable[[Any], bytes],
        kind: Kind,
        documents: Callable[[Any], Collection[str]] = lambda request: (),
    ) -> None:
        """`documents` names those at which a request must queue."""

        def handle(payload: bytes, context: grpc.ServicerContext) -> bytes:
            request = request_type.FromString(payload)
            trip = self._network.round_trip(kind, lambda: documents(request), context.is_active)
            reply, fault = self._call(rpc, request, len(payload), answer, trip, context)
            if fault:
                context.abort(grpc.StatusCode.UNAVAILABLE, "Injected fault: the reply was lost")
            return bytes(reply)

        self._handlers[rpc] = grpc.unary_unary_rpc_method_handler(handle)

    def add_stream(self, rpc: str, request_type: Any, answer: Callable[[Any], list[bytes]]) -> None:
        def handle(payload: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
            trip = self._network.round_trip("read_ms", tuple, context.is_active)
            replies, fault = self._call(rpc, request_type.FromString(payload), len(payload), answer, trip, context)
            if fault is Fault.MIDWAY:
                yield from replies[: len(replies) // 2]
            if fault:
                context.abort(grpc.StatusCode.UNAVAILABLE, "Injected fault: the stream was cut")
            for reply, total in zip(replies, accumulate(map(len, replies)), strict=True):
                if total > MOST_STREAMED_BYTES:
                    context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "So much would not have arrived in time")
                yield reply

        self._handlers[rpc] = grpc.unary_stream_rpc_method_handler(handle)

    def start(self) -> str:
        self._server = grpc.server(
            self._threads,
            handlers=[grpc.method_handlers_generic_handler(self._service, self._handlers), *self.other_services],
            options=[("grpc.max_receive_message_length", MOST_RECEIVED_BYTES), ("grpc.so_reuseport", 0)],
        )
        port = self._server.add_insecure_port("127.0.0.1:0")
        self._server.start()
        return f"127.0.0.1:{port}"

    def stop(self) -> None:
        if self._server:
            self._server.stop(None).wait(1)
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _call(
        self,
        rpc: str,
        request: Any,
        size: int,
        answer: Callable[[Any], Any],
        trip: AbstractContextManager[None],
        context: grpc.ServicerContext,
    ) -> tuple[Any, Fault | None]:
        fault = self._faults.decide(rpc, request)
        if fault is Fault.BEFORE:
            context.abort(grpc.StatusCode.UNAVAILABLE, "Injected fault: nothing was done")
        try:
            with trip:
                if size > self._most_request_bytes:
                    raise invalid(f"Request payload size exceeds the limit: {self._most_request_bytes} bytes")
                return answer(request), fault
        except Abandoned:
            context.abort(grpc.StatusCode.UNAVAILABLE, "The call was given up before it arrived")
        except ApiError as error:
            # An error is a reply, and can be lost like any other.
            if fault:
                return [], fault
            # The text travels in a header, and clients reject long ones.
            context.abort(error.code, str(error)[:600])
