"""Totals that many writers add to, spread over several documents so that none is written often."""

from collections.abc import Iterable, Mapping

from pushahead.cloud.number_maps import read_in_pages
from pushahead.cloud.records import FORMAT
from pushahead.cloud.store import Store
from pushahead.cloud.writes import Write

COUNTERS = "counters"


def adding(key: str, amounts: Mapping[str, int]) -> Write:
    return Write(COUNTERS, key, {"v": FORMAT}, increments=amounts)


def totals(names: Iterable[str], store: Store) -> dict[str, int]:
    documents = [it for page in read_in_pages(COUNTERS, 100, store) for it in page.values()]
    return {name: sum(document.get(name, 0) for document in documents) for name in names}
