"""What filtering decides."""

from dataclasses import dataclass, field

from pushahead.reservations.seams import Move
from pushahead.values.addresses import TargetKind


@dataclass
class Rulings:
    """By index in the shard. Everyone else is sent to as they are."""

    skips: dict[int, str] = field(default_factory=dict)  # With the reason.
    redirects: dict[int, tuple[TargetKind, str]] = field(default_factory=dict)
    waits: dict[int, float] = field(default_factory=dict)  # They can't be decided yet. With when to ask again.
    moves: dict[int, Move] = field(default_factory=dict)  # Of the devices that were looked up and have ever moved.
