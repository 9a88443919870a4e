"""Puts the cloud, the providers and the features' hooks together."""

from random import Random, SystemRandom

from pushahead.cloud.clock import Clock, FollowingClock
from pushahead.cloud.config import Config
from pushahead.experiments.opens import add_receipt
from pushahead.experiments.trial_lane import TrialLane
from pushahead.gaurun.stats import BatchStatistics
from pushahead.migrations import MIGRATIONS, runner
from pushahead.people.caps.capping import cap_screen
from pushahead.providers.sender import Senders
from pushahead.services import Migrations, Services
from pushahead.templates.seams import personalise, template_screen


def connect(
    config: Config, *, clock: Clock | None = None, random: Random | None = None, senders: Senders | None = None
) -> Services:
    """Reaches nothing until first used, which is after gunicorn has forked."""
    clock = clock or (FollowingClock(config.clock_file) if config.clock_file else Clock())
    conversions = [conversion for migration in MIGRATIONS for conversion in migration.conversions]
    return Services(
        config,
        clock,
        random or SystemRandom(),
        senders or Senders(config, clock),
        migrations=Migrations(conversions, runner.sends_must_wait, runner.migrate_for_sends),
        screens=[template_screen, cap_screen],
        finish_hooks=[BatchStatistics()],
        lanes=[TrialLane()],
        tailors=[personalise, add_receipt],
    )
