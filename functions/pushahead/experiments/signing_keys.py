"""The project's key for receipts, from which each tracked reservation's key follows."""

import hashlib
import secrets

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import select
from pushahead.cloud.records import Record
from pushahead.cloud.store import Store, retrying
from pushahead.experiments.receipts import document_named_by, is_signed_with
from pushahead.reservations.reservation import Reservation

RESERVATIONS_LOOKED_AT = 500  # Once, within the request that makes the project's key.


class ProjectKey(Record, frozen=True):
    """Each reservation's key follows from this one, so a receipt can be checked without reading its reservation."""

    collection = "system"

    id: str = "receipts"
    secret: str = Field(repr=False)
    # The documents of reservations that already had keys of their own. None: there were too many to look through.
    earlier: frozenset[str] | None

    def key_for(self, document: str) -> str:
        return hashlib.blake2b(document.encode(), key=self.secret.encode(), digest_size=16).hexdigest()

    def has_signed(self, receipt: str) -> bool:
        document = document_named_by(receipt)
        return document is not None and is_signed_with(receipt, self.key_for(document))


class _Cache:
    key: ProjectKey | None = None


def project_key(cloud: Cloud) -> ProjectKey:
    """Made on first use. It never changes, so an instance reads it once."""
    cache, store = cloud.shared(_Cache), cloud.store
    if cache.key is None:
        cache.key = retrying(lambda: store.get(ProjectKey, "receipts") or store.save(_new_key(store)))
    return cache.key


def with_receipt_key(reservation: Reservation, cloud: Cloud) -> Reservation:
    """It has one for as long as it is tracked."""
    if not reservation.booking.track:
        return reservation.but(receipt_key=None)
    key = reservation.receipt_key or project_key(cloud).key_for(Reservation.key(reservation.id))
    return reservation.but(receipt_key=key)


def _new_key(store: Store) -> ProjectKey:
    found = [it.document for it in select(Reservation, store).found_first(RESERVATIONS_LOOKED_AT)]
    # A tombstone no longer says whether it was tracked.
    keyed = frozenset(it.key for it in found if it.text("gone") or '"receipt_key"' in it.text("body"))
    return ProjectKey(secret=secrets.token_hex(32), earlier=keyed if len(found) < RESERVATIONS_LOOKED_AT else None)
