"""Totals that many writers add to, spread over several documents so that none is written often."""

from collections.abc import Iterable, Mapping

from pushahead.cloud.firestore import Query
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Write
from pushahead.model.records import FORMAT

COUNTERS = "counters"


def adding(key: str, amounts: Mapping[str, int]) -> Write:
    return Write(COUNTERS, key, {"v": FORMAT}, increments=amounts)


def totals(names: Iterable[str], store: Store) -> dict[str, int]:
    documents = store.firestore.find(Query(COUNTERS))
    return {name: sum(document.number(name) for document in documents) for name in names}
