"""Who may get a push and who must, as the manual states it. It uses none of the product's code."""

import math
from dataclasses import dataclass, field

EVERYTHING = "every push"  # Any other opt-out is a category's name.
CAPPED, UNCAPPED = "offers", "tips"


@dataclass(frozen=True)
class Phone:
    """One phone at one moment."""

    id: str
    addresses: tuple[str, ...]  # Oldest first. An erasure ends its tie to the earlier ones.
    standing: str = "unregistered"  # Or "registered", or "erased".
    user: str | None = None
    own_opt_outs: frozenset[str] = frozenset()
    user_opt_outs: frozenset[str] = frozenset()  # With no user, those that the last one left on it.
    left_by: tuple[str | None, ...] = ()  # Who was signed in when it left each former address.
    users_first_address: int = 0  # The index of the address that it had when its user last changed.
    user_changes: int = 0
    erasures: int = 0
    erased_with: str | None = None  # Who was signed in at the last one.

    @property
    def address(self):
        return self.addresses[-1]

    @property
    def opt_outs(self):
        return self.own_opt_outs | self.user_opt_outs


@dataclass
class Period:
    """From when a change was first asked for until the next was acknowledged, so neighbours overlap."""

    phone: Phone
    since: float
    until: float = math.inf


class Timeline(list):
    """One phone's periods."""

    @property
    def now(self):
        return self[-1].phone

    @property
    def addresses(self):
        return {period.phone.address for period in self}

    def between(self, start, end):
        """All that it may have been at some moment in that time."""
        return [period.phone for period in self if period.since <= end and period.until >= start]


@dataclass
class Push:
    label: str
    kind: str  # "list", "users", "everyone", "topic" or "follow-up".
    booked_at: float
    due_at: float
    names: frozenset[str] = frozenset()  # Its addresses or users. For a follow-up, the addresses that were missed.
    row_users: dict[str, str] = field(default_factory=dict)  # The user ids that an upload kept, by address.
    source: "Push | None" = None
    left_out: frozenset[str] = frozenset()  # Of a follow-up: the addresses that may have had the first push.
    category: str | None = None
    personal: bool = False  # A template that reads the registry.
    at_most_once: bool = False
    cancelled: bool = False
    id: str = ""
    finished_at: float = math.inf

    def may_reach(self, phone):
        if self.kind == "topic":
            return EVERYTHING not in phone.opt_outs
        return phone.standing != "erased" and not phone.opt_outs & {EVERYTHING, self.category} and self._is_for(phone)

    def _is_for(self, phone):
        if self.kind == "follow-up":
            return not self.names.isdisjoint(phone.addresses) and self.source._is_for(phone)
        if self.kind == "list":
            left = zip(phone.addresses, phone.left_by, strict=False)
            return phone.address in self.names or any(it in self.names and by in (None, phone.user) for it, by in left)
        return phone.standing == "registered" and (self.kind == "everyone" or phone.user in self.names)

    def must_reach(self, timeline, erased_at):
        """Whether the phone was eligible throughout. `erased_at` has when each user was last erased."""
        first = self.source or self
        end = max(self.due_at, self.finished_at)  # An erasure can end it early.
        during, since_booking = timeline.between(self.due_at, end), timeline.between(first.booked_at, end)
        if self.cancelled or self.left_out & timeline.addresses or not all(map(self.may_reach, during)):
            return False
        if self.kind == "topic":
            return len({it.address for it in during}) == 1
        if len({it.erasures for it in since_booking}) > 1 or any(it.standing == "erased" for it in since_booking):
            return False
        # A row that has an erased user's id is erased, though the phone may have passed to someone else.
        named = {first.row_users.get(it) for it in timeline.addresses}
        named |= {it.user for it in during if first.kind != "list"}
        if any(erased_at.get(user, -math.inf) >= first.booked_at for user in named):
            return False
        if self.source and len({it.user_changes for it in since_booking}) > 1:
            return False
        if self.kind in ("list", "follow-up"):  # An address from before the phone changed user isn't followed.
            return all(not self.names.isdisjoint(it.addresses[it.users_first_address :]) for it in during)
        return (self.kind == "everyone" and not self.personal) or len({it.user_changes for it in during}) == 1
