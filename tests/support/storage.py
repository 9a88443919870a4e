"""Reading and searching what Firestore holds, and damaging it."""

from dataclasses import replace

from pushahead.cloud.firestore import Query
from pushahead.cloud.records import Record
from pushahead.cloud.writes import overwriting
from pushahead.reservations.reservation import Reservation

COLLECTIONS = ("reservations", "chunks", "shards", "orphans")


def stored(product):
    """Each document's version, by collection and key."""
    firestore = product.local.cloud.store.firestore
    return {
        name: {it.key: it.version for page in firestore.pages(Query(name, limit=1000, select=())) for it in page}
        for name in COLLECTIONS
    }


def corrupt(product, id, **fields):
    """Leaves a reservation where queries find it, with these fields or else an unreadable body."""
    cloud = product.local.cloud
    write = overwriting(cloud.store.get(Reservation, id))
    cloud.store.firestore.commit([replace(write, fields=write.fields | (fields or {"body": "{"}))])


def _collections(kind=Record):
    own = {kind.collection} if hasattr(kind, "collection") else set()
    return own.union(*map(_collections, kind.__subclasses__()))


def holding(product, *texts):
    """Each collection in which some document has one of the texts, in its name or any field, with that text."""
    firestore = product.local.cloud.store.firestore
    return {
        (name, text)
        for name in _collections()
        for page in firestore.pages(Query(name))
        for document in page
        for text in texts
        if text.encode() in document._raw.SerializeToString()
    }


def erasures_left(product):
    return product.local.cloud.store.firestore.count(Query("erasures"))
