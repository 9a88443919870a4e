"""The sample's hook, and what its blog has told it over the last few days."""

from datetime import datetime, timedelta

from pushahead.cli.sample.pushes import booking, tagged
from pushahead.cli.wordpress_stand_in import WordPress, published, unpublished
from pushahead.client import Client
from pushahead.local.cloud import LocalCloud

HOOK = "blog"  # Not the manual's `news`, which a reader must be able to add.
SOUP = "Three soups for a cold week", "Each takes one pan and half an hour."
BREAD = "How to keep bread fresh", "Our baker's five rules."
PICNIC = "A picnic for under ten pounds", "Sandwiches, salad and something sweet."
JAM = "Last year's best jam", "Now with the right amount of sugar."


def run_blog(local: LocalCloud, client: Client, midnight: datetime) -> None:
    """Moves the clock on to yesterday. Deliveries are kept for only a week, so it starts three days ago."""

    def wait_until(day: int, hour: int) -> datetime:
        moment = midnight + timedelta(days=day, hours=hour)
        local.advance((moment - local.clock.now()).total_seconds())
        return moment

    began = wait_until(-3, 9)
    blog = WordPress(
        client, HOOK, booking("Blog: {{ title }}", tagged("recipes"), "{{ title }}", "{{ summary }}", "recipes")
    )
    blog.call({"ping": True})
    with_typo = published(101, 1, began, SOUP[0].replace("soups", "suops"), SOUP[1])
    for body in (with_typo, published(101, 2, began, *SOUP), with_typo):
        blog.call(body)
        local.advance(15)
    yesterday = wait_until(-1, 14)
    for body in (
        published(57, 9, yesterday - timedelta(days=300), *JAM),
        published(102, 1, yesterday, *PICNIC),
        unpublished(102, 2),
        published(103, 1, midnight + timedelta(days=4, hours=9), *BREAD),
    ):
        blog.call(body)
        local.advance(15)
