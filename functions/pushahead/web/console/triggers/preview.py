"""What a trigger's form would send to a user, for some sample values."""

from collections.abc import Mapping
from typing import Any

from pushahead.messages.templates.fields import event_variable
from pushahead.sending.personalizing.checks import names_in_counts
from pushahead.triggers.dry_run import NO_DEVICE, NOT_IN_SEGMENT, Rendered, TriggerTest, dry_run
from pushahead.triggers.inputs import TestInput
from pushahead.triggers.seen import Kind
from pushahead.triggers.trigger import Trigger
from pushahead.values.errors import Json
from pushahead.values.inputs import checked
from pushahead.web.console.form.fields import Values, form_error, read_pairs
from pushahead.web.console.form.segment import typed_value, words_in
from pushahead.web.console.form.tested import Tested, outcome_of
from pushahead.web.console.triggers.seen import values_read
from pushahead.web.console.typed import whole_number
from pushahead.web.console.wording.amounts import listed, quoted
from pushahead.web.console.wording.states import explained
from pushahead.web.routing import account, caller, cloud

_OBSTACLES = {NO_DEVICE: "This user has no device", NOT_IN_SEGMENT: "The device is not in the segment"}


def sample_of(values: Values, trigger: Trigger, kinds: Mapping[str, Kind]) -> TestInput:
    """A value that the text reads and the editor has not given gets a stand-in."""
    counts = names_in_counts(trigger.booking)
    kinds = {**kinds, **{name: "number" for name in values_read(trigger) if event_variable(name) in counts}}
    stand_ins = {name: _stand_in(name, kinds.get(name)) for name in values_read(trigger)}
    typed = read_pairs(values, "test_values")
    given = {name: _as_its_kind(value, kinds.get(name)) for name, value in typed.items()}
    count = whole_number(values["test_count"])
    sample = {"user_id": values["test_user"].strip() or None, "values": stand_ins | given}
    return checked(TestInput, sample | {"event_count": 1 if count is None else count})


def _stand_in(name: str, kind: Kind | None = None) -> object:
    others: Json = {"number": 3, "boolean": True, "list": [f"[{name}]"]}
    return others.get(kind or "text", f"[{name}]")


def _as_its_kind(value: Any, kind: Kind | None) -> object:
    if not isinstance(value, str) or kind == "text":
        return value
    return words_in({"test_values": value}, "test_values") if kind == "list" else typed_value(value, "=")


def preview(trigger: Trigger, sample: TestInput) -> list[Rendered]:
    """With no user, the attributes that the text needs get stand-ins too."""
    shown = _dry_run(trigger, sample).messages
    counts = names_in_counts(trigger.booking)
    needed = {name: _stand_in(name, "number" if name in counts else None) for it in shown for name in it.missing}
    if sample.user_id or not needed:
        return shown
    return _dry_run(trigger, sample, needed).messages


def _dry_run(trigger: Trigger, sample: TestInput, stand_ins: Json | None = None) -> TriggerTest:
    return dry_run(trigger, sample, cloud(), by=caller(), may_look_up=account().may("look_up"), stand_ins=stand_ins)


def obstacle(rendered: Rendered) -> str:
    """Why it would not be sent, if it would not."""
    if rendered.reason in _OBSTACLES:
        return _OBSTACLES[rendered.reason]
    if rendered.missing:
        return f"The text needs {listed([quoted(name) for name in rendered.missing], 'and')}"
    return explained(rendered.reason)


def send_test(trigger: Trigger, sample: TestInput) -> Tested:
    if not sample.user_id:
        raise form_error("test_user", "Give the id of the user to send the test to")
    shown = preview(trigger, sample)
    if not any(it.message and it.reason in (None, NOT_IN_SEGMENT) for it in shown):
        raise form_error("test_user", obstacle(shown[0]))
    sent = _dry_run(trigger, sample.model_copy(update={"send": True}))
    assert sent.reservation_id
    return outcome_of(sent.reservation_id)
