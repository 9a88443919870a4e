"""Live counts, and what became of each recipient."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from pushahead.cloud.context import Cloud
from pushahead.cloud.side_by_side import side_by_side
from pushahead.experiments.assignment import draw_variant
from pushahead.experiments.opens import variant_counts
from pushahead.project.history import ERASED_TEXT
from pushahead.reservations.chunk_storage import read_chunks
from pushahead.reservations.chunks import ERASED, Recipient
from pushahead.reservations.opens import Open, Opens
from pushahead.reservations.outcomes import Outcome, Result
from pushahead.reservations.queries import Shards, read_shards
from pushahead.reservations.reservation import Reservation
from pushahead.reservations.shards import RecipientState, Shard, outcome_of
from pushahead.reservations.views import ReservationView
from pushahead.results.sought import Sought
from pushahead.sending.planning.gathering import as_listed
from pushahead.sending.planning.placement import Placer
from pushahead.sending.planning.sharding import cut_shards
from pushahead.values.cursors import BY_INDEX, Page, decode_cursor, encode_cursor
from pushahead.values.errors import Json

SHARDS_A_PAGE = 40  # Bounds a request that looks for one address among millions.
SHARDS_A_READ = 16
COUNTS_AT_ONCE = 32


class PushView(ReservationView, frozen=True):
    """With the record that it was made from, which the console words its state by and the API never shows."""

    record: Reservation = Field(exclude=True, repr=False)


def view(reservation: Reservation, cloud: Cloud) -> PushView:
    sums = dict(Shards(cloud.store).totals(reservation.send_id)) if _is_live(reservation) else {}
    planned = sums.pop("total", 0)
    counts, by_variant = reservation.counts(sums, planned), variant_counts(reservation, cloud)
    if reservation.booking.track:
        opened = sum(it.opened for it in by_variant.values()) if by_variant else Opens(cloud.store).total(reservation)
        counts = counts.but(opened=opened)
    shown = ReservationView.of(reservation, counts).but(variant_counts=by_variant)
    return PushView.model_construct(**dict(shown), record=reservation)


def views(reservations: Iterable[Reservation], cloud: Cloud) -> list[PushView]:
    """Only a send that is under way, or that is tracked, has counts to fetch."""
    reservations = list(reservations)
    costly = [it for it in reservations if _is_live(it) or (it.booking.track and it.started_at)]
    fetched = {it.id: it for it in side_by_side(lambda it: view(it, cloud), costly, threads=COUNTS_AT_ONCE)}
    return [fetched.get(it.id) or view(it, cloud) for it in reservations]


def _is_live(reservation: Reservation) -> bool:
    return bool(reservation.plan.shards) and not reservation.finished_at


def results(
    reservation: Reservation,
    cloud: Cloud,
    *,
    outcome: Outcome | None = None,
    address: str | None = None,
    user_id: str | None = None,
    sought: Sought | None = None,
    limit: int = 100,
    cursor: str | None = None,
    with_opens: bool = True,
) -> Page[Result]:
    """A row must match each of `address`, `user_id` and `sought` that is given.

    `opened` costs a read for each row of a tracked push, so a caller that won't show it can do without.
    """
    first_shard, first_index = decode_cursor(cursor, BY_INDEX) or (0, 0)
    searches = [sought] if sought else []
    if address is not None:
        searches.append(Sought.address(address, cloud))
    if user_id is not None:
        searches.append(Sought.user(user_id, reservation, cloud))
    items, end = dict[str, Result](), first_shard + SHARDS_A_PAGE  # By the id that its open would have.

    def page(following: tuple[int, int] | None) -> Page[Result]:
        rows = list(items.values())
        if with_opens and reservation.booking.track:
            opened = Opens(cloud.store).among(id for id, it in items.items() if it.outcome != "skipped")
            rows = [it.but(opened=id in opened) for id, it in items.items()]
        return Page(items=rows, next_cursor=encode_cursor(following) if following else None)

    # The first shard nearly always fills a plain page. A search has to go through them all.
    at_first = SHARDS_A_READ if searches else 1
    for shards in _shards_from(first_shard, reservation, cloud, at_first=at_first):
        wanted = [it for it in shards if it.number < end and (not outcome or getattr(it.tally.counts(), outcome))]
        for shard, chunk in zip(wanted, read_chunks([it.chunk for it in wanted], cloud), strict=True):
            matches = [it.among(reservation, shard, chunk) for it in searches]
            begin = first_index * (shard.number == first_shard)
            indexes = sorted(set(range(begin, shard.size)).intersection(*matches))
            states = shard.all_states() if indexes else []
            for index in indexes:
                if outcome in (None, outcome_of(states[index])):
                    if len(items) == limit:
                        return page((shard.number, index))
                    fields = result_fields(reservation, shard, index, chunk.recipient(index), states[index])
                    items[Open.id_of(shard.send_id, shard.number, index)] = Result(**fields)
        if beyond := [it.number for it in shards if it.number >= end]:
            return page((beyond[0], 0))
    return page(None)


def result_fields(
    reservation: Reservation, shard: Shard, index: int, recipient: Recipient, state: RecipientState
) -> Json:
    """Those of a `Result`, but for `opened`. An export would spend most of its time on making the models."""
    return {
        "address": ERASED_TEXT if recipient.address == ERASED else recipient.address,
        "outcome": outcome_of(state),
        "reason": state.reason or None,
        "attempts": state.attempts,
        "user_id": None if recipient.user_id == ERASED else recipient.user_id,
        "dead": state.dead,
        "reservation_id": reservation.id,
        "sent_at": shard.sent_at(index),
        "variant": _variant(reservation, shard, index, recipient),
    }


def _variant(reservation: Reservation, shard: Shard, index: int, recipient: Recipient) -> str | None:
    booking = reservation.booking
    if recipient.erased:
        return None
    if booking.variants and not (
        reservation.plan.fraction or booking.trial or booking.control_percent or booking.goal
    ):  # As planning is going to draw it.
        return draw_variant(sorted(booking.variants), reservation.send_id, recipient)
    return shard.variant_of(index)


def _shards_from(first: int, reservation: Reservation, cloud: Cloud, *, at_first: int) -> Iterator[list[Shard]]:
    """In order, in groups that double, so that a page reads at most twice the shards that it needs."""
    inline = reservation.booking.to.inline and not reservation.plan.complete
    unsaved = cut_shards(reservation, as_listed(reservation, Placer(reservation, cloud))) if inline else []
    # A page looks one shard past its own, to learn whether there is another page.
    end, count = min(max(len(unsaved), reservation.plan.shards), first + SHARDS_A_PAGE + 1), at_first
    while numbers := range(first, min(first + count, end)):
        if unsaved:
            yield unsaved[numbers.start : numbers.stop]
        else:
            yield sorted(read_shards(reservation, numbers, cloud).values(), key=lambda shard: shard.number)
        first, count = numbers.stop, min(2 * count, SHARDS_A_READ)
