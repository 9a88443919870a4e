"""A stand-in for Firestore: the calls that Pushahead makes, over gRPC on SQLite."""

from pushahead.local.firestore.emulator import EmulatorFront
from pushahead.local.firestore.service import LocalFirestore

__all__ = ["EmulatorFront", "LocalFirestore"]
