"""Keeps the garbage collector from slowing a function's start, or a scan of devices."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Python's own number has it look for cycles many times in each page of devices, which has none.
OBJECTS_BETWEEN_COLLECTIONS = 20_000


@contextmanager
def loading() -> Iterator[None]:
    """What is loaded stays for the life of the process, so the garbage collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        gc.enable()
