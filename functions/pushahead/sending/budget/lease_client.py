"""Acquires, renews and releases rate leases in Firestore."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import get_args

from pushahead.cloud.context import Cloud
from pushahead.cloud.queries import Collection, Selection
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.store import retrying
from pushahead.cloud.tasks import Task
from pushahead.cloud.writes import Conflict, Write, deleting, overwriting
from pushahead.reservations.reservation import Reservation
from pushahead.sending.budget import admission, scaling
from pushahead.sending.budget.admission import Denial
from pushahead.sending.budget.leases import LEASE_SECONDS, RateLease, Waiter
from pushahead.sending.budget.rates import Limits
from pushahead.sending.budget.renewal import LeasedRate, LeaseRequest, Renewal, Usage
from pushahead.values.addresses import Provider

MOST_LEASES = 128  # `max_workers` at its highest, for each of the two providers.
STARVED_SECONDS = 3.0  # A worker that has had no share for this long waits in line instead.
WAITERS_TRIED = 4  # Workers that leave together go for the same waiter, and the losers try the next.
EMPTY_LINE_SECONDS = 5.0  # While some leases are free, a line that was empty is not read again for this long.


class RateLeases(Collection[RateLease]):
    kind = RateLease

    def every(self, provider: str) -> list[RateLease]:
        """Long-expired ones too, since acquiring a lease is conditional on its version."""
        return [lease for lease in self._where().first(MOST_LEASES) if lease.provider == provider]

    def recent(self, provider: str, now: datetime) -> list[RateLease]:
        return [lease for lease in self._recent(now).first(MOST_LEASES) if lease.provider == provider]

    def samples(self, now: datetime) -> Sequence[Selection[RateLease]]:
        return [self._recent(now)]

    def _recent(self, now: datetime) -> Selection[RateLease]:
        return self._where(("until", ">", now), order=("until",))


class Waiters(Collection[Waiter]):
    kind = Waiter

    def line(self, provider: str) -> Selection[Waiter]:
        return self._where(("provider", "==", provider), order=("place",))

    def samples(self, now: datetime) -> Sequence[Selection[Waiter]]:
        return [self.line("fcm")]


class LeaseClient:
    """One worker's lease. Its methods call storage, so the worker runs them off its sending thread, one at a time."""

    def __init__(self, provider: Provider, cloud: Cloud, promised_id: str = "") -> None:
        """`promised_id` is the lease that the worker's task was promised, if any."""
        self.has_lease = False
        self.workers = 1  # How many its send has.
        self._provider = provider
        self._cloud = cloud
        self._promised_id = promised_id
        self._renewal: Renewal
        self._must_wait_in_line = False  # It has to leave, and its send has no other worker.
        self._growth = scaling.Growth()  # The last that this worker decided on.
        self._began_at = 0.0
        self._line_empty_at = -math.inf
        self._had_share_at = 0.0

    @property
    def renew_at(self) -> float:
        return self._renewal.due_at

    @property
    def last_rate(self) -> float:
        """For a task that carries a send on, this is at first the rate of the task before it."""
        return self._renewal.lease.rate if self.has_lease else 0

    def acquire(self, request: LeaseRequest, limits: Limits) -> LeasedRate | Denial:
        """A send that finds every lease held is put in line for one."""
        denial = retrying(lambda: self._take_lease(request, limits))
        if denial and not denial.surplus:
            with suppress(Conflict):  # It is in line already, and keeps its place.
                waiter = self._waiter(request.reservation, request.high_priority)
                self._cloud.store.save(waiter)
                # A worker that left just now may have found the line empty, so look once more.
                denial = retrying(lambda: self._take_lease(request, limits))
                if not denial:
                    self._cloud.store.commit(deleting(waiter))
        self._began_at = self._had_share_at = self._cloud.clock.seconds()
        return denial or self._read_leases(limits, may_scale_up=False)

    def renew(self, request: LeaseRequest, limits: Limits, usage: Usage | None) -> LeasedRate | Denial:
        renewal, now = self._renewal, self._cloud.clock.seconds()
        if usage:
            renewal.report(usage, request, now)
        if renewal.needs_writing(now):
            try:
                self._save(renewal.lease.but(renewed_at=now))
            except Conflict:  # We were silent for so long that someone else has the lease.
                self.has_lease = False
                return Denial(now)
        is_long = usage and usage.has_more and request.recipients > scaling.SHORT_SEND_SECONDS * usage.rate
        return self._read_leases(limits, may_scale_up=bool(is_long))

    def release(self, sent: dict[int, int], *, carrying_on: bool) -> bool:
        """`carrying_on` keeps the lease for the task that continues this send. Returns whether it was kept."""
        if not self.has_lease:
            return False
        now = self._cloud.clock.seconds()
        self._renewal.count_sent(sent, now)
        lease = self._renewal.lease
        assert lease.reservation
        if carrying_on:
            with suppress(Conflict):
                self._cloud.store.save(lease.promised_to(lease.reservation, high_priority=lease.high_priority, now=now))
                return True
        elif self._must_wait_in_line:
            join_line = overwriting(self._waiter(lease.reservation, lease.high_priority))
            # If we had no share, another normal send would get none either.
            hand_over(lease, self._cloud, join_line, high_priority_only=not lease.share)
        else:
            hand_over(lease, self._cloud)
        return False

    def _take_lease(self, request: LeaseRequest, limits: Limits) -> Denial | None:
        leases = RateLeases(self._cloud.store).every(self._provider)
        now = self._cloud.clock.seconds()
        choice = admission.choose_lease(request.reservation, self._provider, leases, limits, now, self._promised_id)
        if isinstance(choice, Denial):
            return choice
        self._renewal = Renewal(choice, request, leases, limits, now)
        self._save(self._renewal.lease)
        self.has_lease = True
        return None

    def _save(self, lease: RateLease) -> None:
        saved = self._cloud.store.save(lease)
        self._renewal.wrote(saved, self._cloud.clock.seconds())

    def _read_leases(self, limits: Limits, *, may_scale_up: bool) -> LeasedRate | Denial:
        """Finds out whether this worker may go on and how fast, and puts free leases to use."""
        store, clock = self._cloud.store, self._cloud.clock
        leases = RateLeases(store).recent(self._provider, clock.now())
        now = clock.seconds()
        self._renewal.read(leases, limits, now)
        lease = self._renewal.lease
        held = [lease, *(other for other in leases if other.id != lease.id and other.is_held(now))]
        self.workers = sum(other.reservation == lease.reservation for other in held)
        if lease.share:
            self._had_share_at = now

        self._growth = self._growth.reviewed(lease, held, now)
        if lease.rate_to_beat and scaling.has_proved_itself(lease, held, now):
            self._renewal.lease = lease.but(rate_to_beat=0)
        line = self._read_line(held, limits, now)
        if self._must_leave(held, line, limits, now):
            self._must_wait_in_line = self.workers == 1
            return Denial(now + LEASE_SECONDS, surplus=self.workers > 1)
        if len(held) < limits.max_workers:
            if waiters := admission.waiters_to_admit(line, held, limits.budget(lease.ramp, now)):
                self._admit(waiters, limits)
            elif may_scale_up and (growth := scaling.next_growth(self._growth, lease, held, limits, now)):
                self._scale_up(growth, limits)
        return self._renewal.rate

    def _read_line(self, held: Sequence[RateLease], limits: Limits, now: float) -> list[Waiter]:
        is_known = len(held) < limits.max_workers and now < self._line_empty_at + EMPTY_LINE_SECONDS
        if is_known or not admission.watches_the_line(self._renewal.lease, held, limits):
            return []
        line = Waiters(self._cloud.store).line(self._provider).first(limits.max_workers)
        self._line_empty_at = -math.inf if line or len(held) >= limits.max_workers else now
        return line

    def _must_leave(self, held: Sequence[RateLease], line: Sequence[Waiter], limits: Limits, now: float) -> bool:
        lease = self._renewal.lease
        return (
            now - self._had_share_at > STARVED_SECONDS
            or scaling.adds_nothing(lease, held, now - self._began_at)
            or admission.is_spare(lease, held, self._renewal.targets)
            or admission.is_preempted(lease, held, line, limits, now)
        )

    def _admit(self, waiters: Sequence[Waiter], limits: Limits) -> None:
        pairs = zip(self._free_leases(limits), waiters, strict=False)
        side_by_side(lambda pair: _start_waiter(*pair, self._cloud), pairs)

    def _scale_up(self, growth: scaling.Growth, limits: Limits) -> None:
        own, self._growth = self._renewal.lease, growth

        def start(lease: RateLease) -> None:
            assert own.reservation
            _start_worker(lease, own.reservation, own.high_priority, self._cloud, rate_to_beat=growth.rate_to_beat)

        side_by_side(start, self._free_leases(limits)[: growth.workers])

    def _free_leases(self, limits: Limits) -> list[RateLease]:
        leases = RateLeases(self._cloud.store).every(self._provider)
        return admission.free_leases(self._provider, leases, limits, self._cloud.clock.seconds())

    def _waiter(self, reservation: str, high_priority: bool) -> Waiter:
        return Waiter(
            id=f"{self._provider}/{reservation}",
            provider=self._provider,
            reservation=reservation,
            high_priority=high_priority,
            since=self._cloud.clock.seconds(),
        )


