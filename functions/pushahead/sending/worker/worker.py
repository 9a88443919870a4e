"""One worker's run at sending: the only send path, for one recipient or ten million."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

from pushahead.cloud.context import Cloud
from pushahead.cloud.logs import Event, log
from pushahead.cloud.providers.sender import Sender
from pushahead.reservations.outcomes import Tally
from pushahead.reservations.reservation import BreakerMemory, Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending.breaker import PROBATION
from pushahead.sending.first_shard import EarlyClaim
from pushahead.sending.waits import while_sending
from pushahead.sending.worker.answer_recorder import AnswerRecorder
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.sending.worker.claimer import Claimer
from pushahead.sending.worker.composer import Composer
from pushahead.sending.worker.leases import LeaseLost, Leases
from pushahead.sending.worker.pacer import Pacer
from pushahead.sending.worker.reporter import Reporter
from pushahead.sending.worker.watcher import Snapshot, Watcher
from pushahead.values.addresses import Provider

SHORTEST_WAIT, LONGEST_WAIT = 0.01, 0.1  # For one pass of the loop.
TIDY_SECONDS = 10.0  # After its time for sending, a worker may go on marking dead addresses for this long.


@dataclass(frozen=True)
class WorkerResult:
    reservation: Reservation  # The latest copy that was read.
    not_before: float = 0
    ended: Sequence[Tally] = ()  # Of the shards that this run finished.
    memory: BreakerMemory | None = None
    send_id: str = ""  # This and the next are as they were when the run began.
    resumes: int = 0
    surplus: bool = False  # It left because its send has workers enough, or none may send.
    had_rate_lease: bool = False
    kept_rate_lease: bool = False  # It ran out of time, and its rate lease waits for the task that carries on.


class Worker:
    """`first` is a shard that is known to be due, or one that planning has claimed for this worker."""

    def __init__(
        self,
        snapshot: Snapshot,
        provider: Provider,
        cloud: Cloud,
        *,
        ends_at: float,
        first: Shard | EarlyClaim | None,
        rate_lease: str,
    ) -> None:
        reservation = snapshot.reservation
        self._reservation = reservation
        self._provider = provider
        self._cloud = cloud
        self._ends_at = ends_at
        self._began_with = reservation
        self._background = Background()
        self._watcher = Watcher(snapshot, provider, cloud, self._background, self._see)
        self._pacer = Pacer(snapshot, provider, cloud, self._background, rate_lease)
        self._claimer = Claimer(snapshot, provider, cloud, first)
        self._leases = Leases(reservation, self._claimer, cloud, self._background)
        self._recorder = AnswerRecorder(reservation, provider, cloud)
        self._reporter = Reporter(reservation, provider, self._recorder, cloud, self._background)
        self._composer: Composer
        self._stopped = self._carrying_on = self._kept_rate_lease = False

    def run(self) -> WorkerResult:
        with ExitStack() as winding_up:
            winding_up.callback(self._background.close)
            if self._claimer.any_due():
                winding_up.callback(self._wind_up)
                self._leases.take_early_claim()
                self._pacer.join()
                if not self._pacer.denial:
                    self._send()
        return self._result()

    def _result(self) -> WorkerResult:
        pacer, recorder = self._pacer, self._recorder
        if recorder.hold_until or recorder.outage or pacer.probing:
            recorder.breaker.forget()
        still_down_until = 0 if recorder.mostly_well else pacer.next_probe_at
        return WorkerResult(
            max(self._reservation, self._leases.reservation, key=lambda copy: copy.version or 0),
            not_before=max(
                self._reporter.held_until, still_down_until, pacer.denial.ask_again_at if pacer.denial else 0
            ),
            ended=list(self._leases.ended.values()),
            memory=recorder.breaker.memory() if recorder.verdicts.total() else None,
            send_id=self._began_with.send_id,
            resumes=self._began_with.resumes,
            surplus=bool(pacer.denial and pacer.denial.surplus),
            had_rate_lease=pacer.has_rate_lease,
            kept_rate_lease=self._kept_rate_lease,
        )

    def _send(self) -> None:
        with self._cloud.senders.borrow(self._provider) as sender:
            self._composer = Composer(self._reservation, self._provider, sender, self._cloud)
            try:
                self._see(self._watcher.snapshot)
                self._pump(sender)
            except LeaseLost:
                log(Event.LEASE_LOST, reservation=self._reservation.id)
            finally:
                sender.recall()
                while sender.open:
                    self._reporter.report_trouble()
                    self._recorder.take(sender.collect(LONGEST_WAIT))

    def _pump(self, sender: Sender) -> None:
        """Nothing here calls storage: each part's `tend` only starts background calls and takes their results."""
        excused = True  # Time spent waiting for storage is not unused budget.
        while not self._recorder.troubled and self._may_go_on(sender, excused):
            self._keep_supplied()
            trusted = self._start_what_may_go(sender)
            now = self._cloud.clock.seconds()
            if not sender.open and (not self._pacer.probes_left or self._leases.done(now)):
                return
            excused = not trusted or self._leases.waiting_for_storage(now)
            self._wait_for_answers(sender)

    def _may_go_on(self, sender: Sender, excused: bool) -> bool:
        now, text = self._cloud.clock.seconds(), self._reservation.amended_revision
        self._watcher.tend(now)
        if self._reservation.amended_revision != text:  # Those still waiting for a connection have the old text.
            sender.recall()
        self._pacer.fill(now, excused=excused)
        if now >= self._ends_at:
            self._carrying_on = not (self._stopped or self._leases.done(now))
        return not (self._stopped or self._pacer.denial or now >= self._ends_at)

    def _keep_supplied(self) -> None:
        """With budget, and with recipients who are cleared for sending."""
        now, plan, pacer = self._cloud.clock.seconds(), self._reservation.plan, self._pacer
        # A send that has a second worker has passed its probation, though that worker has yet to hear so.
        proven = pacer.workers > 1 or not self._recorder.breaker.on_probation
        pacer.tend(now, has_more=proven and self._leases.has_more(plan))
        rate = pacer.expected_rate(self._watcher.snapshot.settings.values.max_in_flight)
        self._leases.tend(now, plan, rate=rate, most=pacer.probes_left, probing=pacer.probing, workers=pacer.workers)

    def _start_what_may_go(self, sender: Sender) -> bool:
        """Returns whether the last look for a pause or a cancel is recent enough to send by."""
        most_open = self._watcher.snapshot.settings.values.max_in_flight
        if self._recorder.breaker.on_probation:
            most_open = min(most_open, PROBATION)
        now = self._cloud.clock.seconds()
        if self._watcher.trusted(now):
            self._start(most_open - sender.open, now)
        # Requests leave only in `collect`, and starting them may have waited long for a credential.
        now = self._cloud.clock.seconds()
        trusted = self._watcher.trusted(now)
        if self._leases.apply_gates(now) or not trusted:
            sender.recall()
        return trusted

    def _wait_for_answers(self, sender: Sender) -> None:
        wait = min(LONGEST_WAIT, max(SHORTEST_WAIT, self._pacer.seconds_to_next()))
        if sender.open:
            self._recorder.take(sender.collect(SHORTEST_WAIT if self._leases.busy else wait))
        else:  # The end of a storage call cuts this short.
            only_storage_can_help = self._leases.busy and not any(held.cleared for held in self._leases.held)
            self._background.sleep(LONGEST_WAIT if only_storage_can_help else wait)

    def _start(self, room: int, now: float) -> None:
        allowed = left = int(min(self._pacer.allowed(), room))
        for held in self._leases.held:
            held.reword(self._reservation.amended_revision)
            if (count := min(left, held.sendable(now))) > 0:
                held.cleared -= count
                held.progress.requests[int(now)] += count
                self._composer.start(held, count)
                left -= count
        if allowed > left:
            self._pacer.spend(allowed - left, now)

    def _see(self, snapshot: Snapshot) -> None:
        now = self._cloud.clock.seconds()
        self._reservation = reservation = snapshot.reservation
        self._stopped = bool(
            while_sending(reservation, self._provider, snapshot.settings, datetime.fromtimestamp(now, UTC))
        )
        self._pacer.see(snapshot, now)
        self._claimer.amended_revision = reservation.amended_revision
        self._claimer.timetable = reservation.timetable(snapshot.settings)
        for held in self._leases.held:
            held.follow(self._claimer.timetable)
        self._composer.see(reservation, self._leases.held)
        self._reporter.see(snapshot, self._pacer.workers)

    def _wind_up(self) -> None:
        """Each step runs even if another fails."""
        leaving = BackgroundCall[None](self._background)
        with ExitStack() as steps:  # They run from the last to the first.
            steps.callback(leaving.finish)
            if self._recorder.troubled:  # Whoever gets the rate lease next must find the trouble reported.
                steps.callback(self._leave)
            else:
                leaving.start(self._leave)
            steps.callback(self._reporter.finish, probing=self._pacer.probing, until=self._ends_at + TIDY_SECONDS)
            steps.callback(self._leases.release)

    def _leave(self) -> None:
        self._kept_rate_lease = self._pacer.leave(carrying_on=self._carrying_on)
