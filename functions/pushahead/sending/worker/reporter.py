"""Passes on what a worker's answers show: dead addresses, the provider's health, and trouble."""

from collections.abc import Callable
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.people.registry.dead_addresses import mark_dead
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget import provider_state
from pushahead.sending.self_pause import pause_for_payload, stop_for_setup
from pushahead.sending.worker.answer_recorder import AnswerRecorder
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.sending.worker.watcher import Snapshot
from pushahead.values.addresses import Provider

DEAD_A_BATCH, MOST_DEAD_A_BATCH = 500, 2_000


class Reporter:
    def __init__(
        self,
        reservation: Reservation,
        provider: Provider,
        recorder: AnswerRecorder,
        cloud: Cloud,
        background: Background,
    ) -> None:
        self.held_until = 0.0
        self._reservation, self._provider, self._recorder, self._cloud = reservation, provider, recorder, cloud
        self._marking, self._health, self._trouble = (BackgroundCall[object](background) for _ in range(3))
        self._health_at = cloud.clock.seconds()
        self._has_plan = False
        self._told: set[str] = set()

    def see(self, snapshot: Snapshot, workers: int) -> None:
        """With more workers each reports less often, so that the provider's state is written no more."""
        self._marking.poll()
        self._health.poll()
        self._recorder.log_batch()
        plan = snapshot.settings.values.traffic_plan
        self._has_plan = bool(plan) and self._provider == "fcm" and not self._reservation.booking.express
        self._recorder.slow_after = plan.rollback.p95_ms / 1000 if plan else float("inf")
        if len(self._recorder.dead) >= DEAD_A_BATCH and not self._marking.busy:
            self._mark_dead()
        if snapshot.at >= self._health_at + workers and not self._health.busy:
            self._health_at = snapshot.at
            self._report_health()

    def report_trouble(self) -> None:
        """Without waiting for open requests, so that other workers stop at once."""
        if not self._trouble.busy and (reports := self._new_trouble()):
            self._trouble.start(lambda: [report() for report in reports])

    def finish(self, *, probing: bool, until: float) -> None:
        """Calls storage, once no request is open. A dead address left unmarked is proved dead by the next send."""
        self._recorder.log_totals()
        self._trouble.finish()
        for report in self._new_trouble():
            report()
        if probing and self._recorder.mostly_well:
            provider_state.declare_recovery(self._provider, self._cloud)
        self._health.finish()
        self._report_health()
        self._marking.finish()
        while self._recorder.dead:
            self._mark_dead()
            self._marking.finish()
            if self._cloud.clock.seconds() >= until:
                break
        self._health.finish()

    def _new_trouble(self) -> list[Callable[[], object]]:
        recorder, provider, cloud = self._recorder, self._provider, self._cloud
        id, resumes = self._reservation.id, self._reservation.resumes
        reports: dict[str, Callable[[], object]] = {}
        if recorder.setup_error:
            reports["setup"] = partial(stop_for_setup, id, resumes, provider, recorder.setup_error, cloud)
        if recorder.bad_payload:
            reports["payload"] = partial(
                pause_for_payload, id, resumes, recorder.bad_payload, cloud, recorder.bad_variant
            )
        if recorder.hold_until > self.held_until + 1:
            self.held_until = recorder.hold_until
            reports[f"hold {self.held_until}"] = partial(provider_state.hold, provider, self.held_until, cloud)
        if recorder.outage:
            reports["outage"] = partial(provider_state.declare_outage, provider, cloud)
        new = [report for trouble, report in reports.items() if trouble not in self._told]
        self._told.update(reports)
        return new

    def _mark_dead(self) -> None:
        dead = self._recorder.dead
        self._marking.start(partial(mark_dead, dead[:MOST_DEAD_A_BATCH], self._reservation, self._cloud))
        del dead[:MOST_DEAD_A_BATCH]

    def _report_health(self) -> None:
        if (health := self._recorder.health()).answers and self._has_plan:
            self._health.start(partial(provider_state.report_health, health, self._cloud))
