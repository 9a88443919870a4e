"""Documents that map names to numbers. A writer changes some names without reading the rest, so none can conflict."""

from collections.abc import Iterator, Mapping, Sequence

from pushahead.cloud.firestore import Document, Query
from pushahead.cloud.records import FORMAT
from pushahead.cloud.store import Store, check_format
from pushahead.cloud.writes import Write


def changing(collection: str, key: str, numbers: Mapping[str, int | None]) -> Write:
    """None removes a name."""
    fields = {name: ... if number is None else number for name, number in numbers.items()}
    return Write(collection, key, {"v": FORMAT, **fields}, keep_others=True)


def replacing(collection: str, key: str, numbers: Mapping[str, int]) -> Write:
    return Write(collection, key, {"v": FORMAT, **numbers})


def read(collection: str, keys: Sequence[str], store: Store) -> Iterator[tuple[str, dict[str, int]]]:
    return map(_decoded, store.firestore.get(collection, keys).values())


def read_in_pages(collection: str, size: int, store: Store) -> Iterator[dict[str, dict[str, int]]]:
    return (dict(map(_decoded, page)) for page in store.firestore.pages(Query(collection, limit=size)))


def _decoded(document: Document) -> tuple[str, dict[str, int]]:
    check_format(document)
    numbers = document.numbers()
    del numbers["v"]
    return document.key, numbers
