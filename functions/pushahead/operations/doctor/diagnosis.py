"""Runs all of the doctor's checks. Those that only read what is stored are here too."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.gaurun import stats
from pushahead.operations.doctor import app_gateway, capacity, sign_in
from pushahead.operations.doctor.findings import Diagnosis, Finding
from pushahead.operations.doctor.probes import ROUND_TRIP_SECONDS, probe_firestore, probe_queues
from pushahead.operations.migrations import runner
from pushahead.operations.restoring import review
from pushahead.project.current import Foreign, current_settings
from pushahead.project.heartbeats import OLDEST, TimedChore, last_runs
from pushahead.project.restores import Restore
from pushahead.project.upkeep import Indexes
from pushahead.reservations.queries import Reservations, Shards
from pushahead.values.explanations import explain, joined, sentences
from pushahead.values.times import rfc3339

SENDS_READ = 200  # Of those paused or sending, oldest first. A set-up error stops every send, so a sample finds it.
SENDS_NAMED = 3


def diagnose(cloud: Cloud, *, patience: float = ROUND_TRIP_SECONDS) -> Diagnosis:
    try:
        runs, stored = last_runs(cloud), current_settings(cloud, fresh=True)
    except Foreign as error:
        remedy = "Give each deployment a database of its own. If that one is gone for good, set previous_name to it."
        return Diagnosis(ok=False, findings=[Finding(check="firestore", ok=False, detail=str(error), remedy=remedy)])
    except Unavailable as error:
        remedy = "Check PUSHAHEAD_DATABASE, and that this function's account has roles/datastore.user."
        return Diagnosis(ok=False, findings=[Finding(check="firestore", ok=False, detail=str(error), remedy=remedy)])
    settings = stored.values
    findings = [
        _indexes(cloud),
        *probe_firestore(cloud),
        *probe_queues(cloud, patience),
        *_stopped_for_setup(cloud),
        *(_age(chore, at, cloud) for chore, at in runs.items()),
        *_migrations(cloud),
        *_restores(stored.restore, cloud),
        *capacity.findings(settings, cloud.config),
        *app_gateway.findings(cloud),
        *sign_in.findings(cloud),
    ]
    if settings.paused and not stored.restore:
        remedy = explain("unpause", "When it is safe to send again: pushahead settings --set paused=false")
        findings.append(Finding(check="paused", ok=False, detail="All sending is paused.", remedy=remedy))
    return Diagnosis(ok=all(finding.ok for finding in findings), findings=findings)


def _indexes(cloud: Cloud) -> Finding:
    collections = [kind(cloud.store) for extension in cloud.extensions(Indexes) for kind in extension.collections]
    reads: list[Callable[[], object]] = [
        *(sample.exists for collection in collections for sample in collection.samples(cloud.clock.now())),
        partial(Shards(cloud.store).totals, "-"),
        partial(stats.stats, cloud),
    ]
    for read in reads:
        try:
            read()
        except Unavailable as error:
            remedy = "Run scripts/deploy again. New indexes take some minutes to build."
            return Finding(check="indexes", ok=False, detail=str(error), remedy=remedy)
    return Finding(check="indexes", ok=True, detail=f"All {len(reads)} kinds of query run.")


def _stopped_for_setup(cloud: Cloud) -> list[Finding]:
    """What real sends have learned, which is the only word that we get from Apple."""
    try:
        sends, more = Reservations(cloud.store).listed(statuses=["paused", "sending"]).page(SENDS_READ)
    except Unavailable:  # The check of the indexes runs this query too, and reports it.
        return []
    if not (stopped := [send for send in sends if send.setup_errors]):
        return []
    ids = ", ".join(send.id for send in stopped[:SENDS_NAMED]) + (", …" if len(stopped) > SENDS_NAMED else "")
    latest = {provider: reason for send in stopped for provider, reason in send.setup_errors.items()}
    detail = f"Stopped by a set-up error: {len(stopped)}{' or more' if more else ''} ({ids}). "
    remedy = explain(
        "mend_and_resume", "Mend what it names, then resume each with `pushahead resume ID`, or cancel it."
    )
    return [Finding(check="stopped sends", ok=False, detail=joined(detail, sentences(latest.values())), remedy=remedy)]


def _migrations(cloud: Cloud) -> list[Finding]:
    settings = current_settings(cloud, fresh=True)
    if not (numbers := ", ".join(str(it.number) for it in runner.unfinished(settings))):
        return []
    sends = "Sends are waiting for them." if runner.sends_must_wait(settings) else "Sends are not waiting for them."
    remedy = "Repair starts them within five minutes. If this lasts, look for chore.item_failed in the logs."
    return [Finding(check="migrations", ok=False, detail=f"These have not finished: {numbers}. {sends}", remedy=remedy)]


def _restores(restore: Restore | None, cloud: Cloud) -> list[Finding]:
    if restore:
        shown = review.view(restore, cloud)
        detail = f"The database was restored, so all sending is stopped. {shown.summary}"
        remedy = explain(
            "review_restore", "Review `pushahead list --paused-by restore`, then: pushahead settings --set paused=false"
        )
        return [Finding(check="restore", ok=False, detail=detail, remedy=remedy)]
    if cloud.database.identity:
        return []
    detail = "Firestore won't say which database this is, so a restore under the same id would go unnoticed."
    remedy = "Look for restore.database_unknown in the logs. The functions need datastore.databases.getMetadata."
    return [Finding(check="restore", ok=True, detail=detail, remedy=remedy)]


def _age(chore: TimedChore, at: datetime | None, cloud: Cloud) -> Finding:
    detail = "It has never finished."
    if at:
        detail = explain("last_finished", "It last finished at {time}.", time=rfc3339(at.replace(microsecond=0)))
    if at and cloud.clock.now() - at <= OLDEST[chore]:
        return Finding(check=chore, ok=True, detail=detail)
    remedy = f"Force a run of the {chore} job in Cloud Scheduler. If that fails, read the sweep function's logs."
    return Finding(check=chore, ok=False, detail=detail, remedy=remedy)
