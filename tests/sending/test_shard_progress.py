"""A shard's progress under any order of sends, answers, checkpoints, crashes and stops."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from random import Random

import pytest

from pushahead.cloud.providers.answers import Answer, Verdict
from pushahead.reservations.bookings import Delivery
from pushahead.reservations.outcomes import Tally
from pushahead.reservations.shards import RecipientState, Shard, Slot, outcome_of
from pushahead.sending.retry import after_answer, backoff
from pushahead.sending.shard_progress import ShardProgress

SIZE, BEGIN = 40, 1_000_000.0
NEVER_LEFT = (Verdict.UNSENT, Verdict.RECALLED, Verdict.SETUP)
MAY_HAVE_ARRIVED = (Verdict.ACCEPTED, Verdict.SERVER_ERROR, Verdict.UNANSWERED, None)


def stored(shard):
    shard = Shard.model_validate_json(shard.model_dump_json())
    counts = shard.tally.counts()
    outcomes = Counter(map(outcome_of, shard.all_states()))
    assert outcomes == +Counter(
        {name: getattr(counts, name) for name in ("accepted", "failed", "unknown", "skipped", "pending")}
    )
    return shard


@pytest.mark.parametrize("guarantee", ["at_least_once", "at_most_once"])
@pytest.mark.parametrize("seed", range(40))
def test_every_recipient_ends_in_one_true_outcome(seed, guarantee):
    random, delivery, now = Random(seed), Delivery(guarantee=guarantee), BEGIN
    shard = Shard(
        id="s",
        send_id="r",
        number=0,
        provider="fcm",
        chunk="c",
        zone="UTC",
        expires_at=BEGIN + 10**6,
        slot=Slot(begin=BEGIN, seconds=random.choice([0, 100])),
        wake_at=datetime.fromtimestamp(BEGIN, UTC),
        tally=Tally(size=SIZE),
    )
    progress, in_flight, history = ShardProgress(shard, delivery), [], defaultdict(list)
    while shard.wake_at:
        now += random.choice([0, 1, 30])
        match random.choices(
            ["reserve", "start", "answer", "crash", "release", "skip", "stop"], [9, 20, 20, 1, 2, 1, 0.03]
        )[0]:
            case "reserve":
                progress.reserve(random.randint(1, 9), now, fresh_first=random.random() < 0.2)
                shard = stored(progress.leased("lease", now + 60))
            case "start" if progress.ready:
                in_flight.append(progress.ready.popleft())
                history[in_flight[-1]].append(None)
            case "answer" if in_flight:
                index = in_flight.pop(random.randrange(len(in_flight)))
                verdict = history[index][-1] = random.choice([Verdict.ACCEPTED] * 8 + list(Verdict))
                progress.in_flight.remove(index)
                if verdict is not Verdict.ACCEPTED or index in progress.states:
                    times = {"sent_at": now, "now": now, "expires_at": shard.expires_at}
                    note = progress.states.get(index, RecipientState())
                    progress.states[index] = after_answer(
                        note, Answer(verdict, verdict.name), delivery, **times, luck=0.5
                    )
            case "crash":
                progress, in_flight = ShardProgress(shard, delivery), []
            case "release" if not in_flight:
                progress.unreserve()
                shard = stored(progress.released())
                progress = ShardProgress(shard, delivery)
            case "skip" if (index := random.randrange(SIZE)) not in progress.in_flight:
                progress.skip(index, "WITHDRAWN")
            case "stop":
                progress.stop("CANCELLED")

    for index, note in enumerate(shard.all_states()):
        verdicts = history[index]
        assert note.due is None
        if note.outcome == "accepted":
            assert verdicts[-1] is Verdict.ACCEPTED
        if note.outcome == "skipped":
            assert all(verdict in NEVER_LEFT for verdict in verdicts)
        if note.outcome == "failed":
            assert verdicts
            assert not {Verdict.ACCEPTED, Verdict.UNANSWERED, None} & set(verdicts)
        if guarantee == "at_most_once":
            assert sum(verdict in MAY_HAVE_ARRIVED for verdict in verdicts) <= 1


@pytest.mark.parametrize(
    ("retries", "shortest", "longest"), [(0, 10, 12.5), (1, 15, 25), (4, 120, 200), (19, 120, 200)]
)
def test_backoff_doubles_to_160_seconds_with_a_quarter_of_jitter(retries, shortest, longest):
    assert (backoff(retries, None, 0), backoff(retries, None, 1)) == (shortest, longest)


@pytest.mark.parametrize("seed", range(20))
def test_a_slot_has_each_recipient_due_at_the_time_that_it_names(seed):
    random = Random(seed)
    size, slot = (
        random.randint(1, 2_500),
        Slot(begin=1.8e9 + random.random(), seconds=random.uniform(0.1, 1e5), tick=random.uniform(1, 10)),
    )
    for index in random.sample(range(size), min(size, 50)):
        assert slot.due_by(slot.due_at(index, size), size) > index
        assert slot.due_by(slot.due_at(index, size) - 0.01, size) <= index
