"""Puts the cloud and every subject's hooks together."""

from random import Random, SystemRandom

from pushahead.audiences import hooks as audiences
from pushahead.booking import hooks as booking
from pushahead.cloud.clock import Clock, FollowingClock
from pushahead.cloud.config import Config
from pushahead.cloud.context import Cloud
from pushahead.cloud.providers.sender import Senders
from pushahead.experiments import hooks as experiments
from pushahead.gaurun import hooks as gaurun
from pushahead.operations import hooks as operations
from pushahead.people import hooks as people
from pushahead.project import hooks as project
from pushahead.reservations import hooks as reservations
from pushahead.results import hooks as results
from pushahead.schedules import hooks as schedules
from pushahead.sending import hooks as sending
from pushahead.sweeping import hooks as sweeping

# Hooks run in this order. Caps, in `people`, must be the last filter, so that nobody who is skipped takes a place.
# Schedules must come before reservations, whose tasks `sending` handles, and pushes before the notices about them.
SUBJECTS = (
    operations,
    gaurun,
    schedules,
    booking,
    sweeping,
    results,
    sending,
    experiments,
    audiences,
    people,
    reservations,
    project,
)


def connect(
    config: Config, *, clock: Clock | None = None, random: Random | None = None, senders: Senders | None = None
) -> Cloud:
    """Reaches nothing until first used, which is after gunicorn has forked."""
    clock = clock or (FollowingClock(config.clock_file) if config.clock_file else Clock())
    hooks = [hook for subject in SUBJECTS for hook in subject.HOOKS]
    return Cloud(config, clock, random or SystemRandom(), senders or Senders(config, clock), hooks)
