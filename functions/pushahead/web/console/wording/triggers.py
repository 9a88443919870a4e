"""A trigger, in plain words."""

from pushahead.triggers.rules import Timing
from pushahead.web.console.wording.amounts import counted, listed

UNITS = {"second": 1, "minute": 60, "hour": 3_600, "day": 86_400}
# The counts of pushes that never became part of a send, each with its name and its meaning.
UNSENT = {
    "called_off": ("Called off", "An event that calls it off came first"),
    "no_device": ("No device", "The user had no device, nor a minute later"),
    "not_in_segment": ("Not in segment", "None of the user's devices matched"),
    "dropped": ("Dropped", "It fell due during a pause, or after the trigger was given another event"),
}


def in_largest_unit(seconds: int) -> tuple[int, str]:
    """Exactly, so 5,400 seconds are 90 minutes."""
    unit = next(name for name, size in reversed(UNITS.items()) if seconds % size == 0)
    return seconds // UNITS[unit], unit


def trigger_sentence(timing: Timing) -> str:
    then = "send at once"
    if timing.after_seconds:
        then = f"wait {counted(*in_largest_unit(timing.after_seconds))}"
    elif timing.digest_seconds:
        then += f", then at most one digest every {counted(*in_largest_unit(timing.digest_seconds)).removeprefix('1 ')}"
    unless = f", unless {listed(list(timing.unless), 'or')}" if timing.unless else ""
    return f"When {timing.on} happens, {then}{unless}{', only once for each user' if timing.once else ''}"
