"""Hooks, the calls that they get, and the pushes that they book."""

import re
from collections.abc import Iterable

from pushahead.cms.hooks.records import Delivery, HookAction
from pushahead.cms.vendors import VENDORS, CmsName
from pushahead.reservations.reservation import EntryLink
from pushahead.values.errors import ApiWarning

_ACTIONS: dict[HookAction, str] = {
    "cancelled": "Withdrawn",
    "unchanged": "No change",
    "outdated": "Out of date",
    "stopped": "Stays cancelled",
}


def cms_title(name: CmsName) -> str:
    return VENDORS[name].title


def entry_name(entry: EntryLink) -> str:
    return entry.title or f"Entry {entry.id}"


def delivery_action(delivery: Delivery) -> str:
    if delivery.action == "cancelled" and not delivery.reservation_id:
        return "No push"
    return _ACTIONS.get(delivery.action) or delivery.action.replace("_", " ").capitalize()


def caller_name(name: str) -> str:
    """No key's name has a colon."""
    return re.sub(r"^hook:(.+)", r"the hook “\1”", name)


def naming_hooks(reason: str) -> str:
    return re.sub(r"(?<= by )hook:[\w-]+", lambda found: caller_name(found[0]), reason)


def about_an_entry(warnings: Iterable[ApiWarning]) -> list[ApiWarning]:
    """Braces in an entry's words are meant as they are, so nobody should be told to have them filled in."""
    return [warning for warning in warnings if warning.code != "template_not_set"]
