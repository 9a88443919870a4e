"""Deletes the opens of a send that has passed retention."""

from pushahead.cloud.chores import start_chore
from pushahead.cloud.context import Cloud
from pushahead.cloud.enqueueing import WORK_SECONDS
from pushahead.cloud.writes import Write
from pushahead.experiments.opens import Opens
from pushahead.reservations.chunks import Orphan

CLEAR_OPENS = "clear_opens"  # A send can have millions, so deleting them is a chore with its own tasks.
OPENS = "opens:"  # An orphan with this before a send's id stands for that send's opens.


def clear_opens(cloud: Cloud, *, place: str) -> None:
    """`place` is a send's id, and the key to carry on after. Its orphan goes last, in case a task is lost."""
    ends_at, (send_id, _, after) = cloud.clock.seconds() + WORK_SECONDS, place.partition("~")
    while after := Opens(cloud.store).delete_some_of(send_id, after):
        if cloud.clock.seconds() >= ends_at:
            start_clearing_opens(f"{send_id}~{after}", cloud)
            return
    cloud.store.commit(Write(Orphan.collection, Orphan.key(OPENS + send_id), None))


def start_clearing_opens(place: str, cloud: Cloud) -> None:
    start_chore(CLEAR_OPENS, cloud, place=place, queue="chores")
