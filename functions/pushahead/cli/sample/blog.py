"""The sample's hook, and what its blog has told it over the last few days."""

from datetime import datetime, timedelta
from functools import partial

from pushahead.cli.sample.pushes import booking, tagged
from pushahead.cli.sample.steps import Step
from pushahead.cli.wordpress_stand_in import WordPress, published, unpublished
from pushahead.client import Client
from pushahead.values.errors import Json

HOOK = "blog"  # Not the manual's `news`, which a reader must be able to add.
BETWEEN_CALLS = timedelta(seconds=10)  # They all come within the hook's delay.
SOUP = "Three soups for a cold week", "Each takes one pan and half an hour."
BREAD = "How to keep bread fresh", "Our baker's five rules."
PICNIC = "A picnic for under ten pounds", "Sandwiches, salad and something sweet."
JAM = "Last year's best jam", "Now with the right amount of sugar."


def last_days(client: Client, midnight: datetime) -> list[Step]:
    """Makes the hook now. Deliveries are kept for only a week, so its calls start three days ago."""
    blog = WordPress(
        client, HOOK, booking("Blog: {{ title }}", tagged("recipes"), "{{ title }}", "{{ summary }}", "recipes")
    )

    def calls(start: datetime, *bodies: Json) -> list[Step]:
        return [Step(start + number * BETWEEN_CALLS, partial(blog.call, it)) for number, it in enumerate(bodies)]

    began, yesterday = midnight + timedelta(days=-3, hours=9), midnight + timedelta(days=-1, hours=14)
    with_typo = published(101, 1, began, SOUP[0].replace("soups", "suops"), SOUP[1])
    return calls(began, {"ping": True}, with_typo, published(101, 2, began, *SOUP), with_typo) + calls(
        yesterday,
        published(57, 9, yesterday - timedelta(days=300), *JAM),
        published(102, 1, yesterday, *PICNIC),
        unpublished(102, 2),
        published(103, 1, midnight + timedelta(days=4, hours=9), *BREAD),
    )
