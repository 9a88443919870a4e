"""Listing reservations."""

from urllib.parse import quote

from tests.support.product import DAY, HOUR
from tests.support.reservations import ALL
from tests.support.storage import corrupt


def test_a_list_is_ordered_by_send_at_and_filtered(product):
    times = {
        name: product.after(ahead) for name, ahead in (("far", 45 * DAY), ("a", HOUR), ("c", DAY), ("b", 2 * HOUR))
    }
    ids = {name: product.book(send_at=time, name=name) for name, time in times.items()}
    product.verb(ids["b"], "pause")
    expected = {
        "": "a b c far",
        "order=desc": "far c b a",
        "status=enqueued": "a c",
        "status=Paused,pending": "b far",
        "status=paused&status=pending&order=desc": "far b",
        "status=sent": "",
        f"from={quote(times['b'])}&until={quote(times['far'])}": "b c",
        f"from={times['b']}&status=enqueued": "c",  # An unescaped + arrives as a space.
        f"from={quote(times['c'])}&until={quote(times['a'])}": "",
        "from=0001-01-01&until=9999-12-31&origin=booked": "a b c far",
        "origin=gaurun": "",
    }
    listed = {query: " ".join(it["name"] for it in product.items(f"{ALL}?{query}", 1)) for query in expected}
    assert listed == expected


def test_paging_neither_repeats_nor_skips_reservations_that_share_a_time(product):
    time = product.after(45 * DAY)
    ids = sorted(product.book(send_at=time) for _ in range(7))
    for order in ("asc", "desc"):
        assert sorted(it["id"] for it in product.items(f"{ALL}?order={order}", 2)) == ids


def test_one_corrupt_reservation_does_not_take_the_list_down(product):
    ids = [product.book(in_seconds=hours * HOUR) for hours in (1, 2, 3)]
    corrupt(product, ids.pop(1))
    assert [it["id"] for it in product.items(ALL, 1)] == ids
    assert product.events("request.crashed")
