"""Whom a cap would keep a push from, for a preview. It takes no place and writes nothing."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from pushahead.cloud.context import Cloud
from pushahead.people.caps.pages import FIRST_BITS, SPLIT_BITS, CapPage, Request, Span, by_span, hash_of
from pushahead.project.settings import Cap
from pushahead.reservations.shards import Shard

# A page can be 300 KB, and a form asks again whenever a field changes.
MOST_PAGES, MOST_ADDRESSES = 32, 200


def on_few_pages(addresses: Iterable[str]) -> list[str]:
    """A fair sample of them, since pages go by hash."""
    chosen = sorted(addresses, key=hash_of)[:MOST_ADDRESSES]
    spans = list(by_span({hash_of(it): at for at, it in enumerate(chosen)}, FIRST_BITS).values())[:MOST_PAGES]
    return [chosen[at] for places in spans for at in places.values()]


def at_their_cap(addresses: list[str], category: str, cap: Cap, when: datetime, cloud: Cloud) -> set[str]:
    """Those who would have no place left then, going by the pushes that they have had so far."""
    now = cloud.clock.now()
    request = Request("", cap, max(now, when).timestamp(), when.timestamp(), {})
    wanted, capped = {hash_of(it): at for at, it in enumerate(addresses)}, set[str]()
    pages = list(_pages(by_span(wanted, FIRST_BITS), category, cloud))
    in_the_way = {id for page, places in pages for id in page.in_the_way(places, request)}
    holders: dict[str, Shard | None] = dict.fromkeys(in_the_way) | cloud.store.get_all(Shard, in_the_way)
    for page, places in pages:
        capped.update(addresses[at] for at in page.checked(holders, now.timestamp()).allocated(places, request)[1])
    return capped


def _pages(
    wanted: Mapping[Span, Mapping[str, int]], category: str, cloud: Cloud
) -> Iterator[tuple[CapPage, Mapping[str, int]]]:
    stored = cloud.store.get_all(CapPage, [span.page_id(category) for span in wanted])
    for span, places in wanted.items():
        if (page := stored.get(span.page_id(category))) and page.split:
            yield from _pages(by_span(places, span.bits + SPLIT_BITS), category, cloud)
        elif page:
            yield page, places
