"""Takes in a worker's answers: records each, and notices when they say that it should stop."""

import math
from collections import Counter
from typing import Any

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.reservations.reservation import BreakerMemory, Reservation
from pushahead.reservations.shards import RecipientState
from pushahead.sending import breaker
from pushahead.sending.breaker import Breaker
from pushahead.sending.budget.traffic_plans import Health
from pushahead.sending.retry import after_answer, quota_wait
from pushahead.values.addresses import Provider

# Failures other than dead addresses, in one run, that someone should hear about.
HIGH_FAILURE_SHARE, HIGH_FAILURE_COUNT = 0.2, 20
OVERTAKEN_AFTER = 1.0  # A failure this slow says nothing of the provider if a later request has been accepted.
UNWELL = (Verdict.SERVER_ERROR, Verdict.UNANSWERED, Verdict.UNSENT)


class AnswerRecorder:
    def __init__(self, reservation: Reservation, provider: Provider, cloud: Cloud) -> None:
        self.breaker = Breaker(reservation.memories.get(provider, BreakerMemory()))
        self.verdicts: Counter[Verdict] = Counter()
        self.dead: list[str] = []
        self.slow_after = float("inf")  # The traffic plan's latency limit, in seconds.
        # What the worker must stop for.
        self.setup_error: Answer | None = None
        self.bad_payload: Answer | None = None
        self.bad_variant: str | None = None
        self.hold_until = 0.0
        self.outage = False

        self._reservation, self._provider, self._cloud = reservation, provider, cloud
        # One draw for the run, so that a shard's retries fall due together and cost one visit.
        self._luck = cloud.random.random()
        self._answers = self._slow = self._errors = self._failed = 0
        self._newest_accepted = 0.0  # When the latest request that was accepted set out.
        self._retrying: Counter[str] = Counter()
        self._ended: Counter[tuple[str, str, bool]] = Counter()

    @property
    def troubled(self) -> bool:
        return bool(self.setup_error or self.bad_payload or self.hold_until or self.outage)

    @property
    def mostly_well(self) -> bool:
        answers = self.verdicts.total() - self.verdicts[Verdict.RECALLED]
        return sum(self.verdicts[verdict] for verdict in UNWELL) < answers / 2

    def take(self, answers: list[tuple[Any, Answer, float]]) -> None:
        accepted, slow_after, now, quickest = 0, self.slow_after, self._cloud.clock.seconds(), math.inf
        for (held, index), answer, latency in answers:
            progress = held.progress
            progress.in_flight.remove(index)
            self._slow += latency > slow_after
            if progress.variants:
                self._watch_variant(progress.variants[index], answer)
            if answer.verdict is Verdict.ACCEPTED and index not in progress.states:
                accepted += 1
                quickest = latency if latency < quickest else quickest
                continue
            self._accepted(accepted)
            accepted = 0
            state = progress.states.get(index, RecipientState())
            overtaken = latency > OVERTAKEN_AFTER and now - latency < max(self._newest_accepted, now - quickest)
            answer = self._judged(answer, typical=not (state.retries or overtaken))
            progress.states[index] = state = after_answer(
                state,
                answer,
                self._reservation.booking.delivery,
                sent_at=now - latency,
                now=now,
                expires_at=progress.shard.expires_at,
                luck=self._luck,
            )
            if state.dead:
                self.dead.append(held.chunk.addresses[index])
            if state.due is None and state.outcome != "accepted":
                self._ended[state.outcome, state.reason, state.dead] += 1
                self._failed += not state.dead
            elif state.due is not None and answer.verdict is not Verdict.RECALLED:
                self._retrying[state.reason] += 1
        self._accepted(accepted)
        self._newest_accepted = max(self._newest_accepted, now - quickest)

    def health(self) -> Health:
        """Since this was last asked."""
        health = Health(self._answers, self._slow, self._errors)
        self._answers = self._slow = self._errors = 0
        return health

    def log_batch(self) -> None:
        about = {"reservation": self._reservation.id, "provider": self._provider}
        if self._retrying:
            log(Event.RETRYING, **about, count=self._retrying.total(), reasons=dict(self._retrying))
        if self._ended:
            reasons: Counter[str] = Counter()
            for (_, reason, _), count in self._ended.items():
                reasons[reason] += count
            dead = sum(count for (_, _, is_dead), count in self._ended.items() if is_dead)
            total = self._ended.total()
            log(Event.FAILED, **about, count=total, dead=dead, others=total - dead, reasons=dict(reasons))
        self._retrying.clear()
        self._ended.clear()

    def log_totals(self) -> None:
        self.log_batch()
        about = {"reservation": self._reservation.id, "provider": self._provider}
        accepted, requests = self.verdicts[Verdict.ACCEPTED], self.verdicts.total() - self.verdicts[Verdict.RECALLED]
        if requests:
            log(Event.WORKER_RAN, **about, requests=requests, accepted=accepted)
        if self._failed >= max(HIGH_FAILURE_COUNT, HIGH_FAILURE_SHARE * (accepted + self._failed)):
            log(Event.HIGH_FAILURE_RATE, **about, failed=self._failed, accepted=accepted)

    def _watch_variant(self, variant: str | None, answer: Answer) -> None:
        if variant and answer.verdict is not Verdict.RECALLED and self.breaker.condemns(variant, answer.verdict):
            self.bad_payload, self.bad_variant = answer, variant

    def _accepted(self, count: int) -> None:
        self.breaker.accepted(count)
        self.verdicts[Verdict.ACCEPTED] += count
        self._answers += count

    def _judged(self, answer: Answer, *, typical: bool) -> Answer:
        """The answer, as the breaker reads it among the others.

        A few bad recipients' retries fall due together, and so do their timeouts. Those answers are not `typical`:
        they would fill the breaker's window while everyone else is being served.
        """
        verdict, booking = answer.verdict, self._reservation.booking
        self.verdicts[verdict] += 1
        if verdict is Verdict.RECALLED:
            return answer
        self._answers += 1
        self._errors += verdict in (*UNWELL, Verdict.QUOTA)
        prevailing = self.breaker.refused(verdict) if typical or verdict is Verdict.BAD_PAYLOAD else None
        if verdict is Verdict.SETUP:
            self.setup_error = answer
        elif verdict is Verdict.QUOTA or prevailing == breaker.THROTTLED:
            self.hold_until = max(
                self.hold_until, self._cloud.clock.seconds() + quota_wait(answer.retry_after, self._luck)
            )
            return answer._replace(verdict=Verdict.QUOTA)
        elif prevailing == breaker.BAD_PAYLOAD and len(booking.entries) < 2:  # One bad entry says nothing of the rest.
            self.bad_payload = answer
        elif prevailing == breaker.OUTAGE and not booking.express:
            self.outage = True
        return answer
