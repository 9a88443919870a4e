"""The collections that hold people, for the doctor to try each one's queries."""

from typing import Any

from pushahead.cloud.collections.selection import Collection
from pushahead.cloud.store import Store
from pushahead.people.caps.pages import CapPages
from pushahead.people.device_queries import Devices, Withdrawals
from pushahead.people.erasure.records import Erasures
from pushahead.people.user_queries import Backups, Installations, Moves, Users


def people_collections(store: Store) -> list[Collection[Any]]:
    return [kind(store) for kind in (Devices, Withdrawals, Users, Installations, Moves, Backups, CapPages, Erasures)]
