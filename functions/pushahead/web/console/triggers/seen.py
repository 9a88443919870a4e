"""A trigger against the events seen lately: what it can read, and what looks mistyped."""

from collections.abc import Iterator, Mapping

from pushahead.messages.templates.fields import EVENT, event_variable
from pushahead.sending.personalizing.checks import names_read
from pushahead.triggers.seen import KEPT, Kind, events_seen
from pushahead.triggers.trigger import Trigger
from pushahead.web.console.form.sample import tag_for
from pushahead.web.routing import cloud

Seen = Mapping[str, Mapping[str, Kind]]  # By event, the kind of each of its values.


def seen_lately() -> Seen:
    return {it.name: it.values for it in events_seen(cloud())}


def value_tag(name: str) -> str:
    return tag_for(name, within=EVENT)


def values_read(trigger: Trigger) -> list[str]:
    prefix = event_variable("")
    return sorted(name.removeprefix(prefix) for name in names_read(trigger.booking) if name.startswith(prefix))


def doubts(trigger: Trigger, seen: Seen) -> Iterator[str]:
    on, lately = trigger.timing.on, f"in the last {KEPT.days} days"
    for name in (on, *trigger.timing.unless):
        if name not in seen:
            yield f"No “{name}” event has been seen {lately}. Check its name against what your backend sends."
    if on not in seen:
        return
    for name in values_read(trigger):
        if name not in seen[on]:
            yield (
                f"The text reads the value “{name}”, which “{on}” has not been seen with {lately}. "
                "A push that needs a value and lacks it is skipped."
            )
    for name in sorted(names_read(trigger.booking) & seen[on].keys()):
        yield f"The text reads the user's attribute “{name}”. For the event's value, write {value_tag(name)}."
