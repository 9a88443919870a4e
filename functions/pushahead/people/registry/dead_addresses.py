"""Marks the devices that a provider has proved dead."""

from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.people.consent.change_log import change_log_writes
from pushahead.people.device_queries import Devices
from pushahead.people.devices import DEVICES_A_COMMIT, Device
from pushahead.reservations.reservation import Reservation
from pushahead.values.groups import in_groups


def mark_dead(addresses: list[str], reservation: Reservation, cloud: Cloud) -> None:
    """Never fails a send: an address that goes unmarked is proved dead again by the next one."""
    began = reservation.started_at or reservation.starts_at

    def mark(batch: list[str]) -> list[str]:
        devices = cloud.store.get_all(Device, batch).values()
        dead = [device.but(dead=True) for device in devices if not device.dead and device.registered_at <= began]
        return [device.id for device in cloud.store.save_all(dead)] if dead else []

    try:
        # Those who keep no registry shouldn't pay a read for each dead address.
        if len(addresses) > 1 and not Devices(cloud.store).listed().exists():
            return
        batches = in_groups(addresses, DEVICES_A_COMMIT)
        marked = side_by_side(lambda batch: retrying(partial(mark, batch)), batches, threads=5)
        # One log entry for them all, since every send under way reads it. If it is lost, they only fail again.
        if dead := [address for batch in marked for address in batch]:
            cloud.store.commit(*change_log_writes(dead, cloud, send_id=reservation.send_id))
    except Unavailable as error:
        log(Event.MARK_DEAD_FAILED, reservation=reservation.id, count=len(addresses), cause=str(error))
