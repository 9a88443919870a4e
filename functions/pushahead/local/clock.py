"""A clock that runs in real time and can jump forward."""

import math
import threading
import time
from pathlib import Path

from pushahead.cloud.clock import Clock


class LocalClock(Clock):
    """Real time plus an offset, kept in a file for restarts and for a `FollowingClock` in another process."""

    def __init__(self, offset_file: Path, first_offset: float = 0.0) -> None:
        self._offset_file = offset_file
        self._lock = threading.Lock()
        if offset_file.exists():
            self._offset = float(offset_file.read_text())
        else:
            offset_file.parent.mkdir(parents=True, exist_ok=True)
            self._set_offset(first_offset)

    def seconds(self) -> float:
        return time.time() + self._offset

    def jump_to(self, seconds: float) -> None:
        """Move to this epoch time, unless it has passed."""
        if not math.isfinite(seconds):
            raise ValueError("The clock can only jump to a finite time")
        with self._lock:
            offset = seconds - time.time()
            if offset > self._offset:
                self._set_offset(offset)

    def _set_offset(self, offset: float) -> None:
        # The file goes first, so that nobody sees a time that a restart would take back.
        temporary = self._offset_file.with_name(self._offset_file.name + ".new")
        temporary.write_text(repr(offset))
        temporary.replace(self._offset_file)
        self._offset = offset
