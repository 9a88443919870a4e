"""Puts the cloud, the providers and the features' hooks together."""

from random import Random, SystemRandom

from pushahead.audiences.forgetting import CHUNKS
from pushahead.audiences.segments import check_segment_values
from pushahead.booking.forgetting import PUSHES, UNFINISHED_PUSHES
from pushahead.cloud.clock import Clock, FollowingClock
from pushahead.cloud.config import Config
from pushahead.cloud.history import forget_readers
from pushahead.experiments.opens import add_receipt
from pushahead.experiments.trial_lane import TrialLane
from pushahead.gaurun.stats import BatchStatistics
from pushahead.migrations import MIGRATIONS, runner
from pushahead.notices.forgetting import NOTICES
from pushahead.people.caps.capping import cap_screen
from pushahead.providers.sender import Senders
from pushahead.schedules.forgetting import SCHEDULES
from pushahead.schedules.superseding import stop_if_superseded
from pushahead.services import Forgetter, Migrations, Services
from pushahead.templates.checks import check_template_values
from pushahead.templates.seams import personalise, template_screen

_HISTORY = Forgetter("history", lambda hashes, cloud: cloud.history.reaching_any(hashes), forget_readers)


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
        rechecks=[check_segment_values, check_template_values],
        stops=[stop_if_superseded],
        finish_hooks=[BatchStatistics()],
        lanes=[TrialLane()],
        tailors=[personalise, add_receipt],
        # What could still send to them goes first, since a request has time for only so much.
        forgetters=[SCHEDULES, UNFINISHED_PUSHES, CHUNKS, PUSHES, _HISTORY, NOTICES],
    )
