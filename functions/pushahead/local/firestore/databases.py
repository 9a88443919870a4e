"""The one call of Firestore's admin API that Pushahead makes, and which databases there are."""

from datetime import datetime
from uuid import NAMESPACE_URL, uuid4, uuid5

import grpc
from google.cloud.firestore_admin_v1 import types

from pushahead.local.grpc_server import ApiError

SERVICE = "google.firestore.admin.v1.FirestoreAdmin"


class Databases:
    """Each has always been there until a test says otherwise, so a copied data folder is still the same database."""

    def __init__(self) -> None:
        self.answering = True
        self._made: dict[str, types.Database] = {}
        self._deleted: set[str] = set()

    def create(self, name: str, at: datetime) -> None:
        self._deleted.discard(name)
        self._made[name] = types.Database(name=name, uid=str(uuid4()), create_time=at)

    def renamed(self, name: str, at: datetime) -> None:
        """With the uid that it will also have after a restart."""
        self._made[name] = types.Database(name=name, uid=_lasting_uid(name), create_time=at)

    def delete(self, name: str) -> None:
        self._deleted.add(name)

    def require(self, root: str) -> None:
        if (name := root.removesuffix("/documents")) in self._deleted:
            raise ApiError(grpc.StatusCode.NOT_FOUND, f"The database {name} does not exist")

    def handler(self) -> grpc.GenericRpcHandler:
        calls: dict[str, grpc.RpcMethodHandler[bytes, bytes]]
        calls = {"GetDatabase": grpc.unary_unary_rpc_method_handler(self._get)}
        return grpc.method_handlers_generic_handler(SERVICE, calls)

    def _get(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        if not self.answering:
            context.abort(grpc.StatusCode.UNAVAILABLE, "Injected fault: the admin API is down")
        if (name := types.GetDatabaseRequest.deserialize(request).name) in self._deleted:
            context.abort(grpc.StatusCode.NOT_FOUND, f"The database {name} does not exist")
        database = self._made.get(name) or types.Database(name=name, uid=_lasting_uid(name))
        return bytes(types.Database.serialize(database))


def _lasting_uid(name: str) -> str:
    return str(uuid5(NAMESPACE_URL, name))
