"""What a migration is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from pushahead.cloud.chores import Job
from pushahead.cloud.context import Cloud
from pushahead.cloud.store import Conversion


@dataclass(frozen=True, kw_only=True)
class Migration:
    """Its jobs run in order while the API is serving. Each must be safe to repeat, and have a name of its own."""

    number: int
    conversions: Sequence[Conversion] = ()
    jobs: Callable[[Cloud], Sequence[Job]] | None = None  # With none, it has nothing to finish.
    background: bool = False  # Sends don't wait for it, and it runs after all those that they do wait for.
    # Cheap jobs for what the previous release writes until its last instance has gone. They get the current time.
    stragglers: Callable[[Cloud, datetime], Sequence[Job]] | None = None
