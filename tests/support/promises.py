"""What a user has been promised about a reservation. The state machine's test and the soak both check against it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support.clock import seconds

IN_FLIGHT = 15  # A request that starts just before expiry may arrive after it.
TURNED_AWAY = (401, 403, 429)  # These answers prove that nothing was sent, and leave the recipient waiting.


@dataclass(frozen=True)
class Version:
    """One revision of a reservation. Its label is its name and goes out in its data."""

    label: str
    addresses: tuple[str, ...]
    send_at: float
    lifetime: int
    guarantee: str
    to: dict | None = None  # How the booking names its addresses, if not as a list.
    delivery: dict = field(default_factory=dict)  # Any other options.
    fields: dict = field(default_factory=dict)  # Any other fields of the booking.

    @property
    def expires_at(self):
        return self.send_at + self.delivery.get("spread_seconds", 0) + self.lifetime

    def body(self, id):
        return {
            "name": self.label,
            "send_at": datetime.fromtimestamp(self.send_at, UTC).isoformat(),
            "to": self.to or {"tokens": self.addresses},
            "message": {"data": {"booking": id, "version": self.label}},
            "delivery": {"expires_after_seconds": self.lifetime, "guarantee": self.guarantee, **self.delivery},
            **self.fields,
        }


@dataclass
class Promise:
    """What the user has been told about one reservation."""

    id: str
    version: Version
    halt: str | None = None
    crashed: bool = False  # A handler failed, which is when a guarantee allows a repeat or an `unknown`.
    cut_off: bool = False  # A connection to FCM broke under it, so FCM may not have seen every failed attempt.
    amended: bool = False  # Its text changed mid-send, so those who were in flight then are not tried again.
    may_skip: set[str] = field(default_factory=set)  # Addresses that may be skipped though the send runs to its end.
    final: dict | None = None


def assert_timely(version, at, request):
    assert version.send_at <= at, f"sent early: {request}"
    assert at <= version.expires_at + IN_FLIGHT, f"sent after expiry: {request}"


def assert_current(version, label, address):
    assert label == version.label, f"an old revision was sent: {label} to {address}"
    assert address in version.addresses, f"sent to someone who was not booked: {address}"


def assert_true_outcomes(promise, results, statuses):
    """`statuses` has FCM's answers to each address, in order."""
    version, final = promise.version, promise.final
    assert (final["status"] == "cancelled") == (promise.halt == "cancelled"), f"it ended as {final['status']}"
    stopped = promise.halt == "cancelled" or seconds(final["finished_at"]) >= version.expires_at
    for result in results:
        address, outcome = result["address"], result["outcome"]
        answers = statuses.get(address, [])
        story = f"{result} after FCM answered {answers}"
        assert outcome != "pending", f"no outcome: {story}"
        assert outcome == "unknown" or (outcome == "accepted") == (200 in answers), f"a false outcome: {story}"
        if outcome == "skipped":
            assert stopped or address in promise.may_skip, f"skipped for no reason: {story}"
            assert all(status in TURNED_AWAY for status in answers), f"skipped but sent: {story}"
        if version.guarantee == "at_most_once":
            assert all(status in TURNED_AWAY for status in answers[:-1]), f"at_most_once repeated: {story}"
        if outcome not in ("accepted", "skipped") and set(answers) <= {200} and not promise.cut_off:
            assert outcome == "unknown" and promise.crashed, f"given up for no reason: {story}"
            assert stopped or promise.amended or version.guarantee == "at_most_once", f"at_least_once gave up: {story}"
