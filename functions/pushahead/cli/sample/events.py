"""The sample's triggers, and the events that its backend has told over the last few days."""

from datetime import datetime, timedelta
from functools import partial
from random import Random

from pushahead.cli.sample.people import PLACES, USERS
from pushahead.cli.sample.pushes import NAME
from pushahead.cli.sample.steps import Step
from pushahead.client import Client
from pushahead.values.errors import Json

DAYS = 5  # Each takes about half a second to live through.
GOODS = ("a jar of honey", "six eggs", "a sourdough loaf", "a box of plums")
RECIPES = ("Leek soup", "Lemon tart", "Miso noodles")
FIRST_NAMES = [name for _, _, names in PLACES for name in names]
SOLD = "{{ event.buyer }} bought {{ event.item }}", "Bring it to the market by 5."
CART = "You left {{ event.item }} in your cart", "Order by 8 to have it tomorrow."
LIKES = (
    "{% if event_count == 1 %}{{ event.name }} likes your recipe"
    "{% else %}{{ event_count }} new likes, the latest from {{ event.name }}{% endif %}",
    "{{ event.recipe }}",
)
DAY_3 = f"{NAME}, have you tried lists?", "Order your usual shop with one tap."


def _trigger(name: str, on: str, title: str, body: str, **more: object) -> Json:
    return {"name": name, "on": on, "message": {"notification": {"title": title, "body": body}}, "track": True, **more}


TRIGGERS = {
    "sold": _trigger("Sold at the market", "item_sold", *SOLD),
    "cart": _trigger("Cart reminder", "cart_changed", *CART, after_seconds=3_600, unless=["order_placed"]),
    "likes": _trigger("Recipe likes", "item_liked", *LIKES, digest_seconds=600, category="recipes"),
    "day-3": _trigger("Third-day tip", "signed_up", *DAY_3, after_seconds=259_200, once=True),
}


def last_days(client: Client, random: Random, midnight: datetime) -> list[Step]:
    """Makes the triggers now. Each day's events come in two calls, so that a cart waits before it is paid for."""
    for id, trigger in TRIGGERS.items():
        client.put_trigger(id, **trigger)
    steps = []
    for day in range(-DAYS, 0):
        noon = midnight + timedelta(days=day, hours=12)
        first = _shopping(random)
        steps.append(Step(noon, partial(client.send_events, first)))
        steps.append(Step(noon + timedelta(minutes=5), partial(client.send_events, _answers_to(first, random))))
    return steps


def just_now() -> list[Json]:
    """So that the first user's page has pushes waiting."""
    return [_event("signed_up", "user-1"), _event("cart_changed", "user-1", item=GOODS[0], items=3)]


def _event(name: str, user_id: str, /, key: str | None = None, **values: object) -> Json:
    return {"name": name, "user_id": user_id, "key": key, "values": values}


def _shopping(random: Random) -> list[Json]:
    def some_users(most: int) -> list[str]:
        return [f"user-{number}" for number in random.sample(range(2, USERS + 1), random.randint(most // 2, most))]

    pick = random.choice
    return [
        *(_event("item_sold", it, buyer=pick(FIRST_NAMES), item=pick(GOODS)) for it in some_users(12)),
        *(_event("cart_changed", it, item=pick(GOODS), items=random.randint(1, 9)) for it in some_users(14)),
        *(_like(it, pick(RECIPES), random) for it in some_users(4)),
        *(_event("signed_up", it) for it in some_users(6)),
        _event("item_sold", "web-only", buyer=pick(FIRST_NAMES), item=pick(GOODS)),  # This user has no device.
        _event("delivery_late", "user-2", minutes=20, refunded=False),  # No trigger names it yet.
    ]


def _like(user_id: str, recipe: str, random: Random) -> Json:
    return _event("item_liked", user_id, recipe, name=random.choice(FIRST_NAMES), recipe=recipe)


def _answers_to(events: list[Json], random: Random) -> list[Json]:
    """One cart in three is paid for, and each recipe gets more likes."""
    carts, liked = ([it for it in events if it["name"] == name] for name in ("cart_changed", "item_liked"))
    return [
        *(_event("order_placed", it["user_id"], total=random.randint(8, 90)) for it in carts[::3]),
        *(_like(it["user_id"], it["key"], random) for it in liked for _ in range(random.randint(2, 6))),
    ]
