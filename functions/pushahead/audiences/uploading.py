"""Uploaded audiences: create, add parts, delete."""

from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

from pushahead.audiences.uploads import FIRST_PART, MOST_SLICES, Audience, Part, in_buckets
from pushahead.cloud.context import Cloud
from pushahead.cloud.writes import Write
from pushahead.project.callers import Caller
from pushahead.project.idempotency import NewRecord, create_once
from pushahead.reservations.chunk_storage import orphaning, stage
from pushahead.reservations.chunks import Recipient, in_chunks
from pushahead.reservations.queries import in_use
from pushahead.values.addresses import AddressKind
from pushahead.values.errors import WrongState
from pushahead.values.json_values import wire_json

if TYPE_CHECKING:
    from pushahead.people.files.addresses import AddressList


def create(
    file: "AddressList",
    kind: AddressKind,
    name: str | None,
    cloud: Cloud,
    *,
    key: str | None,
    by: Caller,
    incomplete: bool = False,
) -> tuple[Audience, bool]:
    """The audience, and whether it is new."""

    def store(new: NewRecord) -> Audience:
        audience = Audience(**new, kind=kind, name=name, incomplete=incomplete, keep=file.keep, most_slices=MOST_SLICES)
        part, writes = _stage_part(audience, FIRST_PART, file, cloud)
        return cloud.store.save(audience.with_part(FIRST_PART, part), *writes)

    request = [kind, file.addresses, *file.refused, *([file.rows] if file.keep else [])]
    return create_once(Audience, store, cloud, key=key, request=request, by=by)


def put_part(audience: Audience, number: int, file: "AddressList", cloud: Cloud) -> Audience:
    """The same number again replaces that part, so an upload is safe to repeat."""
    part, writes = _stage_part(audience, number, file, cloud)

    def save(latest: Audience) -> Audience:
        old = latest.parts.get(number)
        if old == part:
            return latest
        replaced = [orphaning(old.list_id, cloud)] if old else []
        return cloud.store.save(latest.with_part(number, part), *writes, *replaced)

    return cloud.store.update(Audience, audience.id, save)


def dry_run(audience: Audience, number: int, file: "AddressList") -> Audience:
    """The audience as it would be with this part. Nothing is stored."""
    return audience.with_part(number, _unstaged(file))


def complete(id: str, cloud: Cloud) -> Audience:
    return cloud.store.update(Audience, id, lambda it: cloud.store.save_if_changed(it, it.but(incomplete=False)))


def delete(id: str, cloud: Cloud) -> None:
    def bury(audience: Audience) -> None:
        # Booking writes to the audience, so one that slips in after this look fails the commit.
        if in_use(f"audience/{id}", cloud):
            raise WrongState("in_use", "A schedule, a hook or an unfinished reservation uses this audience.")
        cloud.store.bury(audience, "deleted", *(orphaning(part.list_id, cloud) for part in audience.parts.values()))

    cloud.store.update(Audience, id, bury)


def _stage_part(audience: Audience, number: int, file: "AddressList", cloud: Cloud) -> tuple[Part, list[Write]]:
    part = _unstaged(file)
    audience.with_part(number, part)  # Refuses before anything is written.
    listed, refused = _pieces(file.addresses, file), _pieces(file.refused, file) if file.refused else []
    stored, writes = stage(chain.from_iterable(listed + refused), audience.kind, cloud)
    bounds = tuple(accumulate(map(len, listed), initial=0))
    suppressed_bounds = tuple(accumulate(map(len, refused), initial=bounds[-1])) if refused else ()
    return part.but(list_id=stored.id, bounds=bounds, suppressed_bounds=suppressed_bounds), writes


def _pieces(addresses: list[str], file: "AddressList") -> list[list[list[Any]]]:
    """Each bucket's chunks."""
    if not file.keep:
        return [list(in_chunks(bucket)) for bucket in in_buckets(addresses)]
    rows = {} if addresses is file.refused else file.rows
    return [list(in_chunks(Recipient(it, variables=rows.get(it)) for it in bucket)) for bucket in in_buckets(addresses)]


def _unstaged(file: "AddressList") -> Part:
    size = sum(map(len, chain(file.addresses, file.refused)))
    size += len(wire_json(list(file.rows.values()))) if file.keep else 0
    return Part(list_id="", bounds=(), count=len(file.addresses), size_bytes=size, suppressed=len(file.refused))
