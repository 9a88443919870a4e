"""The time, as every lease, wait and expiry reads it."""

import time
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path


class Clock:
    def seconds(self) -> float:
        return time.time()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.seconds(), UTC)


class FollowingClock(Clock):
    """Real time plus the seconds in a file, so that a function in its own process follows the local cloud's jumps."""

    def __init__(self, offset_file: Path) -> None:
        self._offset_file = offset_file

    def seconds(self) -> float:
        with FileIO(self._offset_file) as file:  # Unbuffered, since a worker asks hundreds of times a second.
            return time.time() + float(file.read())
