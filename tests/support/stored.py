"""Searching everything that Firestore holds."""

from pushahead.cloud.firestore import Query
from pushahead.cloud.records import Record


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
