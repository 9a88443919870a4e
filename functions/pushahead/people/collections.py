"""The collections that hold people, for the doctor to try each one's queries."""

from typing import Any

from pushahead.cloud.collections.selection import Collection
from pushahead.cloud.store import Store
from pushahead.people.caps.pages import CapPages
from pushahead.people.consent.topics import TopicQueue
from pushahead.people.consent.withdrawals import Withdrawals
from pushahead.people.device_queries import Devices
from pushahead.people.erasure.records import Erasures
from pushahead.people.installations import Installations
from pushahead.people.traces import Traces
from pushahead.people.users import Users


def people_collections(store: Store) -> list[Collection[Any]]:
    kinds = Devices, Users, Installations, Traces, Withdrawals, TopicQueue, CapPages, Erasures
    return [kind(store) for kind in kinds]
