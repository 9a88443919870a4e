"""Decides what becomes of one trigger's due pushes: each is sent, put off, or ends with a count that says why."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from pushahead.audiences.kinds.registry import devices_of
from pushahead.audiences.matching import matcher, zone_of_dates
from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import all_at_once
from pushahead.people.consent.rule import Rule
from pushahead.people.device_queries import Scanned
from pushahead.people.devices import Device
from pushahead.project.current import current_settings
from pushahead.reservations.timetable import HOME, Timetable, lifetime
from pushahead.triggers.calling_off import Cause, called_off, superseded
from pushahead.triggers.records import Wait, Waits
from pushahead.triggers.rules import Push
from pushahead.triggers.sends import Addressed
from pushahead.triggers.trigger import Trigger


@dataclass
class Resolved:
    ready: list[Addressed] = field(default_factory=list)  # In the order of their events.
    without_device: list[Push] = field(default_factory=list)  # To be looked up once more.
    held: list[Push] = field(default_factory=list)  # By quiet hours or a peak. They are now due when that ends.
    counts: Counter[str] = field(default_factory=Counter)
    marks: dict[str, Wait] = field(default_factory=dict)  # For `once`: by user, the wait that is to say so.


def resolve(trigger: Trigger, due: Sequence[Push], cloud: Cloud) -> Resolved:
    pushes, timing = sorted(filter(trigger.sends, due), key=lambda it: it.at), trigger.timing
    users, resolved, now = {it.user_id for it in pushes}, Resolved(), cloud.clock.now()
    resolved.counts["dropped"] = len(due) - len(pushes)
    # Only one that has no wait left when it is told, or has been put off, can have been overtaken.
    is_late = (it for it in pushes if timing.after_seconds and (it.due_at <= it.received_at or it.was_put_off))
    devices, over, restarted, marks = all_at_once(
        lambda: devices_by_user(users, cloud),
        lambda: called_off([Cause.of(it) for it in pushes], timing.unless, cloud),
        lambda: superseded([Cause.of(it) for it in is_late], timing.on, cloud),
        lambda: _marks(trigger.id, users, cloud) if timing.once else {},
    )
    had_it = {user_id for user_id, mark in marks.items() if mark.state.was_sent}
    in_segment, rule, starts_of = segment_test(trigger, cloud), Rule.of(trigger.booking, cloud), _starts(trigger, cloud)
    for push in pushes:
        if push.user_id in had_it or Cause.of(push) in restarted:
            continue
        if Cause.of(push) in over:
            resolved.counts["called_off"] += 1
        elif not (own := devices[push.user_id]):
            resolved.counts["no_device"] += push.is_second_look
            resolved.without_device += [] if push.is_second_look else [push.but(is_second_look=True)]
        elif not (matching := list(filter(in_segment, own))):
            resolved.counts["not_in_segment"] += 1
        elif (starts := starts_of(push, matching))[0] > max(now, push.due_at):
            resolved.held.append(push.but(due_at=starts[0], was_put_off=True))
        else:
            resolved.ready.append(Addressed(push.but(due_at=starts[0]), matching))
            if timing.once and any(map(rule.admits, matching)) and now < starts[-1] + lifetime(trigger.booking):
                had_it.add(push.user_id)
                resolved.marks[push.user_id] = marks[push.user_id]
    return resolved


def _starts(trigger: Trigger, cloud: Cloud) -> Callable[[Push, list[Device]], list[datetime]]:
    """When a push may go in each of its devices' zones, earliest first. Its expiry counts from there."""
    timetable = Timetable(trigger.booking, trigger.time_at(cloud.clock.now()), current_settings(cloud))

    def starts(push: Push, devices: list[Device]) -> list[datetime]:
        return sorted(timetable.clear_from(push.due_at, zone or HOME) for zone in {it.time_zone for it in devices})

    return starts if timetable.quiet or timetable.avoids_peaks else lambda push, _: [push.due_at]


def devices_by_user(user_ids: Iterable[str], cloud: Cloud) -> dict[str | None, list[Device]]:
    found = defaultdict[str | None, list[Device]](list)
    for device in devices_of(user_ids, cloud):
        if not device.dead:
            found[device.user_id].append(device)
    return found


def segment_test(trigger: Trigger, cloud: Cloud) -> Callable[[Device], bool]:
    if (segment := trigger.parsed_segment()) is None:
        return lambda _: True
    matches = matcher(segment, now=cloud.clock.now(), time_zone=zone_of_dates(trigger.booking.time_zone, cloud))
    return lambda device: matches(Scanned.of(device))


def _marks(trigger: str, user_ids: set[str], cloud: Cloud) -> dict[str, Wait]:
    empty = {user_id: Wait.empty(trigger, user_id, "", cloud.clock.now()) for user_id in user_ids}
    stored = Waits(cloud.store).among(it.id for it in empty.values())
    return {user_id: stored.get(it.id, it) for user_id, it in empty.items()}