def has_active_worker(reservation: str, lane: str, cloud: Cloud) -> bool:
    if lane not in get_args(Provider):  # No other lane takes rate leases.
        return False
    now = cloud.clock.now()
    leases = RateLeases(cloud.store).recent(lane, now)
    return any(lease.reservation == reservation and lease.is_active(now.timestamp()) for lease in leases)


def decline_lease(task: Task, cloud: Cloud) -> None:
    """For a task that was promised a lease and has no use for it, so that the line keeps moving."""
    lease = cloud.store.get(RateLease, task.rate_lease)
    if lease and lease.promised and lease.reservation == task.id:
        hand_over(lease, cloud)


def hand_over(lease: RateLease, cloud: Cloud, *also: Write, high_priority_only: bool = False) -> None:
    """Gives the lease to the first in line, or else frees it. `also` goes in the same commit."""

    def start_first_in_line(lease: RateLease, *also: Write) -> bool:
        line = Waiters(cloud.store).line(lease.provider).first(WAITERS_TRIED)
        eligible = [waiter for waiter in line if waiter.high_priority or not high_priority_only]
        return any(_start_waiter(lease, waiter, cloud, *also) for waiter in eligible)

    if start_first_in_line(lease, *also):
        return
    with suppress(Conflict):
        free = cloud.store.save(lease.freed(cloud.clock.seconds()), *also)
        if not also:  # Someone who joined the line just now may have found the lease still held.
            start_first_in_line(free)


def _start_waiter(lease: RateLease, waiter: Waiter, cloud: Cloud, *also: Write) -> bool:
    return _start_worker(lease, waiter.reservation, waiter.high_priority, cloud, deleting(waiter), *also)


def _start_worker(
    lease: RateLease, reservation: str, high_priority: bool, cloud: Cloud, *also: Write, rate_to_beat: float = 0
) -> bool:
    """Promises the lease to a new task. False if another worker got to the lease or the waiter first."""
    promised = lease.promised_to(
        reservation, high_priority=high_priority, now=cloud.clock.seconds(), rate_to_beat=rate_to_beat
    )
    try:
        cloud.store.save(promised, *also)
    except Conflict:
        return False
    task = Task(kind=Reservation.collection, id=reservation, detail=lease.provider, rate_lease=lease.id)
    cloud.tasks.create(task, "bulk", cloud.clock.now())
    return True
