"""A deployment checks itself, and says how to mend each fault."""

import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import get_args

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.providers.answers import Verdict
from pushahead.cloud.records import Record
from pushahead.cloud.tasks import Task
from pushahead.cloud.wakes import Queue
from pushahead.cloud.writes import overwriting
from pushahead.gaurun import stats
from pushahead.operations import capacity, gateway_check, latency
from pushahead.operations.findings import Diagnosis, Finding
from pushahead.operations.migrations import runner
from pushahead.operations.restoring import review
from pushahead.project.current import Foreign, current_settings
from pushahead.project.heartbeats import OLDEST, TimedChore, last_runs
from pushahead.project.restores import Restore
from pushahead.project.upkeep import Indexes
from pushahead.reservations.queries import Reservations, Shards
from pushahead.values.times import rfc3339

PROBE = "probes"
ROUND_TRIP_SECONDS = 25.0  # Allows for a cold start.
SENDS_READ = 200  # Of those paused or sending, oldest first. A set-up error stops every send, so a sample finds it.
SENDS_NAMED = 3


class Probe(Record, frozen=True):
    """One for each queue, written again by `send` whenever a task of the doctor's reaches it.

    One more is there for the doctor to time its reads and commits on.
    """

    collection = PROBE

    nonce: str  # Firestore keeps a document's version when a write changes nothing.
    fcm: Finding | None = None
    apns: Finding | None = None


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
        *_firestore_latency(cloud),
        *_round_trips(cloud, patience),
        *_stopped_for_setup(cloud),
        *(_age(chore, at, cloud) for chore, at in runs.items()),
        *_migrations(cloud),
        *_restores(stored.restore, cloud),
        *capacity.faults(settings, cloud.config),
        *gateway_check.findings(cloud),
    ]
    if settings.paused and not stored.restore:
        remedy = "When it is safe to send again: pushahead settings --set paused=false"
        findings.append(Finding(check="paused", ok=False, detail="All sending is paused.", remedy=remedy))
    return Diagnosis(ok=all(finding.ok for finding in findings), findings=findings)


def answer_probe(task: Task, cloud: Cloud) -> None:
    fcm, apns = (_fcm(cloud), _apns(cloud)) if task.id == "express" else (None, None)
    cloud.store.commit(overwriting(Probe(id=task.id, nonce=cloud.new_id(), fcm=fcm, apns=apns)))


def _indexes(cloud: Cloud) -> Finding:
    collections = [kind(cloud.store) for hook in cloud.hooks(Indexes) for kind in hook.collections]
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


def _firestore_latency(cloud: Cloud) -> list[Finding]:
    try:
        commits = latency.sampled(lambda: cloud.store.commit(overwriting(Probe(id="latency", nonce=cloud.new_id()))))
        reads = latency.sampled(lambda: cloud.store.get(Probe, "latency"))
    except Unavailable as error:
        remedy = "Check that this function's account has roles/datastore.user, which lets it write as well as read."
        return [Finding(check="firestore", ok=False, detail=str(error), remedy=remedy)]
    return [latency.READ.finding(reads), latency.COMMIT.finding(commits)]


def _round_trips(cloud: Cloud, patience: float) -> list[Finding]:
    findings, waiting, began = list[Finding](), list[Queue](), time.monotonic()
    before = cloud.store.get_all(Probe, get_args(Queue))
    creations: list[float] = []
    for queue in get_args(Queue):
        try:
            create = partial(cloud.tasks.create, Task(kind=PROBE, id=queue), queue, cloud.clock.now())
            creations.append(latency.timed(create))
            waiting.append(queue)
        except Unavailable as error:
            remedy = "Check that the queue exists, and that the API's account may enqueue and act as the invoker."
            findings.append(Finding(check=f"{queue} queue", ok=False, detail=str(error), remedy=remedy))
    while waiting and time.monotonic() - began < patience:
        time.sleep(0.25)
        probes = cloud.store.get_all(Probe, waiting)
        for queue in [queue for queue in waiting if probes.get(queue) != before.get(queue)]:
            waiting.remove(queue)
            detail = f"A task reached send in {time.monotonic() - began:.1f} s."
            findings.append(Finding(check=f"{queue} queue", ok=True, detail=detail))
            findings += filter(None, [probes[queue].fcm, probes[queue].apns])
    remedy = "Check that the queue is not paused, that the invoker has roles/run.invoker on send, and send's logs."
    detail = f"No task reached send within {patience:.0f} s."
    findings += [Finding(check=f"{queue} queue", ok=False, detail=detail, remedy=remedy) for queue in waiting]
    if not any(finding.check == "fcm" for finding in findings):
        detail, remedy = "Not checked: only send can ask FCM.", "Mend the express queue, then ask again."
        findings.append(Finding(check="fcm", ok=False, detail=detail, remedy=remedy))
    findings.sort(key=lambda finding: finding.check)
    return [latency.TASK.finding(creations), *findings] if creations else findings


def _fcm(cloud: Cloud) -> Finding:
    answer = cloud.senders.validate({"data": {"probe": "1"}}, "topic", "pushahead-doctor")
    if answer.verdict is Verdict.ACCEPTED:
        return Finding(check="fcm", ok=True, detail="FCM accepts a validate_only message from send.")
    remedy = "FCM is unwell or out of reach. Sends retry by themselves; ask again in a few minutes."
    if answer.verdict is Verdict.SETUP:
        remedy = "In the FCM project, enable fcm.googleapis.com and let send's account create messages."
    return Finding(check="fcm", ok=False, detail=f"{answer.reason} {answer.detail}".strip(), remedy=remedy)


def _apns(cloud: Cloud) -> Finding | None:
    if not cloud.config.apns_topic:
        return None
    from pushahead.operations import apns_check

    return apns_check.finding(cloud.config, cloud.clock.now())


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
    remedy = "Mend what it names, then resume each with `pushahead resume ID`, or cancel it."
    return [Finding(check="stopped sends", ok=False, detail=detail + " ".join(latest.values()), remedy=remedy)]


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
        remedy = "Review `pushahead list --paused-by restore`, then: pushahead settings --set paused=false"
        return [Finding(check="restore", ok=False, detail=detail, remedy=remedy)]
    if cloud.database.identity:
        return []
    detail = "Firestore won't say which database this is, so a restore under the same id would go unnoticed."
    remedy = "Look for restore.database_unknown in the logs. The functions need datastore.databases.getMetadata."
    return [Finding(check="restore", ok=True, detail=detail, remedy=remedy)]


def _age(chore: TimedChore, at: datetime | None, cloud: Cloud) -> Finding:
    detail = f"It last finished at {rfc3339(at.replace(microsecond=0))}." if at else "It has never finished."
    if at and cloud.clock.now() - at <= OLDEST[chore]:
        return Finding(check=chore, ok=True, detail=detail)
    remedy = f"Force a run of the {chore} job in Cloud Scheduler. If that fails, read the sweep function's logs."
    return Finding(check=chore, ok=False, detail=detail, remedy=remedy)
