"""The shards that one worker holds: keeps recipients cleared for sending, and saves their answers."""

from contextlib import ExitStack, suppress
from functools import partial

from pushahead.cloud.context import Cloud
from pushahead.cloud.outages import Unavailable
from pushahead.cloud.side_by_side import side_by_side
from pushahead.cloud.writes import Conflict, in_commits
from pushahead.reservations.outcomes import Tally
from pushahead.reservations.reservation import Plan, Reservation
from pushahead.reservations.shards import Shard
from pushahead.sending import first_shard
from pushahead.sending.worker.background import Background, BackgroundCall
from pushahead.sending.worker.claimer import Claimer
from pushahead.sending.worker.leased_shard import LINGER, RENEW_AFTER, LeasedShard

MAX_UNSAVED = 1_000  # The most that a crash can repeat, or leave unknown.
SMALLEST_TOP_UP = 250  # Waiting for this much room keeps commits to four for a thousand recipients at most.
RESERVE_SECONDS = 1.5  # At low rates only this much sending is reserved, so that a crash leaves few in doubt.
MAX_HELD = 24  # Each stays in memory until its slowest request is answered.
SAVE_EVERY = 2.0
LOOK_AGAIN = 0.5  # After a look that found no shard due.
CLAIM_AHEAD = 0.6  # The next shard is claimed this many seconds before it is needed, or more if claims are slow.
STALL_SECONDS = 1.0  # A commit that takes longer is storage in trouble, which no extra worker would help.
RELEASE_TRIES = 3  # Answers that are never saved count as a crash, so this outlasts a short outage.


class LeaseLost(Exception):
    pass


