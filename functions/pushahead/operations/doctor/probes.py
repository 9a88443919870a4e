"""Checks that do something for real: write to Firestore, send a task through each queue, and have `send` call FCM."""

import time
from functools import partial
from typing import get_args

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.providers.answers import Verdict
from pushahead.cloud.records import Record
from pushahead.cloud.tasks import Task
from pushahead.cloud.wakes import Queue
from pushahead.cloud.writes import overwriting
from pushahead.operations.doctor import latency
from pushahead.operations.doctor.findings import Finding
from pushahead.values.explanations import explain

PROBE = "probes"
ROUND_TRIP_SECONDS = 25.0  # Allows for a cold start.
POLL_SECONDS = 0.25


class Probe(Record, frozen=True):
    """One for each queue, written again by `send` whenever a task of the doctor's reaches it.

    One more is there for the doctor to time its reads and commits on.
    """

    collection = PROBE

    nonce: str  # Firestore keeps a document's version when a write changes nothing.
    fcm: Finding | None = None
    apns: Finding | None = None


def probe_firestore(cloud: Cloud) -> list[Finding]:
    try:
        commits = latency.sampled(lambda: cloud.store.commit(overwriting(Probe(id="latency", nonce=cloud.new_id()))))
        reads = latency.sampled(lambda: cloud.store.get(Probe, "latency"))
    except Unavailable as error:
        remedy = "Check that this function's account has roles/datastore.user, which lets it write as well as read."
        return [Finding(check="firestore", ok=False, detail=str(error), remedy=remedy)]
    return [latency.READ.finding(reads), latency.COMMIT.finding(commits)]


def probe_queues(cloud: Cloud, patience: float) -> list[Finding]:
    """Sends a task through each queue, and waits `patience` seconds for `send` to answer them."""
    began = time.monotonic()
    before = cloud.store.get_all(Probe, get_args(Queue))
    findings: list[Finding] = []
    seconds_to_create: dict[Queue, float] = {}
    for queue in get_args(Queue):
        create = partial(cloud.tasks.create, Task(kind=PROBE, id=queue), queue, cloud.clock.now())
        try:
            seconds_to_create[queue] = latency.timed(create)
        except Unavailable as error:
            remedy = "Check that the queue exists, and that the API's account may enqueue and act as the invoker."
            findings.append(Finding(check=f"{queue} queue", ok=False, detail=str(error), remedy=remedy))
    findings += _await_answers({queue: before.get(queue) for queue in seconds_to_create}, began, patience, cloud)
    if not any(finding.check == "fcm" for finding in findings):
        remedy = "Mend the express queue, then ask again."
        findings.append(Finding(check="fcm", ok=False, detail="Not checked: only send can ask FCM.", remedy=remedy))
    findings.sort(key=lambda finding: finding.check)
    if seconds_to_create:
        findings.insert(0, latency.TASK.finding(list(seconds_to_create.values())))
    return findings


def _await_answers(before: dict[Queue, Probe | None], began: float, patience: float, cloud: Cloud) -> list[Finding]:
    """A queue has answered once its probe differs from what it was `before`."""
    findings: list[Finding] = []
    waiting = list(before)
    while waiting and time.monotonic() - began < patience:
        time.sleep(POLL_SECONDS)
        probes = cloud.store.get_all(Probe, waiting)
        answered = [queue for queue in waiting if probes.get(queue) != before[queue]]
        for queue in answered:
            waiting.remove(queue)
            detail = f"A task reached send in {time.monotonic() - began:.1f} s."
            findings.append(Finding(check=f"{queue} queue", ok=True, detail=detail))
            findings += filter(None, [probes[queue].fcm, probes[queue].apns])
    remedy = "Check that the queue is not paused, that the invoker has roles/run.invoker on send, and send's logs."
    detail = f"No task reached send within {patience:.0f} s."
    return findings + [Finding(check=f"{queue} queue", ok=False, detail=detail, remedy=remedy) for queue in waiting]


def answer_probe(task: Task, cloud: Cloud) -> None:
    """Runs in `send`, which alone may call the providers. One queue's task is enough to check them."""
    probe = Probe(id=task.id, nonce=cloud.new_id())
    if task.id == "express":
        probe = probe.but(fcm=_fcm(cloud), apns=_apns(cloud))
    cloud.store.commit(overwriting(probe))


def _fcm(cloud: Cloud) -> Finding:
    answer = cloud.senders.validate({"data": {"probe": "1"}}, "topic", "pushahead-doctor")
    if answer.verdict is Verdict.ACCEPTED:
        return Finding(check="fcm", ok=True, detail="FCM accepts a validate_only message from send.")
    remedy = "FCM is unwell or out of reach. Sends retry by themselves; ask again in a few minutes."
    if answer.verdict is Verdict.SETUP:
        remedy = "In the FCM project, enable fcm.googleapis.com and let send's account create messages."
    code = explain("provider_code", "{code}", code=answer.reason)
    return Finding(check="fcm", ok=False, detail=f"{code} {answer.detail}" if answer.detail else code, remedy=remedy)


def _apns(cloud: Cloud) -> Finding | None:
    if not cloud.config.apns_topic:
        return None
    from pushahead.operations.doctor import apns

    return apns.finding(cloud.config, cloud.clock.now())
