"""One write of a commit: its precondition, its mask and its increments."""

from typing import Any

from grpc import StatusCode

from pushahead.local.firestore.limits import MOST_TRANSFORMS, admit, check_name, field_named
from pushahead.local.firestore.storage import Document, Storage
from pushahead.local.grpc_server import ApiError, invalid, unimplemented


def apply_write(storage: Storage, write: Any, result: Any, *, root: str, commit_time: Any) -> int:
    """Carry out the write, and fill in its WriteResult. Returns the size of the document that it deleted, if any."""
    operation = write.WhichOneof("operation")
    if operation not in ("update", "delete"):
        raise unimplemented("transforms without an update") if operation else invalid("A write has no operation")
    name = write.delete or write.update.name
    check_name(name, root)
    stored = storage.get(name)
    old = Document.FromString(stored.body) if stored else None
    _check_precondition(write.current_document, old, name)

    if operation == "delete":
        if write.HasField("update_mask") or write.update_transforms:
            raise invalid("A delete can have no mask and no transforms")
        if not stored:
            return 0
        storage.delete(stored)
        return admit(old)

    document = _updated(write, old)
    if len(write.update_transforms) > MOST_TRANSFORMS:
        raise invalid(f"A document can have at most {MOST_TRANSFORMS} transforms")
    for transform in write.update_transforms:
        result.transform_results.append(_increment(document, transform))
    admit(document)

    document.create_time.CopyFrom(old.create_time if old else commit_time)
    document.update_time.CopyFrom(old.update_time if old else commit_time)
    # A write that changes nothing keeps the old update time, so it can't serve as a claim.
    if not stored or document.SerializeToString(deterministic=True) != stored.body:
        document.update_time.CopyFrom(commit_time)
        storage.put(document, stored)
    result.update_time.CopyFrom(document.update_time)
    return 0


def _check_precondition(precondition: Any, old: Any, name: str) -> None:
    match precondition.WhichOneof("condition_type"):
        case "exists" if precondition.exists and old is None:
            raise ApiError(StatusCode.NOT_FOUND, f"No document to update: {name}")
        case "exists" if not precondition.exists and old is not None:
            raise ApiError(StatusCode.ALREADY_EXISTS, f"Document already exists: {name}")
        case "update_time" if precondition.update_time.nanos % 1000:
            raise invalid("A precondition's timestamp cannot have more than microsecond precision")
        case "update_time" if old is None or old.update_time != precondition.update_time:
            raise ApiError(StatusCode.FAILED_PRECONDITION, f"The stored version of {name} is not the required one")


def _updated(write: Any, old: Any) -> Any:
    document = Document()
    if not write.HasField("update_mask"):
        document.CopyFrom(write.update)
        return document
    if old:
        document.CopyFrom(old)
    document.name = write.update.name
    for field in map(field_named, write.update_mask.field_paths):
        if field in write.update.fields:
            document.fields[field].CopyFrom(write.update.fields[field])
        elif field in document.fields:
            del document.fields[field]
    return document


def _increment(document: Any, transform: Any) -> Any:
    if not transform.increment.HasField("integer_value"):
        raise unimplemented("transforms other than integer increments")
    value = document.fields[field_named(transform.field_path)]
    # Whatever is not a number reads as 0 here, as Firestore has it.
    total = value.integer_value + transform.increment.integer_value
    value.integer_value = max(-(2**63), min(total, 2**63 - 1))
    return value
