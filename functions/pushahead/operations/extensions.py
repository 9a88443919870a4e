"""The extensions for migrations, for what follows a change of the settings, and for the check after a restore."""

from pushahead.cloud.chores import Chore
from pushahead.operations import approval_rule, retiming
from pushahead.operations.migrations import MIGRATIONS, runner
from pushahead.operations.restoring import check
from pushahead.project.restores import CHECK
from pushahead.project.upkeep import Migrations

EXTENSIONS = [
    *(conversion for migration in MIGRATIONS for conversion in migration.conversions),
    Migrations(runner.unfinished, runner.sends_must_wait, runner.migrate_for_sends),
    Chore(runner.MIGRATE, runner.migrate),
    Chore(runner.STRAGGLERS, runner.catch_stragglers),
    Chore(retiming.RETIME, retiming.retime),
    Chore(approval_rule.REVIEW, approval_rule.review_booked),
    Chore(CHECK, check.run),
]
