"""Why someone is not among a push's recipients."""

from collections.abc import Collection

from pushahead.audiences.matching import matcher, zone_of_dates
from pushahead.audiences.segments import Segment
from pushahead.cloud.context import Cloud
from pushahead.people.consent.categories import rule_of
from pushahead.people.device_queries import Devices, Scanned
from pushahead.people.devices import Device
from pushahead.people.registry.finding import find_device
from pushahead.reservations.reservation import Reservation
from pushahead.values.addresses import TOPIC_KINDS, short_hash

DEVICES_SHOWN = 20
LONGEST_USER_ID_BYTES = 1_500  # Firestore can't search for more.
NOT_REGISTERED = "No registered device has that address or belongs to that user. Either has to be typed in full."


def left_out(text: str, listed: Collection[str], reservation: Reservation, cloud: Cloud) -> list[tuple[str, str]]:
    """An address and a reason for each device that `text` names, but for those `listed` among the recipients."""
    to = reservation.booking.to
    if text in listed:
        return []
    if to.source in TOPIC_KINDS:
        return [("", "It went to subscribers, and FCM doesn't say who they are.")]
    if not to.has_devices:
        return [] if listed else [("", "It went to a list of addresses, which doesn't hold that one in full.")]
    devices = list(filter(None, [find_device(cloud, address=text)]))
    if not devices and len(text.encode()) <= LONGEST_USER_ID_BYTES:
        devices, _ = Devices(cloud.store).listed(user_ids=[text]).page(DEVICES_SHOWN)
    if not (devices or listed):
        return [("", NOT_REGISTERED)]
    return [(it.id, why_left_out(it, reservation, cloud)) for it in devices if it.id not in listed]


def whose_no(device: Device, it: str = "It") -> str:
    """For a device that has said no."""
    if device.opted_out:
        return f"{it} has opted out of all pushes."
    return (
        f"{_its(it)} user has opted out of all pushes."
        if device.user_id
        else f"{_its(it)} last user opted out before signing out."
    )


def why_left_out(device: Device, reservation: Reservation, cloud: Cloud, it: str = "It") -> str:
    """`it` is what to call the device."""
    booking, began = reservation.booking, reservation.started_at
    to, category = booking.to, booking.category
    if to.hashes is not None and not (device.user_id and short_hash(device.user_id) in to.hashes):
        return f"{_its(it)} user is not among those that this send was for. The trigger's other sends may have them."
    if device.said_no:
        return whose_no(device, it)
    if device.dead:
        return f"{_its(it)} address is dead: the app was removed, or the token has lapsed."
    if category and not device.allows(category, rule_of(category, cloud).default):
        return f"{it} has the category “{category}” off."
    if to.source == "segment":
        time_zone = zone_of_dates(booking.time_zone, cloud)
        matches = matcher(Segment.model_validate(to.value), now=began or cloud.clock.now(), time_zone=time_zone)
        if not matches(Scanned.of(device)):
            return f"{it} is not in the segment."
    if to.source == "users" and isinstance(to.value, list) and device.user_id not in to.value:
        return f"{_its(it)} user is not among those that the push was for."
    if to.source == "trigger":
        return f"{it} was outside the trigger's segment, or was registered or changed after the push fell due."
    if to.source == "unsent_of":
        return f"{it} is not among those that the earlier push missed."
    if not reservation.plan.complete or reservation.cancellation:
        return (
            "The push was stopped first." if reservation.status in ("cancelled", "expired") else f"{it} may yet get it."
        )
    if to.source == "users" and to.stored:
        return f"{_its(it)} user was not on the push's list, or it was registered later."
    return f"{it} was registered or changed after the push had started."


def _its(it: str) -> str:
    return "Its" if it == "It" else f"{it}'s"
