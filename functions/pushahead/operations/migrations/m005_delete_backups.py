"""Deletes the second copies of devices' fields, which migration 3 has folded into the devices."""

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import select
from pushahead.cloud.writes import deleting, in_commits
from pushahead.operations.migrations.m003_consent import Backup
from pushahead.operations.migrations.migration import Migration


def _delete(backups: list[Backup], cloud: Cloud) -> None:
    for some in in_commits(backups):
        cloud.store.commit(*(deleting(backup.but(version=None)) for backup in some))


MIGRATION = Migration(
    number=5,
    jobs=lambda cloud: [Job("backups", select(Backup, cloud.store), _delete, by_page=True)],
    background=True,
)