class Leases:
    def __init__(self, reservation: Reservation, claimer: Claimer, cloud: Cloud, background: Background) -> None:
        self.reservation = reservation  # As it was last saved here, which happens only with its first shard.
        self.held: list[LeasedShard] = []
        self.ended: dict[str, Tally] = {}
        self.exhausted = False  # No other shard is due, as far as the last look could tell.
        self._lease = claimer.lease
        self._claimer = claimer
        self._cloud = cloud
        self._claimed: set[str] = set()
        self._checkpoint = BackgroundCall[list[Shard]](background, self._take_checkpoint)
        self._saving: list[LeasedShard] = []
        self._claim = BackgroundCall[LeasedShard | None](background, self._take_claimed)
        self._saved_at = self._claim_began = cloud.clock.seconds()
        self._commit_seconds = self._claim_seconds = self._look_at = 0.0
        self._next_due = 0.0  # When a held shard next has someone to reserve, as of the last look.

    @property
    def in_flight(self) -> int:
        return sum(len(held.progress.in_flight) for held in self.held)

    @property
    def busy(self) -> bool:
        return self._checkpoint.busy or self._claim.busy

    def take_early_claim(self) -> None:
        """Calls storage, before any request is open."""
        if held := self._claimer.take_early_claim():
            self._take_claimed(held)

    def has_more(self, plan: Plan) -> bool:
        return not self.exhausted and not (plan.complete and len(self._claimed) == plan.shards)

    def waiting_for_storage(self, now: float) -> bool:
        """Not when it is merely at the bound on unsaved recipients: that is the worker's own limit."""
        if any(held.sendable(now) for held in self.held):
            return False
        at_bound = self.in_flight > MAX_UNSAVED / 2 and now - self._saved_at < STALL_SECONDS
        return self.busy and not at_bound

    def done(self, now: float) -> bool:
        return self.exhausted and not self.busy and all(held.idle(now) for held in self.held)

    def apply_gates(self, now: float) -> bool:
        """Whether any shard came to its expiry or its quiet hours."""
        due = [held for held in self.held if now >= held.gate_at]
        for held in due:
            held.apply_gate(now)
        return bool(due)

    def tend(self, now: float, plan: Plan, *, rate: float, most: float, probing: bool, workers: int) -> None:
        """Starts whatever storage call is due, to keep `rate` recipients a second coming, and `most` in all."""
        self._checkpoint.poll()
        self._claim.poll()
        ready = sum(len(held.progress.ready) for held in self.held)
        wanted = int(min(most, MAX_UNSAVED, 1 + RESERVE_SECONDS * rate))
        if not self._checkpoint.busy:
            self._checkpoint_if_due(now, wanted - ready, low=ready <= rate * 2 * self._commit_seconds, probing=probing)
        if self._claim.busy or now < self._look_at or len(self.held) >= MAX_HELD:
            return
        if plan.complete and len(self._claimed) == plan.shards:
            self.exhausted = True
            return
        in_hand = sum(len(held.progress.ready) + held.progress.untouched(now + LINGER) for held in self.held)
        if in_hand < min(most, 1 + rate * max(CLAIM_AHEAD, 2 * self._claim_seconds)):
            # With nothing else held, the claim itself can reserve, and the bound still holds.
            reserve, self._claim_began = 0 if self.held else wanted, now
            self._claim.start(partial(self._claimer.claim, reserve, rate=rate, probing=probing, workers=workers))

    def release(self) -> None:
        """Calls storage, once no request is open. Each shard is saved by itself, so one lost lease costs no other."""
        with ExitStack() as steps:  # Whatever a background call raises, the answers are saved.
            steps.callback(self._release_all)
            for call in (self._claim, self._checkpoint):
                steps.enter_context(suppress(LeaseLost, Unavailable))  # The last saves find out what landed.
                steps.callback(call.finish)

    def _release_all(self) -> None:
        # Releasing a claim that may have landed shows that nobody was sent to.
        held, self.held = [*self.held, *filter(None, [self._claimer.unconfirmed])], []
        for shard in side_by_side(self._release, held, threads=len(held)):
            if shard and shard.wake_at is None:
                self.ended[shard.id] = shard.tally

    def _checkpoint_if_due(self, now: float, lacking: int, *, low: bool, probing: bool) -> None:
        """Reserves more, saves answers, renews old leases and gives up idle shards, in one commit if they fit."""
        reserved, room = 0, MAX_UNSAVED - self.in_flight
        if low and now >= self._next_due and lacking > 0 and room >= min(lacking, SMALLEST_TOP_UP):
            for held in self.held:
                reserved += held.progress.reserve(min(lacking, room) - reserved, now, fresh_first=probing)
            if not reserved:  # Looking costs a sort of the retries, so not on every pass.
                self._next_due = min([now + LOOK_AGAIN / 5, *(held.progress.next_due() for held in self.held)])
        if not (reserved or now - self._saved_at > (0 if len(self.held) >= MAX_HELD else SAVE_EVERY)):
            return
        self._saved_at = now
        self._saving = [
            held
            for held in self.held
            if len(held.progress.ready) > held.cleared
            or held.progress.unsaved
            or now - held.renewed_at > RENEW_AFTER
            or held.idle(now)
        ]
        # Those that shrink go first, so that the bound also holds between the commits of one checkpoint.
        self._saving.sort(key=lambda held: len(held.progress.in_flight) - len(held.progress.shard.in_flight))
        if self._saving:
            self._checkpoint.start(partial(self._save_all, [held.to_save(self._lease, now) for held in self._saving]))

    def _save_all(self, shards: list[Shard]) -> list[Shard]:
        return [saved for some in in_commits(shards) for saved in self._save(some)]

    def _save(self, shards: list[Shard]) -> list[Shard]:
        if shards[0].version is None and (saved := first_shard.save_progress(self.reservation, shards[0], self._cloud)):
            self.reservation, shard = saved
            return [shard]
        try:
            return self._cloud.store.save_all(shards)
        except Conflict:
            # A lease is ours until it names someone else: a write that we gave up on may have landed after all.
            latest = self._cloud.store.get_all(Shard, [shard.id for shard in shards])
            if any(shard.id not in latest or latest[shard.id].lease != self._lease for shard in shards):
                raise LeaseLost from None
        try:
            return self._cloud.store.save_all(
                [shard.but(version=latest[shard.id].version, nonces=latest[shard.id].nonces) for shard in shards]
            )
        except Conflict:
            raise LeaseLost from None

    def _release(self, held: LeasedShard) -> Shard | None:
        held.progress.unreserve()
        for tries_left in reversed(range(RELEASE_TRIES)):
            try:
                return self._save([held.progress.released()])[0]
            except LeaseLost:
                break
            except Unavailable:
                if not tries_left:
                    raise
        return None

    def _take_checkpoint(self, saved: list[Shard]) -> None:
        self._commit_seconds = self._cloud.clock.seconds() - self._saved_at
        for held, shard in zip(self._saving, saved, strict=True):
            held.saved(shard, self._saved_at)
            self._drop_if_released(held)

    def _take_claimed(self, held: LeasedShard | None) -> None:
        now = self._cloud.clock.seconds()
        self._claim_seconds, self.exhausted = now - self._claim_began, held is None
        self._look_at, self._next_due = now if held else now + LOOK_AGAIN, 0
        if held:
            if held.progress.wholly_admitted:  # Or it has to be claimed again for the rest.
                self._claimed.add(held.progress.shard.id)
            self.held.append(held)
            self._drop_if_released(held)

    def _drop_if_released(self, held: LeasedShard) -> None:
        shard = held.progress.shard
        if shard.lease is None:
            self.held.remove(held)
        if shard.wake_at is None:
            self.ended[shard.id] = shard.tally
